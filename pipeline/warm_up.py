"""A few made-up messages along a stream's whole path, so that its kernels are compiled or loaded."""

from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from patternstream.pipeline.decoding.documents import DocumentDecoder
from patternstream.pipeline.decoding.messages import Messages, decode_messages
from patternstream.pipeline.kinds import KINDS
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.settings.records import FIELD_KEYS
from patternstream.pipeline.state import snapshots
from patternstream.pipeline.state.formats import BatchEntry, Span, decode
from patternstream.pipeline.state.writing import entries_of
from patternstream.pipeline.windows.event_time import PartitionTimes
from patternstream.pipeline.windows.groups import GroupedDriver

_RECORDS = 500
# Without a baseline, and with one, which must fill.
_EXTENT: tuple[dict[str, Any], ...] = (
    {"window": 400, "slide": 40},
    {"window": 200, "slide": 20, "baseline": 1},
)


def warm_up(stream: StreamSettings) -> None:
    """Load every kernel that the stream needs, so that no report waits for the compiler."""
    fields = {key: getattr(type(stream)(), key) for key in FIELD_KEYS} | {
        "id": "id" if stream.id_fields else (),
        "group_by": "label" if stream.group_fields else (),
        "sample_share": 1.0,
        "max_groups": 2,
    }
    settings = replace(stream, **fields, gap="1ms", lateness="0s", **_EXTENT[bool(stream.baseline)])
    if settings.is_positive:
        label: dict[str, Any] = {"label": "label", "positive": 1}
        settings = replace(settings, **label)
    # Its own first and last items are not in these messages, so nothing would be drawn.
    anchors: dict[str, Any] = {
        key: "a0" for key in ("starts_with", "ends_with") if getattr(stream, key, ()) != ()
    }
    for changes in KINDS[settings.kind].warm_ups:
        _play(replace(settings, **anchors, **changes))
        if stream.rejoins:
            _play(replace(settings, **changes | {"gap": None}))
        if settings.group_fields:  # a large group is mined incrementally, as a stream with no groups is
            _play(replace(settings, **anchors, **changes, group_by=(), shards=1))


def _play(settings: StreamSettings) -> None:
    # Common items and rare ones, since the itemset engine has a way for each; and one that fades.
    baskets = ([f"a{n % 3}", f"b{n % 20}", f"c{n % 20}", f"d{n // 250}"] for n in range(_RECORDS))
    values = [
        msgspec.json.encode({"id": n % 50, "items": items, "label": n % 2}) for n, items in enumerate(baskets)
    ]
    offsets = np.arange(_RECORDS)
    messages = Messages(values, (offsets % 2).astype(np.int32), offsets, offsets, lambda: [])
    dictionary = Dictionary.empty()
    decoded = decode_messages(messages, DocumentDecoder(settings), dictionary, 0)
    times = PartitionTimes(0).add(decoded.seen, _RECORDS * 1000)
    spans = [Span(partition, (0, 0), (_RECORDS, 0), time=times[partition]) for partition in range(2)]
    ((_, data),) = entries_of(decoded, spans, None, dictionary, "", [_RECORDS] * 2)
    entry = decode(data, BatchEntry)
    state = snapshots.start(settings, "warm-up", lambda _: entry)
    list(state.apply(entry))
    windows = state.driver.groups.values() if isinstance(state.driver, GroupedDriver) else [state.driver]
    for _ in range(2):  # the second takes back the first
        for each in windows:
            each.provisional().to_json()
    dictionary.items.keep_only(np.ones(dictionary.items.code_limit, np.bool_))  # as when it grows
