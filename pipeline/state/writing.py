"""A fetch of source messages as entries of the batch log."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise

import msgspec
import numpy as np
from msgspec.structs import replace

from patternstream.pipeline.decoding.messages import Decoded, Messages, highest_by_partition
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.limits import MAX_KEY_BYTES, MAX_MESSAGE_BYTES
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.state.batch import Batch
from patternstream.pipeline.state.formats import BatchEntry, Rejected, Span, encode
from patternstream.pipeline.state.shards import shards_by_code
from patternstream.pipeline.windows.watermarks import PartitionTime

# Decoding takes many times a message's size, so a fetch is decoded this much at a time.
DECODE_BYTES = 4 << 20


def split_fetch(messages: Messages, sizes: Longs, spans: list[Span]) -> Iterator[tuple[Messages, list[Span]]]:
    """What shorter fetches would have given: each has DECODE_BYTES, and one more message at most."""
    edges = [0, *(np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // DECODE_BYTES)) + 1).tolist()]
    rest = {span.partition: span for span in spans}
    for first, end in pairwise(edges):
        part = _rows_of(messages, slice(first, end))
        last_offsets = highest_by_partition(part.partitions, part.offsets)
        yield part, [replace(rest[key], end=(last + 1, 0)) for key, last in last_offsets.items()]
        for key, last in last_offsets.items():
            rest[key] = replace(rest[key], start=(last + 1, 0), from_earliest=False)
    if rest:
        yield _rows_of(messages, slice(edges[-1], None)), list(rest.values())


def _rows_of(messages: Messages, rows: slice) -> Messages:
    values, partitions, offsets, timestamps_ms, keys = messages
    if rows.indices(len(values))[:2] == (0, len(values)):
        return messages
    return Messages(
        values[rows], partitions[rows], offsets[rows], timestamps_ms[rows], cache(lambda: keys()[rows])
    )


def entries_of(
    decoded: Decoded,
    spans: Sequence[Span],
    keys: Sequence[bytes | None] | None,
    dictionary: Dictionary,
    identity: str,
    ends: list[int],
    shards: int = 1,
) -> Iterator[tuple[int, bytes]]:
    """Encoded entries that each fit a Kafka message, with their shards. Pass `keys` if a record can be late.

    Every shard gets all the spans, so each has the whole stream's watermark and can recover alone.
    """
    records, message = decoded.records, decoded.message
    keys = _cut(keys) if keys and any(keys) else None
    spans = sorted(spans, key=lambda span: span.partition)
    shard_of = np.zeros(len(records), np.int64)
    if shards > 1:
        shard_of = shards_by_code(dictionary.groups, shards)[records.group_code]
    if (np.diff(places := shard_of << 32 | records.partition) < 0).any():
        order = np.argsort(places, kind="stable")
        records, message = records.take(order), message[order]
    reason = decoded.rejections[0].reason if decoded.rejections else Reason.NO_ID
    count = len(decoded.rejections) + decoded.without_id
    rejected, good = Rejected(count, reason if count else None), len(records) + decoded.not_sampled
    edges = [0, *np.bincount(shard_of, minlength=shards).cumsum().tolist()]
    for shard, (first, end) in enumerate(pairwise(edges)):
        header = partial(BatchEntry, identity, ends, rejected=rejected, passed=good - (end - first))
        for entry in _fitted(header, spans, records[first:end], message[first:end], keys, dictionary):
            yield shard, entry


def _fitted(
    header: Callable[..., BatchEntry],
    spans: list[Span],
    records: Records,
    message: Longs,
    keys: Sequence[bytes | None] | None,
    dictionary: Dictionary,
) -> Iterator[bytes]:
    rows = np.bincount(records.partition, minlength=spans[-1].partition + 1).tolist()
    filled = [replace(span, rows=rows[span.partition]) for span in spans]
    # A loop, since a nested function that called itself would keep the dictionary until a full collection.
    pieces = [(filled, records, message)]
    while pieces:
        filled, records, message = pieces.pop()
        packed_keys = _pack_keys(keys, message) if keys else b""
        entry = encode(header(filled, Batch.of(records, dictionary), packed_keys))
        if len(entry) <= MAX_MESSAGE_BYTES or len(records) < 2:
            yield entry
            continue
        first, second = _halve(filled, records)
        middle = sum(span.rows for span in first)
        pieces += [(second, records[middle:], message[middle:]), (first, records[:middle], message[:middle])]


def _cut(keys: Sequence[bytes | None]) -> list[bytes | None]:
    """One byte past the limit shows that a dead letter must cut a key. A last None serves the index -1."""
    if max(map(len, filter(None, keys))) > MAX_KEY_BYTES:
        keys = [key and key[: MAX_KEY_BYTES + 1] for key in keys]
    return [*keys, None]


def _pack_keys(keys: Sequence[bytes | None], message: Longs) -> bytes:
    """A key is stored once for its message."""
    key_index = np.where(np.diff(message, append=-1) != 0, message, -1)
    return msgspec.msgpack.encode(list(map(keys.__getitem__, key_index.tolist())))


def _halve(spans: list[Span], records: Records) -> tuple[list[Span], list[Span]]:
    if len(spans) > 1:
        return spans[: len(spans) // 2], spans[len(spans) // 2 :]
    (span,) = spans
    middle = len(records) // 2
    split = int(records.offset[middle]), int(records.array_index[middle])
    first = replace(span, end=split, rows=middle, time=PartitionTime(), idle=False)
    return [first], [replace(span, start=split, rows=span.rows - middle, from_earliest=False)]
