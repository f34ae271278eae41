"""Kafka messages as records, with the rules that only messages have: keys and timestamps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternstream.pipeline.decoding.documents import DocumentDecoder
from patternstream.pipeline.decoding.packing import Keys
from patternstream.pipeline.decoding.reasons import Reason, Rejection
from patternstream.pipeline.jit import Bools, Ints, Longs
from patternstream.pipeline.limits import MAX_CLOCK_LEAD_US, MAX_TIMESTAMP_LEAD_US
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.vocabulary import Dictionary


class Messages(NamedTuple):
    """Each partition's are in order. Null ones are left out."""

    values: Sequence[bytes]
    partitions: Ints
    offsets: Longs
    timestamps_ms: Longs  # negative where a message has none
    keys: Keys  # most streams never ask


class SeenTimes(NamedTuple):
    """The records that were not rejected, each partition's in order. Times are in microseconds."""

    partition: Ints
    time: Longs
    timestamp: Longs  # of the message
    stated: Bools  # the record gave its own time
    accepted: Bools  # it was not filtered out or skipped


class Decoded(NamedTuple):
    records: Records
    message: Longs  # for each record, the message that it came from
    rejections: list[Rejection]
    filtered: int
    without_id: int
    seen: SeenTimes
    changes: int  # updates and deletes
    not_sampled: int


def decode_messages(
    messages: Messages, decoder: DocumentDecoder, dictionary: Dictionary, now_us: int
) -> Decoded:
    packed, origin, sources, changes = decoder.decode(messages.values, dictionary, messages.keys)
    without_id = packed.skip_without_id()
    timestamps_ms = messages.timestamps_ms[origin].clip(max=2**52)
    timestamps = np.where(timestamps_ms < 0, now_us, timestamps_ms * 1000)
    times = np.where(packed.stated, packed.records.time, timestamps)
    packed.reject(times > timestamps + MAX_TIMESTAMP_LEAD_US, Reason.FUTURE_TIME)
    packed.reject(times > now_us + MAX_CLOCK_LEAD_US, Reason.FUTURE_TIMESTAMP)
    partitions, offsets = messages.partitions[origin], messages.offsets[origin]
    packed = packed.located(time=times, partition=partitions, offset=offsets)

    rejected = packed.rejected_rows
    keys = messages.keys() if rejected else []
    rejections = [
        Rejection(
            Reason(packed.faults[row]),
            int(partitions[row]),
            int(offsets[row]),
            int(packed.records.array_index[row]),
            bytes(sources[row]),
            keys[origin[row]],
        )
        for row in rejected
    ]
    sound = packed.faults == 0
    seen = SeenTimes(*(each[sound] for each in (partitions, times, timestamps, packed.stated, packed.wanted)))
    filtered = int((~packed.wanted).sum()) - without_id
    not_sampled = packed.sample(decoder.settings.sample_share, dictionary)
    return Decoded(
        packed.accepted(),
        origin[sound & packed.wanted],
        rejections,
        filtered,
        without_id,
        seen,
        changes,
        not_sampled,
    )


def highest_by_partition(partitions: Ints, values: Longs) -> dict[int, int]:
    nothing = np.iinfo(np.int64).min
    highest = np.full(partitions.max(initial=0) + 1, nothing)
    np.maximum.at(highest, partitions, values)
    return {partition: value for partition, value in enumerate(highest.tolist()) if value != nothing}
