"""Groups, shards and sampling, on real Kafka: each worker's CPU and memory."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from benchmarks.footprint import MB, resident_bytes
from benchmarks.jobs.worker import WINDOW, cpu_seconds, fill, local_kafka, messages
from patternstream import ItemsetWindow, SequenceWindow
from tests.conftest import Broker
from tests.support.deployment import Deployment, Worker, eventually, with_python_code

_RECORDS = 2 * WINDOW
# The windows move as ever, and nothing is mined, as in the replay after a crash.
_NO_REPORTS = """
from patternstream.pipeline.windows.driver import WindowDriver
WindowDriver.muted = property(lambda self: True, lambda self, value: None)
"""


class _Usage(NamedTuple):
    seconds: float  # of CPU
    mining_seconds: float
    peak_bytes: int


def _in_groups(values: list[bytes], groups: int) -> list[bytes]:
    stores = np.random.default_rng(1).integers(groups, size=len(values)).tolist()
    return [
        b'%b,"store":"store %d"}' % (value[:-1], store) for value, store in zip(values, stores, strict=True)
    ]


def _mining_seconds(worker: Worker) -> float:
    threads = Path(f"/proc/{worker.process.pid}/task").iterdir()
    miners = [each for each in threads if (each / "comm").read_text().startswith("mining")]
    return sum(int((each / "schedstat").read_text().split()[0]) for each in miners) / 1e9


def _run(
    broker: Broker, folder: Path, settings: dict[str, Any], workers: int = 1, reports: bool = True
) -> list[_Usage]:
    """The workers first settle at the topic's end. A reset then starts them all at its beginning."""
    with closing(Deployment(broker, folder)) as deployment:
        deployment.configure(kafka={"session_timeout": "10s"}, bench=settings | {"start": "latest"})
        environment = {} if reports else with_python_code(folder, _NO_REPORTS)
        started = [deployment.start_worker(environment) for _ in range(workers)]
        for worker in started:
            worker.ready()
        time.sleep(4 * (workers > 1))
        began = list(map(cpu_seconds, started))
        assert deployment.run("streams", "reset", "bench", "--start", "earliest", "--yes").returncode == 0

        def total(name: str) -> float:
            return sum(worker.metric(f"patternstream_{name}") or 0 for worker in started)

        def is_done() -> bool:
            time.sleep(0.5)
            logged = total("records_total")
            is_read = logged + total("skipped_records_total") >= _RECORDS
            return is_read and total("mined_records_total") >= logged and total("watermark_partition") < 0

        eventually(is_done, "the last record", 600)
        return [
            _Usage(cpu_seconds(worker) - before, _mining_seconds(worker), resident_bytes(worker, "VmHWM"))
            for worker, before in zip(started, began, strict=True)
        ]


def _report_milliseconds(kind: str, values: list[bytes]) -> float:
    """A window of 1,000, mined from scratch and encoded, with the move that it follows."""
    window = (ItemsetWindow if kind == "itemsets" else SequenceWindow)(
        group_by="store", window=1000, lateness="100d"
    )
    records = list(map(msgspec.json.decode, values))
    window.add(records[:20_000])
    window.flush()
    window.add(records[20_000:])
    began = time.process_time()
    count = len([report.to_json() for report in window.flush()])
    return 1000 * (time.process_time() - began) / count


def cost() -> Iterator[str]:
    for kind in ("itemsets", "sequences"):
        took = _report_milliseconds(kind, _in_groups(messages(kind, 100_000), 10))
        yield f"a small group's report, {kind}: {took:.2f} ms"
    values = messages("itemsets", _RECORDS)
    with local_kafka() as (broker, folder):
        topic = fill(broker, folder, _in_groups(values, 1000))
        cases = {
            "one window of a million": {"window": WINDOW},
            "1,000 groups of 1,000": {"group_by": "store", "window": 1000},
        }
        for name, settings in cases.items():
            (quiet,), (whole,) = (
                _run(broker, folder, settings | {"topic": topic}, 1, each) for each in (False, True)
            )
            yield (
                f"{name}: {quiet.seconds / _RECORDS * 1e6:.2f} µs a record without reports, "
                f"{whole.seconds / _RECORDS * 1e6:.2f} with them; peak {whole.peak_bytes / MB:.0f} MB"
            )
        topic = fill(broker, folder, _in_groups(values, 10_000))
        (usage,) = _run(broker, folder, {"topic": topic, "group_by": "store", "window": 200, "slide": 100})
        yield f"10,000 groups of 200: peak {usage.peak_bytes / MB:.0f} MB"


def scaling() -> Iterator[str]:
    with local_kafka() as (broker, folder):
        topic = fill(broker, folder, _in_groups(messages("itemsets", _RECORDS), 200), 8)
        grouped = {"topic": topic, "group_by": "store", "window": 10_000}
        cases = [
            (f"{shards} shards", grouped | {"shards": shards}, n)
            for shards, n in ((1, 1), (8, 1), (8, 2), (8, 4))
        ]
        cases += [
            (f"sample_share {share}", {"topic": topic, "window": 100_000, "sample_share": share}, 1)
            for share in (1, 0.1, 0.01)
        ]
        for name, settings, workers in cases:
            each = [
                f"{usage.seconds:.1f} s ({usage.mining_seconds:.2f} mining), {usage.peak_bytes / MB:.0f} MB"
                for usage in _run(broker, folder, settings, workers)
            ]
            yield f"{_RECORDS:,} baskets, {name}, {workers} worker(s): {'; '.join(each)}"
