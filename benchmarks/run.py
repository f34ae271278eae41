"""Runs the benchmarks: `make bench`, or `make bench ARGS="scratch slide"` for some."""

import argparse
import json
from collections.abc import Callable, Iterable

from benchmarks.duel import Outcome
from benchmarks.jobs import features, findings, groups, library, operations, top_patterns, worker
from benchmarks.peers import CACHE

JOBS: dict[str, Callable[[], Iterable[Outcome | str]]] = {
    "json": worker.json_events,
    "schemas": worker.schema_events,
    "tiny": worker.tiny_events,
    "slide": library.slide,
    "scratch": library.scratch,
    "weights": library.weights,
    "draws": library.draws,
    "report": library.sample_report,
    "top": top_patterns.scratch,
    "top-slide": top_patterns.slide,
    "top-agree": top_patterns.agreement,
    "command": library.command_line,
    "latency": operations.latency,
    "recovery": operations.recovery,
    "send": operations.send_and_tail,
    "streams": operations.many_streams,
    "groups": groups.cost,
    "scaling": groups.scaling,
    "start": features.start_up,
    "features": features.features,
    "findings": findings.cost,
    "growth": features.growth,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(JOBS)}; all by default")
    names = parser.parse_args().jobs or list(JOBS)
    if unknown := set(names) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")
    CACHE.mkdir(parents=True, exist_ok=True)
    for name in names:
        outcomes = []
        for outcome in JOBS[name]():
            print(outcome, flush=True)
            outcomes += [outcome._asdict()] if isinstance(outcome, Outcome) else []
        (CACHE / f"{name}.json").write_text(json.dumps(outcomes))


if __name__ == "__main__":
    main()
