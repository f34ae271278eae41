"""What is stored in Kafka: log entries, checkpoints and the stream registry, as MessagePack.

Every later release must open these. A new field with a default needs nothing more (at the end, where the
struct is `array_like`). Any other change needs a new VERSION and a step in migrations.py.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.errors import FormatError, damaged, expect
from patternstream.pipeline.state.batch import Batch
from patternstream.pipeline.state.migrations import MIGRATIONS
from patternstream.pipeline.windows.assigners import Position
from patternstream.pipeline.windows.watermarks import PartitionTime, Time

VERSION = 2
_MAGIC = b"PS"

Natural = Annotated[int, Meta(ge=0, le=2**63 - 1)]
# Each source partition's end offset. The limit is far above what a Kafka topic can have.
Ends = Annotated[list[Natural], Meta(max_length=200_000)]
# A message's offset, and a record's index in that message if it holds an array.
RecordOffset = tuple[Natural, Natural]


class Span(Struct, array_like=True):
    """The offsets [start, end) of one source partition. Its records are the next `rows` of a batch."""

    partition: Natural
    start: RecordOffset
    end: RecordOffset
    rows: Natural = 0
    from_earliest: bool = False  # whatever lies before `start` and is not in the log can never be read
    time: PartitionTime = field(default_factory=PartitionTime)
    idle: bool = False  # for the setting `idle` the partition has had only messages that tell no time


class Rejected(Struct, array_like=True, frozen=True):
    """How many records were rejected, or skipped for want of an id; and the reason for one of them."""

    count: Natural = 0
    reason: Reason | None = None


class BatchEntry(Struct, array_like=True, tag=1):
    """A log entry with decoded records."""

    identity: str  # of the stream and its source topic
    ends: Ends  # seen after the fetch
    spans: list[Span]
    batch: Batch
    keys: bytes  # the messages' keys, for `decode_keys`; empty where no record can be late
    rejected: Rejected = Rejected()
    passed: Natural = 0  # good records in other shards, or not sampled


class IdleEntry(Struct, array_like=True, tag=2):
    """A log entry which says that nothing was written to these partitions for the setting `idle`."""

    identity: str
    ends: Ends
    idle: list[Natural]


Entry = BatchEntry | IdleEntry


class SourceState(Struct):
    """What the log has told of one source partition."""

    applied: RecordOffset | None = None  # all records before it have been applied
    end: Natural = 0
    idle_at: int | None = None  # the end offset at which it was last found idle
    idle_in_entry: bool = (
        False  # the last entry found it idle, though a flood of bad messages is not all read
    )
    gap_end: int | None = None  # a span began here, past `applied`, and the gap is not yet filled
    lost: Natural = 0  # offsets that expired or were skipped before they could be read
    time: PartitionTime = field(default_factory=PartitionTime)


class Spilled(Struct, array_like=True, order=True):
    """Rows of a log entry that lie far ahead of the watermark. They are read again when they are needed."""

    earliest: Time
    log_offset: Natural
    ranges: list[tuple[Natural, Natural]]  # each a first row and an end; rows before `earliest` are not meant
    size: Natural
    nbytes: Natural


class Groups(Struct):
    """What `GroupedDriver` holds beside its groups' own records, by the groups' names."""

    live: dict[str, Position]
    ended: dict[str, Position]
    forgotten_until: int | None
    waiting: Batch  # not yet handed to a group


class Snapshot(Struct):
    """All of a stream's state, so that the log before it can be deleted."""

    release: str  # of patternstream
    settings: dict[str, Any]
    position: Position
    sources: list[SourceState]
    spilled: list[Spilled]
    window: Batch
    waiting: Batch  # the reorder buffer
    baseline: Batch | None = None
    rejected: Rejected = Rejected()  # since the last record that was accepted
    groups: Groups | None = None


class Checkpoint(Struct):
    """Every report from the log entries before `next_offset` has been acknowledged."""

    run: str
    next_offset: Natural
    engine: dict[str, Any]  # from `EngineState.snapshot`; in a grouped stream, one for each group
    snapshot: Snapshot | None = None
    # Set part of the way through an entry: the final windows that end before it are acknowledged too.
    next_end: int | None = None


class CheckpointPart(Struct, array_like=True):
    """A piece of an encoded checkpoint that fits a Kafka message."""

    writer: str  # differs for each checkpoint, so that two workers' parts cannot mix
    run: str
    next_offset: Natural
    has_snapshot: bool
    part: Natural
    parts: Annotated[int, Meta(ge=1, le=1_000_000)]
    data: bytes
    watermark: int | None = None  # for `streams list`, which reads one part


class Registration(Struct):
    """In the registry's order, a stream owns the next `shards` partitions of the log and checkpoints."""

    stream: str
    kind: str
    decoding: dict[str, Any]
    source_id: str
    generation: Natural = (
        0  # a stream that starts afresh under its old name takes the next, and a new partition
    )
    # A later message for the same generation lets ingest pass source offsets: partition, start and end.
    skip: tuple[Natural, Natural, Natural] | None = None
    # "waiting" takes the partition while a topic is missing; a later "running" gives the ids and offsets.
    state: Literal["waiting", "running", "removed"] = "running"
    start: str = "earliest"  # the setting
    format: str = ""  # a digest of the schema registry's address and the schema's file, if there is either
    by_reset: bool = False  # an operator chose these settings, so no worker replaces them
    offsets: list[Natural] = []  # where it begins in each source partition; in any other, at the earliest
    shards: Annotated[int, Meta(ge=1, le=1024)] = 1


def encode(value: Struct) -> bytes:
    return _MAGIC + bytes([VERSION]) + msgspec.msgpack.encode(value)


def decode[Stored](data: bytes, shape: type[Stored]) -> Stored:
    """A message of this or any earlier version, validated. Raises FormatError."""
    version = data[len(_MAGIC)] if data.startswith(_MAGIC) and len(data) > len(_MAGIC) else 0
    if not version:
        raise FormatError(
            "it was not written by patternstream, and nothing else may write to its internal topics"
        )
    if version > VERSION:
        raise FormatError(
            f"it has format version {version}, and this release reads {VERSION}", "upgrade this worker"
        )
    body: bytes | memoryview = memoryview(data)[len(_MAGIC) + 1 :]
    for older in range(version, VERSION):
        message = _unpack(body, object)
        try:
            body = msgspec.msgpack.encode(MIGRATIONS[older](message))
        except LookupError, TypeError, ValueError:
            raise damaged(f"it lacks the shape of format version {older}") from None
    return _unpack(body, shape)


def _unpack[Stored](data: bytes | memoryview, shape: type[Stored]) -> Stored:
    try:
        return msgspec.msgpack.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(error) from None


def decode_entry(data: bytes) -> Entry:
    shape: Any = Entry
    entry: Entry = decode(data, shape)
    if isinstance(entry, IdleEntry):
        partitions = entry.idle
    else:
        partitions = [span.partition for span in entry.spans]
        expect(sum(span.rows for span in entry.spans) == entry.batch.size, "the spans miscount the records")
        expect(all(span.start <= span.end for span in entry.spans), "a span runs backwards")
    expect(max(partitions, default=-1) < len(entry.ends), "a partition has no end")
    return entry


def decode_keys(entry: BatchEntry) -> list[bytes | None]:
    """A key for each row. Of a message with several records, only the last row has the key."""
    if not entry.keys:
        return [None] * entry.batch.size
    keys = _unpack(entry.keys, list[bytes | None])
    expect(len(keys) == entry.batch.size, "the keys miscount the records")
    return keys
