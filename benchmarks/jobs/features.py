"""Figures with no peer and no broker: start-up, each feature's cost, and growth with the input."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import datasets
from benchmarks.jobs.worker import messages
from patternstream import ItemsetWindow, SequenceWindow, mine_itemsets, sample_patterns
from tests.support.deployment import COMMAND


def _median_seconds(work: Callable[[], object], rounds: int = 3) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def _run(*arguments: Any, **environment: str) -> int:
    """Returns the process's peak memory, in bytes."""
    command = [*COMMAND, *map(str, arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | environment, **quiet) as process:
        peak = 0
        while process.poll() is None:
            # Not `ru_maxrss`, which starts from the size of this process.
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = 1024 * int(status.partition("VmHWM:")[2].split()[0]) if "VmHWM" in status else peak
            time.sleep(0.005)
    assert process.returncode == 0
    return peak


def start_up() -> Iterator[str]:
    yield f"--help: {_median_seconds(partial(_run, '--help'), 7):.2f} s"
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "small.jsonl").write_bytes(b"\n".join(messages("sequences", 1000)))
        for command in ("itemsets", "sample"):
            run = partial(_run, command, file, "--json", NUMBA_CACHE_DIR=f"{folder}/{command}")
            first, later = _median_seconds(run, 1), _median_seconds(run)
            yield f"{command} on 1,000 records: {first:.1f} s at first, then {later:.2f} s"


def features() -> Iterator[str]:
    dense, shop = datasets.survey(100_000), datasets.shop(300_000)
    timed = [{"items": basket, "ts": second} for second, basket in enumerate(shop)]
    orders = datasets.shop(20_000, length=40, catalogue=3000)
    wide = [orders[first::1000] for first in range(1000)]
    clicks = [{"id": n % 20_000, "items": basket[0], "ts": n} for n, basket in enumerate(shop)]
    stores = [{"items": basket, "store": n % 1000} for n, basket in enumerate(shop)]
    small = mine_itemsets(shop[:10_000])
    mine = partial(mine_itemsets, datasets.as_matrix(dense), support=0.15, max_itemsets=100_000)
    cases: dict[str, Callable[[], object]] = {
        "100,000 dense baskets, as JSON": lambda: mine().to_json(),
        "the same, closed": lambda: mine(keep="closed").to_json(),
        "the same, maximal": lambda: mine(keep="maximal").to_json(),
        "the same, with rules": lambda: mine(min_confidence=0.8).to_json(),
        "the same, the best 1,000 closed": lambda: mine(keep="closed", max_itemsets=1000).to_json(),
        "300,000 baskets, 100 count windows": lambda: ItemsetWindow(window=30_000, slide=3000).add(timed),
        "300,000 baskets, 100 time windows": lambda: ItemsetWindow(window="30000s", slide="3000s").add(timed),
        "300,000 clicks, 100 time windows": lambda: SequenceWindow(window="30000s", slide="3000s").add(
            clicks
        ),
        "300,000 baskets by 1,000 stores": lambda: mine_itemsets(stores, group_by="store").to_frame(),
        "the figures of a report": lambda: small.plot(),
        "its page": lambda: small._repr_html_(),
        "1,000 sequences of 20 events of 40 items, norm 3": lambda: sample_patterns(wide, max_norm=3),
    }
    for name, work in cases.items():
        work()
        yield f"{name}: {_median_seconds(work) * 1000:,.0f} ms"


def growth() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        for command, kind in (("itemsets", "itemsets"), ("sample", "sequences")):
            values = messages(kind, 5_000_000)
            for size in (500_000, 5_000_000):
                (file := Path(folder) / "records.jsonl").write_bytes(b"\n".join(values[:size]))
                began = time.perf_counter()
                peak = _run(command, file, "--json")
                seconds = time.perf_counter() - began
                yield f"{command} on {size:,} JSON lines: {seconds:.1f} s, {peak / 1e6:,.0f} MB at most"
