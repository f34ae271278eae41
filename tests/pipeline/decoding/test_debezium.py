"""A change event reads as its row does, when the envelope is taken off by hand."""

import json
import random

import pytest

from patternstream.pipeline.decoding.documents import deserializer_for
from patternstream.pipeline.decoding.packing import field_paths
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.settings import ItemsetSettings

FIELDS = {"items": "lines.sku", "id": "order", "time": "ts_ms", "where": ["source.table == a", "op != x"]}
ODD = [None, 7, "text", '{"order": 1}', [], [{"order": 2}], {}, True]


def random_event(rng, oddness, wrapped):
    def fields(**usual):
        kept = {key: value for key, value in usual.items() if rng.random() >= oddness}
        return {key: rng.choice(ODD) if rng.random() < oddness else value for key, value in kept.items()}

    row = fields(order=rng.randrange(9), lines=[{"sku": rng.choice("ab")}], op="own", unread={"a": 1})
    if rng.random() < oddness:
        row |= rng.choice([{"ts_ms": None}, {"source": {"table": "own"}}, {"lines.sku": "flat"}])
    operation = rng.choice("crud" if oddness else "cr")
    event = fields(op=operation, after=row, source=fields(table="a"), ts_ms=rng.randrange(99))
    return fields(schema={}, payload=event) if rng.random() < wrapped else event


def unwrapped(message):
    """The row, or "skipped", or None for what is no change event."""
    event = message["payload"] if isinstance(message.get("payload"), dict) else message
    if not isinstance(event.get("op"), str):
        return None
    if event["op"] not in ("c", "r"):
        return "skipped"
    if not isinstance(event.get("after"), dict):
        return None
    return {"source": event.get("source"), "ts_ms": event.get("ts_ms")} | event["after"]


def as_json(values):
    return [json.dumps(value).encode() for value in values]


@pytest.mark.parametrize("size", [0, 1, 2000])
@pytest.mark.parametrize("wrapped", [0, 0.5, 1])
@pytest.mark.parametrize("oddness", [0, 0.2])
def test_events_read_as_their_rows(oddness, wrapped, size):
    rng = random.Random(f"{oddness}{wrapped}")
    events = [random_event(rng, oddness, wrapped) for _ in range(size)]
    kept = {number: row for number, row in enumerate(map(unwrapped, events)) if row != "skipped"}
    good = [place for place, row in enumerate(kept.values()) if row is not None]
    plain = ItemsetSettings(**FIELDS)
    expected = deserializer_for(plain).deserialize(as_json(row or {} for row in kept.values()))

    found = deserializer_for(ItemsetSettings(**FIELDS, envelope="debezium")).deserialize(as_json(events))
    assert (found.message.tolist(), found.skipped) == (list(kept), size - len(kept))
    assert list(found.sources) == as_json(events[number] for number in kept)
    assert found.faults == dict.fromkeys(set(range(len(kept))) - set(good), Reason.NOT_DEBEZIUM)
    for path in field_paths(plain):
        ours, theirs = found.fields(path), expected.fields(path)
        assert [ours[place] for place in good] == [theirs[place] for place in good], path
