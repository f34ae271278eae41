"""Damages one log entry or checkpoint of a real stream. It must go on working, or raise FormatError."""

import random
import re
from functools import cache
from itertools import islice
from unittest.mock import patch

import msgspec

from patternstream.pipeline.errors import FormatError
from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.parts import encode_in_parts
from patternstream.pipeline.state import snapshots
from patternstream.pipeline.state.formats import (
    BatchEntry,
    Checkpoint,
    decode,
    decode_entry,
    encode,
)
from patternstream.pipeline.state.new_runs import begin_run
from tests.fuzz.mutation import mutate_bytes, mutate_tree
from tests.support.streams import Bench, settings_of

KINDS = [
    {"guarantee": "recall", "support": 0.3},
    {"id": "id", "gap": "3s", "support": 0.2},
    {"id": "id", "support": 0.2},
    {"sample_every": 2, "support": 0.2, "keep": "closed"},
    {"kind": "sequences", "draws": 10, "examples": 2},
    {"kind": "sequences", "draws": 10, "gap": "4s", "max_norm": 2},
    {"group_by": "store", "id": "id", "baseline": 1, "max_groups": 3, "support": 0.2},
    {"group_by": "store", "kind": "sequences", "draws": 10, "label": "paid", "positive": True},
]
WINDOWS = [{"window": 30, "slide": 10}, {"window": "30s", "slide": "10s"}]
SCENARIOS = 80
STEPS = 8
HEADER_BYTES = 3
# Each record lies in three windows and may be followed by an empty one.
MOST_OUTPUTS = 2000
# Lists, maps, texts and bytes that claim the greatest length.
HUGE_HEADS = [bytes([head]) + b"\xff" * 4 for head in (0xDD, 0xDF, 0xDB, 0xC6)]


def random_record(rng, now, is_sequence):
    def event():
        return rng.sample(["a", "b", "é", "😀", "", 7, f"new {now}"], rng.randrange(4))

    time = now - rng.choice([0, 0, 0, 2, 60])
    if is_sequence and rng.random() < 0.2:
        return {"sequence": [event() for _ in range(rng.randrange(4))], "ts": time}
    return {"id": rng.choice(["u", "ü", 3, now]), "items": event(), "ts": time}


@cache
def scenario(number):
    """Settings, a log, and the checkpoint before each of its entries."""
    rng = random.Random(number)
    settings = settings_of(**KINDS[number % len(KINDS)], **WINDOWS[number // len(KINDS) % 2], lateness="1s")
    bench, clocks, checkpoints = Bench(settings, 2), [1000, 1010], {}
    for _ in range(STEPS):
        checkpoints[len(bench.log)] = encode(snapshots.checkpoint(bench.stream, with_snapshot=True))
        partition, size = rng.randrange(2), rng.choice([1, 5, 20])
        times = range(clocks[partition], clocks[partition] + size)
        records = [random_record(rng, now, settings.kind == "sequences") for now in times]
        records = [
            record | {"store": rng.choice("aaabbcd"), "paid": rng.random() < 0.5} for record in records
        ]
        clocks[partition] += size
        bench.send(*rng.choice([records, [records]]), partition=partition, key=rng.choice([None, b"key"]))
        if rng.random() < 0.2:
            bench.go_idle()
    bench.go_idle()
    return settings, bench.log, checkpoints


def damage(data, rng):
    if rng.random() < 0.3:
        return mutate_bytes(data, rng, [b"\0", b"\xff", b"\xc0", b"\x91" * 5000, *HUGE_HEADS])
    tree = msgspec.msgpack.decode(data[HEADER_BYTES:])
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        mutate_tree(tree, rng)
    return data[:HEADER_BYTES] + msgspec.msgpack.encode(tree)


def publish(outputs):
    for output in islice(outputs, MOST_OUTPUTS):
        if isinstance(output, Report):
            for part in encode_in_parts(output):
                msgspec.json.decode(part)
    assert next(outputs, None) is None, "reports without end"


def recover(settings, log, checkpoint):
    """What a miner does: restore, take up its own settings, follow the log, and make a snapshot."""

    def load(offset):
        return decode_entry(log[offset]) if offset < len(log) else None

    def load_fetched(offset):
        if not isinstance(entry := load(offset), BatchEntry):
            raise FormatError("(the miner finds no such batch)")
        return entry

    stream = snapshots.restore(decode(checkpoint, Checkpoint), type(settings), "fuzzed", load_fetched)
    if stream.driver.settings != settings:
        begin_run(stream, settings)
    publish(stream.advance())
    while entry := load(stream.next_offset):
        publish(stream.apply(entry))
    encode(snapshots.checkpoint(stream, with_snapshot=True))


@patch("patternstream.pipeline.state.stream.WAITING_BYTES", 500)  # so that records are spilled
def run_case(seed):
    rng = random.Random(seed)
    settings, log, checkpoints = scenario(seed % SCENARIOS)
    through, checkpoint = rng.choice(list(checkpoints.items()))
    if rng.random() < 0.02:
        recover(settings, log, checkpoint)
        return ["undamaged"]
    if rng.random() < 0.5:
        checkpoint = damage(checkpoint, rng)
    else:
        log, offset = list(log), rng.randrange(through, len(log))
        log[offset] = damage(log[offset], rng)
    try:
        recover(settings, log, checkpoint)
    except FormatError as error:
        check = re.search(r"\(([a-z][-a-zA-Z8' ]+)\)(:|$)", str(error))
        return [f"refused: {check[1] if check else 'by its header, types or settings'}"]
    return ["still well formed"]
