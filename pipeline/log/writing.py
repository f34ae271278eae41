"""One fetch as entries of the log, each small enough for a Kafka message."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from pipeline.decoding.messages import Decoded
from pipeline.limits import MAX_MESSAGE_BYTES
from pipeline.log.formats import Fetched, Span, encode
from pipeline.records.batch import Batch
from pipeline.records.columns import Records
from pipeline.records.vocabulary import Dictionary


class Covered(NamedTuple):
    """The offsets of one partition that a fetch accounts for, whether or not they held records."""

    partition: int
    start: int
    end: int
    opens: bool


def entries_of(
    decoded: Decoded,
    covered: Sequence[Covered],
    keys: Sequence[bytes | None] | None,
    dictionary: Dictionary,
    identity: str,
    ends: list[int],
) -> Iterator[bytes]:
    """`keys` go by message. Give them where a record may prove late, and so need its key again."""
    records, message = decoded.records, decoded.message
    if (np.diff(records.partition) < 0).any():
        order = np.argsort(records.partition, kind="stable")
        records, message = records.take(order), message[order]
    row_keys = list(map(keys.__getitem__, message.tolist())) if keys and any(keys) else []
    rows = np.bincount(records.partition, minlength=max(covered).partition + 1).tolist()
    spans = [
        Span(partition, (start, 0), (end, 0), rows[partition], decoded.newest.get(partition), opens)
        for partition, start, end, opens in sorted(covered)
    ]

    def pieces(spans: list[Span], records: Records, keys: list[bytes | None]) -> Iterator[bytes]:
        packed_keys = msgspec.msgpack.encode(keys) if keys else b""
        entry = encode(Fetched(identity, ends, spans, Batch.of(records, dictionary), packed_keys))
        if len(entry) <= MAX_MESSAGE_BYTES or len(records) < 2:
            yield entry
            return
        first, second = _halve(spans, records)
        middle = sum(span.rows for span in first)
        yield from pieces(first, records[:middle], keys[:middle])
        yield from pieces(second, records[middle:], keys[middle:])

    return pieces(spans, records, row_keys)


def _halve(spans: list[Span], records: Records) -> tuple[list[Span], list[Span]]:
    if len(spans) > 1:
        return spans[: len(spans) // 2], spans[len(spans) // 2 :]
    (span,) = spans
    middle = len(records) // 2
    mark = int(records.offset[middle]), int(records.place[middle])
    first = replace(span, end=mark, rows=middle, newest=int(records.time[:middle].max()))
    return [first], [replace(span, start=mark, rows=span.rows - middle, opens=False)]
