"""Ours and the peers take turns. A time counts only if all gave the same result."""

import json
import statistics
import subprocess
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from benchmarks.peers import ENVIRONMENT, python_of

OURS = "ours"

# Does the job once, and gives the seconds that it took and a summary of its result.
Contender = Callable[[], tuple[float, Any]]


class Outcome(NamedTuple):
    job: str
    case: str
    seconds: dict[str, list[float]]  # each contender's, in each round

    def __str__(self) -> str:
        ours, parts = self.seconds[OURS], []
        for name, times in self.seconds.items():
            ratios = [theirs / own for theirs, own in zip(times, ours, strict=False)]
            ratio = f" {statistics.median(ratios):.2f}x ({min(ratios):.1f} to {max(ratios):.1f})"
            parts.append(f"{name} {statistics.median(times) * 1000:,.1f} ms" + ratio * (name != OURS))
        return f"{self.job}, {self.case}: {'; '.join(parts)}"


def duel(job: str, case: str, contenders: Mapping[str, Contender], rounds: int) -> Outcome:
    """Names that start with OURS are other ways to run ours. They are shown, and are no peers.

    A peer that takes over a second, and over twice as long as the best, sits out the later rounds.
    """
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        results = {}
        for name, contender in contenders.items():
            seconds, results[name] = contender()
            times[name].append(seconds)
        if any(result != results[OURS] for result in results.values()):
            raise SystemExit(f"{job}, {case}: the results differ: {results}")
        best = min(max(times[name]) for name in contenders if not name.startswith(OURS))
        contenders = {
            name: contender
            for name, contender in contenders.items()
            if name.startswith(OURS) or min(times[name]) <= max(2 * best, 1)
        }
    return Outcome(job, case, times)


def command(peer: str | None, module: str, task: Mapping[str, Any]) -> list[str]:
    return [python_of(peer), "-m", f"benchmarks.contenders.{module}", json.dumps(task)]


def _answer(line: str) -> tuple[float, Any]:
    if not line:
        raise SystemExit("a contender ended without an answer")
    seconds, result = json.loads(line)
    return seconds, result


def process(arguments: Sequence[Any]) -> Contender:
    """A new process for each round."""

    def run() -> tuple[float, Any]:
        done = subprocess.run(arguments, env=ENVIRONMENT, capture_output=True, text=True, timeout=900)
        if not done.stdout:
            raise SystemExit(f"a contender ended without an answer:\n{done.stderr[-3000:]}")
        return _answer(done.stdout)

    return run


def once(peer: str | None, module: str, task: Mapping[str, Any]) -> Contender:
    return process(command(peer, module, task))


@contextmanager
def resident(
    specifications: Mapping[str, tuple[str | None, str, Mapping[str, Any]]], cold: Collection[str] = ()
) -> Iterator[dict[str, Contender]]:
    """Processes that prepare their input once, one at a time, and then work when it is their turn."""
    with ExitStack() as stack:
        contenders = {}
        for name, specification in specifications.items():
            process = stack.enter_context(
                subprocess.Popen(
                    command(*specification),
                    env=ENVIRONMENT,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )

            def take_turn(process: subprocess.Popen[str] = process) -> tuple[float, Any]:
                assert process.stdin and process.stdout
                print(file=process.stdin, flush=True)
                return _answer(process.stdout.readline())

            assert process.stdout and process.stdout.readline(), f"{name} did not start"
            if name not in cold:  # plain Python has nothing to warm up
                take_turn()
            contenders[name] = take_turn
        yield contenders
