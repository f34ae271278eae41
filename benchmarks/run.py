"""Runs the benchmarks: `make bench`, or `make bench ARGS="json lists"` for some."""

import argparse
from collections.abc import Callable, Iterable

from benchmarks.duel import Outcome
from benchmarks.jobs import features, findings, groups, library, operations, top_patterns, worker

JOBS: dict[str, Callable[[], Iterable[Outcome | str]]] = {
    "json": worker.json_events,
    "schemas": worker.schema_events,
    "tiny": worker.tiny_events,
    "lists": library.from_lists,
    "frames": library.from_frames,
    "slide": library.slide,
    "paper": library.against_the_paper,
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
    for name in names:
        for outcome in JOBS[name]():
            print(outcome, flush=True)


if __name__ == "__main__":
    main()
