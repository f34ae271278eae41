"""What the capped process runs. It makes its own large inputs, as a decompressor would."""

import os
from collections import Counter

import numpy as np
from click.testing import CliRunner

from patternstream.cli import main
from patternstream.pipeline.decoding.documents import DocumentDecoder
from patternstream.pipeline.decoding.messages import Messages, decode_messages
from patternstream.pipeline.kinds import KINDS
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.state.formats import Span
from patternstream.pipeline.state.writing import entries_of, split_fetch
from tests.support.streams import settings_of


def warm_up():
    for kind in KINDS:
        ingest(b"", b"", 0, b'{"id": 1, "items": ["a"]}', kind=kind)
    for command in ("itemsets", "sample"):
        run_command(command, os.devnull, "--format", "jsonl")


def run_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.stderr


def ingest(head, repeated, times, tail, copies=1, key=None, kind="itemsets"):
    """One fetch of equal messages. Returns how many records met each fate, and the bytes logged."""
    value, fates, logged = b"".join([head, repeated * times, tail]), Counter(), 0
    zeros = np.zeros(copies, np.int32)
    fetch = Messages([value] * copies, zeros, np.arange(copies), zeros.astype(int), lambda: [key] * copies)
    decoder, dictionary = DocumentDecoder(settings_of(kind)), Dictionary.empty()
    for messages, spans in split_fetch(
        fetch, np.array(list(map(len, fetch.values))), [Span(0, (0, 0), (copies, 0))]
    ):
        decoded = decode_messages(messages, decoder, dictionary, 0)
        fates.update(letter.reason.label for letter in decoded.rejections)
        fates["accepted"] += len(decoded.records)
        logged += sum(
            len(entry) for _, entry in entries_of(decoded, spans, messages.keys(), dictionary, "", [copies])
        )
    return +fates, logged
