"""The Python API and the command line, against libraries that do the same job."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars

from benchmarks import datasets
from benchmarks.duel import OURS, Contender, Outcome, duel, resident
from benchmarks.peers import python_of
from tests.support.deployment import COMMAND

PUBLIC_ITEMSETS = {
    "retail": (0.01, 0.001),
    "T10I4D100K": (0.005, 0.001),
    "mushroom": (0.2, 0.1),
    "chess": (0.7,),
    "accidents_first10k": (0.6, 0.4),
}
PUBLIC_SEQUENCES = ("BMS", "SIGN", "D100K6S2T6I")


def public_files(folder: str, name: str) -> list[str]:
    root = datasets.public_folder()
    return [str(path) for path in (root / folder).glob(f"{name}.*")] if root else []


def _sides(task: dict[str, Any]) -> dict[str, Any]:
    peers = {library: ("miners", "miners", task | {"library": library}) for library in ("pyfim", "rusket")}
    return {OURS: (None, "our_itemsets", task)} | peers


def _name(data: str, size: int | None, support: float) -> str:
    return f"{Path(data).stem}{f' {size:,}' if size else ''} at {support}"


def from_lists() -> Iterator[Outcome]:
    cases: list[tuple[str, int | None, float]] = [
        (path, None, support)
        for name, each in PUBLIC_ITEMSETS.items()
        for path in public_files("itemsets", name)
        for support in each
    ]
    cases += [("shop", size, 0.005 if size < 10**5 else 0.0005) for size in (1000, 10_000, 1_000_000)]
    for data, size, support in [*cases, ("wholesale", 50_000, 0.005), ("survey", 100_000, 0.1)]:
        with resident(_sides({"data": data, "size": size, "support": support})) as contenders:
            yield duel("lists to rows", _name(data, size, support), contenders, 5)


def from_frames() -> Iterator[Outcome]:
    cases = [("shop", 2000, 0.005), ("shop", 200_000, 0.002)]
    for data, size, support in [
        *cases,
        *((path, None, 0.005) for path in public_files("itemsets", "retail")),
    ]:
        for frame, peers in (("pandas", ("rusket", "mlxtend")), ("polars", ("rusket",))):
            task = {"data": data, "size": size, "support": support, "frame": frame}
            environments = {OURS: None, "rusket": "miners", "mlxtend": "mlxtend"}
            sides = {
                name: (environments[name], "frames", task | {"library": name}) for name in (OURS, *peers)
            }
            with resident(sides) as contenders:
                yield duel("frame to rules", f"{frame}, {_name(data, size, support)}", contenders, 3)


def slide() -> Iterator[Outcome]:
    """A round is ten slides, so that the slides that mine afresh count too."""
    window, step, rounds = 1_000_000, 100_000, 3
    cases = [("shop", 0.001), ("survey", 0.3)]
    cases += [(path, 0.002) for path in public_files("itemsets", "retail")]
    for data, support in cases:
        task = {"data": data, "size": window + (rounds + 1) * step, "support": support}
        task |= {"window": window, "slide": window // 100, "step": step}
        with resident(_sides(task)) as contenders:
            yield duel("1% slide", _name(data, None, support), contenders, rounds)


def against_the_paper() -> Iterator[Outcome]:
    for path in public_files("sequences", "BMS"):
        task = {"data": path, "max_norm": 3, "draws": 1000}
        sides = {name: (None, "sequences", task | {"ours": name == OURS}) for name in (OURS, "the paper")}
        with resident(sides, cold=["the paper"]) as contenders:
            yield duel("1,000 draws with their counts", "BMS, norm 3", contenders, 3)


def _million_rows(folder: Path) -> list[Path]:
    """A shop's order lines, of which one in six is a return."""
    baskets = datasets.shop(230_000, catalogue=3000)
    orders = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))[: 10**6]
    columns = {
        "Order": 10**6 + orders,
        "Date": np.datetime64("2026-03-01", "us") + orders * np.timedelta64(11, "s"),
        "Item": [f"Article {item}" for basket in baskets for item in basket][: 10**6],
        "Quantity": np.random.default_rng(1).choice([1, 1, 1, 2, 3, -1], 10**6),
    }
    polars.DataFrame(columns).write_csv(folder / "lines.csv", datetime_format="%Y-%m-%d %H:%M:%S")
    polars.DataFrame(columns).write_parquet(folder / "lines.parquet")
    return sorted(folder.iterdir())


def _process(command: list[Any]) -> Contender:
    def run() -> tuple[float, list[int]]:
        began = time.perf_counter()
        printed = subprocess.run(command, capture_output=True, check=True).stdout
        seconds, counts = (
            time.perf_counter() - began,
            [each["count"] for each in json.loads(printed)["itemsets"]],
        )
        return seconds, [len(counts), sum(counts)]

    return run


def command_line() -> Iterator[Outcome]:
    script = Path(__file__).parents[1] / "contenders" / "scripts.py"
    flags = [
        "--id=Order",
        "--items=Item",
        "--time=Date",
        "--where=Quantity > 0",
        "--where=Date >= 2026-03-03",
    ]
    with tempfile.TemporaryDirectory() as folder:
        for path in _million_rows(Path(folder)):
            contenders = {
                OURS: _process([*COMMAND, "itemsets", path, *flags, "--guarantee=none", "--json"]),
                "polars and rusket": _process([python_of("miners"), script, "rusket", path]),
                "pandas and mlxtend": _process([python_of("mlxtend"), script, "mlxtend", path]),
            }
            for name in (OURS, "polars and rusket"):
                contenders[name]()  # which may compile
            yield duel("command line", path.name, contenders, 5)
