"""The interface between a message format and the rest of the pipeline."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from patternstream.pipeline.decoding.fields import Fields
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.jit import Ints, Longs


class Rows(NamedTuple):
    """A block of messages with a row for each record, in order. A message may hold an array of records."""

    fields: Fields  # for a path, each row's value: None, or a plain Python scalar, list or dict
    message: Longs  # the index in the block of each row's message
    array_index: Ints  # each row's index in its message's array, or 0
    sources: Sequence[Any]  # each row's own bytes, as any buffer, for its dead letter
    faults: dict[int, Reason]  # by row, why it could not be parsed; the fields of such a row mean nothing
    skipped: int = 0  # updates and deletes, which have no row


class Deserializer(Protocol):
    """Parses one message format. It knows nothing of items, ids, times or `where`.

    `documents.deserializer_for` chooses one. The record rules (packing.py) then apply to its rows as they do
    to every other format's. A format with a schema needs only a `schema_format.Codec`.
    """

    def deserialize(self, messages: Sequence[bytes]) -> Rows:
        """Parse a block. It never raises on bad input: a bad message or array element is a faulty row."""

    def list_fields(self, source: bytes) -> Iterable[str]:
        """The field paths in one row's source, to show a user who named a wrong one. Empty if unparsable."""

    def read_key(self, key: bytes) -> bytes:
        """A message's key as the text of an id."""
