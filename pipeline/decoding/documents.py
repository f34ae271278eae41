"""Decoding of serialized messages in any format: deserialize them, then apply the record rules."""

from collections.abc import Sequence
from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from patternstream.pipeline.decoding.debezium import DebeziumDeserializer, envelope_paths
from patternstream.pipeline.decoding.deserializer import Deserializer
from patternstream.pipeline.decoding.json_format import JsonDeserializer
from patternstream.pipeline.decoding.packing import Keys, ValidatedRows, field_paths, validate_rows
from patternstream.pipeline.decoding.schema_format import Codec, FindCodec, SchemaDeserializer
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.settings import StreamSettings

_BLOCK_DOCUMENTS = 2000  # few enough that their Python objects stay in the CPU cache


def deserializer_for(
    settings: StreamSettings, find_codec: FindCodec | None = None, fixed: Codec | None = None
) -> Deserializer:
    """The deserializer of a stream's messages. This is the one place that chooses their format."""
    paths = envelope_paths(field_paths(settings)) if settings.envelope else field_paths(settings)
    inner = SchemaDeserializer(paths, find_codec, fixed) if find_codec or fixed else JsonDeserializer(paths)
    return DebeziumDeserializer(inner) if settings.envelope else inner


class DecodedDocuments(NamedTuple):
    """A row for each record of some documents, in order, whether it was accepted or not."""

    rows: ValidatedRows  # with `array_index` filled in
    document: Longs  # the index of each row's document
    sources: Sequence[Any]  # each row's own bytes
    skipped: int  # updates and deletes


class DocumentDecoder:
    """Turns documents (message values, or the lines of a file) into a stream's records."""

    def __init__(self, settings: StreamSettings, deserializer: Deserializer | None = None) -> None:
        self.settings, self.deserializer = settings, deserializer or deserializer_for(settings)

    def decode(
        self, documents: Sequence[bytes], dictionary: Dictionary, keys: Keys | None = None
    ) -> DecodedDocuments:
        """Decode documents, adding their items and ids to `dictionary`. A bad record spoils no other."""
        starts = range(0, len(documents) or 1, _BLOCK_DOCUMENTS)
        blocks = [self._decode_block(documents, start, dictionary, keys) for start in starts]
        rows, document, sources, skipped = zip(*blocks, strict=True)
        # Mostly each row is a document, and its source need not be copied.
        if any(each is not None for each in sources):
            pieces = zip(starts, sources, strict=True)
            own = (documents[at : at + _BLOCK_DOCUMENTS] if each is None else each for at, each in pieces)
            documents = reduce(iadd, own, [])
        return DecodedDocuments(
            ValidatedRows.concatenate(rows), np.concatenate(document), documents, sum(skipped)
        )

    def _decode_block(
        self, documents: Sequence[bytes], start: int, dictionary: Dictionary, keys: Keys | None
    ) -> tuple[ValidatedRows, Longs, Sequence[Any] | None, int]:
        """As in DecodedDocuments, but with None for sources that are the documents themselves."""
        block = documents[start : start + _BLOCK_DOCUMENTS]
        fields, message, array_index, sources, faults, skipped = self.deserializer.deserialize(block)

        def keys_by_row() -> Sequence[bytes | None]:
            by_message = keys()[start : start + len(block)] if keys else [None] * len(block)
            if not isinstance(self.deserializer, JsonDeserializer):
                ids = {key: self.deserializer.read_key(key) for key in set(by_message) if key}
                by_message = [key and ids[key] for key in by_message]
            return by_message if sources is block else list(map(by_message.__getitem__, message.tolist()))

        rows = validate_rows(fields, self.settings, dictionary, keys_by_row)
        rows.faults[list(faults)] = list(faults.values())
        rows.wanted[list(faults)] = True  # an unparsable row is rejected, never filtered out by `where`
        return (
            rows.located(array_index=array_index),
            start + message,
            None if sources is block else sources,
            skipped,
        )
