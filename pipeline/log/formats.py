"""What is stored in Kafka. Every later release must open it, so a change here needs a new VERSION."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from pipeline.records.batch import Batch
from pipeline.windows.cuts import Position

VERSION = 1
_MAGIC = b"PS"

# A message's offset, and a place in its array.
Mark = tuple[int, int]


class FormatError(ValueError):
    """Stored bytes that this release cannot read."""


class Span(Struct, array_like=True):
    """The next `rows` records of a batch are all that one source partition holds in [start, end)."""

    partition: int
    start: Mark
    end: Mark
    rows: int
    newest: int | None
    opens: bool  # it starts at the earliest offset that the source had


class Fetched(Struct, array_like=True, tag=1):
    identity: str  # of the stream and its decoding settings
    ends: list[int]  # each source partition's end offset, seen after the fetch
    spans: list[Span]
    batch: Batch
    keys: bytes  # each record's message key, packed; empty where no record can be late


class Silence(Struct, array_like=True, tag=2):
    """Nothing was written to the `quiet` partitions for as long as `idle`."""

    identity: str
    ends: list[int]
    quiet: list[int]


Entry = Fetched | Silence


class SourceState(Struct):
    """What the log has told of one source partition."""

    mark: Mark | None = None  # all before it has been applied
    newest: int | None = None
    end: int = 0
    quiet_at: int | None = None  # the end offset at which it was last found quiet
    skipped_to: int | None = None  # a span began here, past the mark, and the gap is not yet filled


class Parked(Struct, array_like=True, order=True):
    """Records far ahead of the slowest partition, left in the log until they are needed."""

    earliest: int
    log_offset: int
    first_row: int
    end_row: int


class Snapshot(Struct):
    settings: dict[str, Any]
    position: Position
    sources: list[SourceState]
    parked: list[Parked]
    window: Batch
    waiting: Batch


class Checkpoint(Struct):
    """Every report from the entries before `through` has been acknowledged."""

    run: str
    through: int
    remembered: list[tuple[str, ...]]
    snapshot: Snapshot | None = None


class CheckpointPart(Struct, array_like=True):
    writer: str  # differs for each checkpoint, so that two workers' parts cannot mix
    run: str
    through: int
    has_snapshot: bool
    part: int
    parts: int
    data: bytes


class Claim(Struct):
    """The n-th stream to make one owns partition n of the log and of the checkpoints."""

    stream: str
    kind: str
    decoding: dict[str, Any]
    source_id: str


Stored = TypeVar("Stored")


def encode(value: Struct) -> bytes:
    return _MAGIC + bytes([VERSION]) + msgspec.msgpack.encode(value)


def decode(data: bytes, shape: type[Stored]) -> Stored:
    if data[: len(_MAGIC)] != _MAGIC or len(data) == len(_MAGIC):
        raise FormatError(
            "it was not written by patternstream: let nothing else write to its internal topics"
        )
    if (version := data[len(_MAGIC)]) != VERSION:
        raise FormatError(
            f"it has format version {version}, and this release reads {VERSION}: upgrade this worker"
        )
    try:
        return msgspec.msgpack.decode(memoryview(data)[len(_MAGIC) + 1 :], type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FormatError(f"it is damaged ({error}): rename the stream to start it afresh") from None


def decode_entry(data: bytes) -> Entry:
    shape: Any = Entry
    entry: Entry = decode(data, shape)
    return entry
