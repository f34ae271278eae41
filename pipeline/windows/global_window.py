"""All of a file's or a list's records as one window, or as one for each group."""

from collections.abc import Iterator

import numpy as np

from patternstream.pipeline.decoding.reasons import Reason, Rejection
from patternstream.pipeline.engine import Engine, WindowMetadata
from patternstream.pipeline.kinds import KINDS
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.ordering import in_order
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.reports import Report
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.windows.assigners import time_span
from patternstream.pipeline.windows.group_engine import GroupEngine, SharedEngine
from patternstream.pipeline.windows.groups import beyond_limit, by_group
from patternstream.pipeline.windows.merging import merge
from patternstream.pipeline.windows.rejections import rejections_of
from patternstream.pipeline.windows.runs import first_run_name, report_id


def merge_all(
    records: Records, settings: StreamSettings, gap_us: int | None, dictionary: Dictionary
) -> tuple[Records, list[Rejection]]:
    rows, overflowing = merge(in_order(records), settings, gap_us, dictionary)
    return rows, rejections_of(overflowing, Reason.TOO_MANY_ITEMS, dictionary)


def within_max_groups(
    rows: Records, settings: StreamSettings, dictionary: Dictionary
) -> tuple[Records, list[Rejection]]:
    if len(dictionary.groups) <= settings.max_groups:
        return rows, []
    is_refused = beyond_limit(rows, np.ones(len(rows), np.bool_), settings.max_groups)
    refused = rejections_of(rows.take(np.flatnonzero(is_refused)), Reason.TOO_MANY_GROUPS, dictionary)
    return rows.take(np.flatnonzero(~is_refused)), refused


def report_whole(rows: Records, settings: StreamSettings, dictionary: Dictionary) -> Iterator[Report]:
    """`rows` come from `merge_all`. Groups come in the order of their names."""
    run = first_run_name(settings)

    def report(engine: Engine, rows: Records, group: str | None) -> Report:
        if settings.stride > 1:
            rows = rows.take(np.arange(0, len(rows), settings.stride))
        name, records = report_id(settings.kind, run, group, str(len(rows))), int(rows.merged.sum())
        metadata = WindowMetadata(name, settings.kind, True, *time_span(rows), records, len(rows), group)
        return engine.report(rows, None, metadata)

    if not settings.group_fields:
        yield report(KINDS[settings.kind].start_engine(settings, dictionary), rows, None)
        return
    shared, groups = SharedEngine(settings, dictionary), dict(by_group(rows))
    for name, code in sorted(
        zip(dictionary.groups.names(np.array(list(groups), np.int32)), groups, strict=True)
    ):
        yield report(GroupEngine(shared), groups.pop(code), name)
