"""A few made-up messages along a stream's whole path, so that its kernels are compiled or loaded."""

import msgspec
import numpy as np

from pipeline.decoding.documents import DocumentDecoder
from pipeline.decoding.messages import Messages, decode_messages
from pipeline.log import snapshots
from pipeline.log.formats import Fetched, decode
from pipeline.log.writing import Covered, entries_of
from pipeline.records.vocabulary import Dictionary
from pipeline.settings import StreamSettings

_RECORDS = 600


def rehearse(kind: type[StreamSettings]) -> None:
    settings = kind(window=400, slide=4, lateness="0s")
    values = [msgspec.json.encode({"id": n % 50, "items": [n % 3, n % 7, n]}) for n in range(_RECORDS)]
    offsets = np.arange(_RECORDS)
    messages = Messages(values, (offsets % 2).astype(np.int32), offsets, offsets, lambda: [])
    dictionary = Dictionary.empty()
    decoded = decode_messages(messages, DocumentDecoder(settings), dictionary, 0)
    covered = [Covered(partition, 0, _RECORDS, True) for partition in range(2)]
    (data,) = entries_of(decoded, covered, None, dictionary, "", [_RECORDS] * 2)
    entry = decode(data, Fetched)
    for _ in snapshots.start(settings, "rehearsal", lambda _: entry).apply(entry):
        pass
