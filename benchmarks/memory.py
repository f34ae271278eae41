"""What a window costs a real worker in memory and in Kafka: past a snapshot, and through a restart."""

import argparse
import re
import sys
import time
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.footprint import MB, Feeder, TopicSizes, own_deployment, resident_bytes
from tests.support.deployment import Deployment, Worker, eventually

RECORDS_A_MESSAGE = 5000
PARTITIONS = 4
FIRST_MS = 1_700_000_000_000
WINDOWS_FED = 2.5  # the first snapshot of a full window comes after two
PATIENCE_SECONDS = 900
GROWTH = 10
ALLOWED_GROWTH = 11
# Each run of # is a number. A basket draws ten of 10,000 products, and an event one of 1,000 pages.
TEMPLATES = {
    "itemsets": b'{"ts":#############,"items":[' + b",".join([b'"p####"'] * 10) + b"]},",
    "sequences": b'{"ts":#############,"items":"page###","id":"user#######"},',
}


class Figures(NamedTuple):
    """In bytes; memory is RSS above that of the idle worker."""

    idle: int
    steady: int
    peak: int
    restarted_steady: int
    restarted_peak: int
    logged_a_record: float
    snapshot: int


def fill(template: bytes, columns: list[NDArray[np.int64]]) -> bytes:
    """A JSON array, with a record for each row of the columns."""
    rows = np.tile(np.frombuffer(template, np.uint8), (len(columns[0]), 1))
    for gap, numbers in zip(re.finditer(b"#+", template), columns, strict=True):
        rest = numbers
        for position in reversed(range(*gap.span())):
            rest, digits = np.divmod(rest, 10)
            rows[:, position] = digits + ord("0")
    return b"[" + rows.tobytes()[:-1] + b"]"


class Source:
    """A record for each millisecond. An item's chance falls as one over its rank."""

    def __init__(self, deployment: Deployment, kind: str, ids: int) -> None:
        self.sent = 0
        self._feeder, self._kind, self._ids = Feeder(deployment), kind, ids
        self._rng = np.random.default_rng(0)

    def send_message(self) -> None:
        times = FIRST_MS + self.sent + np.arange(RECORDS_A_MESSAGE)
        if self._kind == "itemsets":
            columns = [times, *(self._ranks(10_000) for _ in range(10))]
        else:
            columns = [times, self._ranks(1000), self._rng.integers(self._ids, size=RECORDS_A_MESSAGE)]
        partition = self.sent // RECORDS_A_MESSAGE % PARTITIONS
        self._feeder.send(self._kind, partition, [fill(TEMPLATES[self._kind], columns)])
        self._feeder.flush()
        self.sent += RECORDS_A_MESSAGE

    def _ranks(self, limit: int) -> NDArray[np.int64]:
        return (limit ** self._rng.random(RECORDS_A_MESSAGE)).astype(np.int64)


def measure(deployment: Deployment, kind: str, window: int, ids: int) -> Figures:
    deployment.create_topic(deployment.topic(kind), PARTITIONS)
    stream = {"kind": kind, "window": window, "idle": "5s"}
    deployment.configure(kafka={"session_timeout": "10s"}, **{kind: stream})
    deployment.start_worker().ready().stop()  # compiling takes memory that later starts do not
    worker, source = deployment.start_worker().ready(), Source(deployment, kind, ids)
    idle = resident_bytes(worker)
    with (
        closing(TopicSizes(deployment, f"{deployment.name}-log", 1)) as log,
        closing(TopicSizes(deployment, f"{deployment.name}-checkpoints", 1)) as checkpoints,
    ):

        def feed(worker: Worker, records: float) -> tuple[int, int]:
            """Steady and peak memory, once the window that ends with these records is reported."""
            for _ in range(int(records) // RECORDS_A_MESSAGE):
                source.send_message()
                log.follow()

            def is_reported() -> bool:
                log.follow()
                resident_bytes(worker)
                return f"/{source.sent}: " in worker.log

            eventually(is_reported, lambda: f"the last report:\n{worker.log[-3000:]}", PATIENCE_SECONDS)
            time.sleep(2)
            return resident_bytes(worker) - idle, resident_bytes(worker, "VmHWM") - idle

        running = feed(worker, WINDOWS_FED * window)
        assert log.retained() < log.written(), "no snapshot has let the log be trimmed"
        snapshot = checkpoints.retained()
        worker.kill()
        restarted = feed(deployment.start_worker(), window // 10)
        return Figures(idle, *running, *restarted, log.written() / source.sent, snapshot)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory", description=__doc__)
    parser.add_argument("--kind", choices=TEMPLATES, help="default: both")
    parser.add_argument("--millions", type=int, default=1, help="the smaller window; default: %(default)s")
    options = parser.parse_args()
    if not 1 <= options.millions <= 10:
        parser.error("--millions must be from 1 to 10")
    print("| Window | Idle, MB | Steady | Peak | Restarted, steady | Restarted, peak ", end="")
    print("| Bytes a record: steady | In the log | In a snapshot |\n" + "| --- " * 9 + "|")
    out_of_proportion = []
    for kind in [options.kind] if options.kind else TEMPLATES:
        peaks = []
        for window in (options.millions * 10**6, options.millions * 10**6 * GROWTH):
            with own_deployment() as deployment:
                figures = measure(deployment, kind, window, ids := window // 10)
            name = f"{window:,} " + ("baskets" if kind == "itemsets" else f"events over {ids:,} ids")
            cells = [size / MB for size in figures[:5]]
            cells += [figures.steady / window, figures.logged_a_record, figures.snapshot / window]
            print(f"| {name} | " + " | ".join(f"{cell:,.0f}" for cell in cells) + " |", flush=True)
            peaks.append(max(figures.peak, figures.restarted_peak))
        if peaks[1] > ALLOWED_GROWTH * peaks[0]:
            out_of_proportion.append(kind)
    if out_of_proportion:
        sys.exit(f"memory grows faster than the window: {', '.join(out_of_proportion)}")


if __name__ == "__main__":
    main()
