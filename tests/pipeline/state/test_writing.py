import json
import random

import numpy as np
import pytest

from patternstream.pipeline.decoding.documents import DocumentDecoder
from patternstream.pipeline.decoding.messages import Messages, decode_messages
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.state import writing
from patternstream.pipeline.state.formats import Span
from patternstream.pipeline.state.writing import entries_of
from tests.support.streams import Bench, settings_of


@pytest.mark.parametrize("seed", range(10))
def test_the_pieces_of_a_fetch_bring_every_record_once_and_reach_each_partitions_end(monkeypatch, seed):
    monkeypatch.setattr(writing, "DECODE_BYTES", 100)
    rng, bench, dictionary = random.Random(seed), Bench(settings_of()), Dictionary.empty()
    partitions = np.array(rng.choices(range(3), k=60), np.int32)
    offsets = 5 + np.cumsum(rng.choices([1, 3], k=60))  # with the gaps that transactions leave
    keys, ends = [b"%d" % number for number in range(60)], [int(offsets[-1]) + 1] * 2 + [900, 900]
    values = [json.dumps({"items": [number]}).encode() for number in range(60)]
    fetch = Messages(values, partitions, offsets, offsets, lambda: keys)
    parts = list(
        writing.split_fetch(
            fetch,
            np.array(list(map(len, fetch.values))),
            [Span(p, (5, 0), (end, 0), 0, True) for p, end in enumerate(ends)],
        )
    )
    for messages, spans in parts:
        assert sum(map(len, messages.values[:-1])) < 100
        assert [json.loads(value)["items"][0] for value in messages.values] == list(map(int, messages.keys()))
        decoded = decode_messages(messages, DocumentDecoder(bench.settings), dictionary, 0)
        for _, entry in entries_of(decoded, spans, None, dictionary, "", ends):
            bench.append(entry)
    assert [source.applied for source in bench.stream.offsets.sources] == [(end, 0) for end in ends]
    assert bench.stream.driver.reorder_buffer.all().offset.tolist() == offsets.tolist()


def test_late_records_have_their_own_messages_key_though_the_array_spans_entries(monkeypatch):
    monkeypatch.setattr("patternstream.pipeline.state.writing.MAX_MESSAGE_BYTES", 200)
    bench = Bench(settings_of(window="10s", slide="10s"))
    bench.send({"items": [], "ts": 100}, {"items": [], "ts": 200})
    bench.send([{"items": [number], "ts": 1} for number in range(100)], key=b"till")
    assert len(bench.log) > 3 and [letter.key for letter in bench.rejections] == [b"till"] * 100
