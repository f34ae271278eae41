"""The exact top patterns, against miners that are told the threshold."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import datasets
from benchmarks.duel import OURS, Outcome, duel, resident
from benchmarks.jobs.library import PUBLIC_SEQUENCES, public_files
from patternstream import SequenceWindow, sample_patterns

_EVENTS = 1_000_000


def _sides(task: dict[str, Any], peers: tuple[str, ...]) -> dict[str, Any]:
    sides = {OURS: (None, "top_patterns", task | {"library": OURS, "draws": 0})}
    return sides | {name: ("sequence-miners", "top_patterns", task | {"library": name}) for name in peers}


def scratch() -> Iterator[Outcome]:
    for data in [*(path for name in PUBLIC_SEQUENCES for path in public_files("sequences", name)), "clicks"]:
        lists = datasets.item_sequences(data)
        for norm, top in ((3, 20), (5, 1000)):
            last = sample_patterns(lists, min_norm=norm, max_norm=norm, top=top, draws=0).top[-1]
            task = {"data": data, "size": _EVENTS, "norm": norm, "top": top, "thresholds": [last.count]}
            # prefixspan and Seq2Pat take over ten times as long in the easiest case, and minutes in the rest.
            with resident(_sides(task, ("rusket",))) as contenders:
                yield duel("top patterns", f"{Path(data).stem}, top {top:,} at norm {norm}", contenders, 3)


def slide() -> Iterator[Outcome]:
    rounds, step = 3, _EVENTS // 100
    size = _EVENTS + (rounds + 1) * step
    records = [
        {"id": visit, "items": page} for visit, page in datasets.interleaved(datasets.clicks(size), 1000)
    ]
    for norm, top in ((3, 20),):
        window = SequenceWindow(window=_EVENTS, slide=step, min_norm=norm, max_norm=norm, top=top, draws=0)
        thresholds = [report.top[-1].count for report in window.add(records)[-rounds - 1 :]]
        task = {"data": "clicks", "size": size, "norm": norm, "top": top, "thresholds": thresholds}
        task |= {"window": _EVENTS, "slide": step, "at_once": 1000}
        with resident(_sides(task, ("rusket",))) as contenders:
            yield duel("top patterns, 1% slide", f"top {top:,} at norm {norm}", contenders, rounds)


def agreement() -> Iterator[str]:
    """Every pattern of norm 3 that reaches a threshold, with its count. `duel` stops at any difference."""
    files = [*public_files("sequences", "BMS"), *public_files("sequences", "SIGN"), "clicks"]
    cases: list[tuple[str, dict[str, int]]] = [("prefixspan", {})]
    cases += [("Seq2Pat", limits) for limits in ({"max_skip": 0}, {"max_skip": 2}, {"max_delay": 6})]
    for data in files:
        lists = datasets.item_sequences(data, 50_000)
        for peer, limits in cases:
            skip = limits.get("max_skip", 1 if limits else None)
            least = (
                sample_patterns(lists, min_norm=3, max_norm=3, top=100, draws=0, max_skip=skip).top[-1].count
            )
            task = {
                "data": data,
                "size": 50_000,
                "norm": 3,
                "top": 10_000,
                "thresholds": [least],
                "all": True,
            }
            with resident(_sides(task | limits, (peer,)), cold=[peer]) as contenders:
                duel("agreement", f"{data} {limits}", None, contenders, 1)
                yield f"{Path(data).stem}, {peer} {limits}: {contenders[OURS]()[1][0]:,} patterns agree"
