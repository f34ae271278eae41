"""Results that look like a misreading."""

from collections.abc import Iterator

import numpy as np

from patternstream.pipeline.decoding.group_names import absent_fields
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.records.columns import NO_ID, POSITIVE, WHOLE_SEQUENCE, Records
from patternstream.pipeline.sources.collector import Collector

_NO_VALUE = ("NA", "N/A", "#N/A", "NULL", "null", "NaN", "nan", "None", "\\N")
_FEWEST_ROWS = 3


def doubts(records: Records, rows: Records, collector: Collector) -> Iterator[str]:
    """`rows` are the `records` after baskets are joined."""
    settings, ids = collector.settings, collector.dictionary.ids
    if len(ids) and len(settings.id_fields) == 1:
        for word, code in zip(_NO_VALUE, ids.find(_NO_VALUE).tolist(), strict=True):
            if code != NO_ID and (count := int(np.count_nonzero(records.id_code == code))) > 1:
                test = f"{settings.id_fields[0]} != {word}"
                yield f'{count:,} rows have the id {word}, as one. To skip them, set `where` to "{test}".'
    left_out = (
        collector.without_id + collector.bad.totals.total() - collector.bad.totals[Reason.TOO_MANY_GROUPS]
    )
    if 2 * left_out > collector.rows:
        yield f"Most rows were skipped: {left_out:,} of {collector.rows:,}. Check `id`, `items` and `time`."
    if settings.group_fields and not len(rows):
        yield "No record is left, so there is no group to report on."
    if len(records) < _FEWEST_ROWS:
        return
    if absent := absent_fields(settings.group_fields, collector.dictionary.groups):
        yield f"No record has {' or '.join(absent)}: check `group_by`."
    if settings.is_positive and not (records.flags & POSITIVE).any():
        yield f"No record has {settings.positive!r} as its {settings.label}: check `label` and `positive`."
    has_ids = bool(settings.id_fields) and not (records.flags & WHOLE_SEQUENCE).any()
    names = ", ".join(settings.id_fields)
    is_single = int(rows.items.sizes.max()) < 2
    if has_ids and (settings.is_sequential or is_single) and np.bincount(records.id_code).max() == 1:
        yield f"Every id is different, so nothing is joined. Is {names} the right `id`?"
    elif is_single and not settings.is_sequential:
        yield "No basket has two items. Set `item_separator` to split a text, or `id` to join rows."
