"""Health follows progress: each part of the worker must get on, or show that it has nothing to do."""

import threading
import time
from collections.abc import Callable

from patternstream.agents.monitoring.gauges import Readings

MINING_GROUP = "the mining group"


class PartHealth:
    """The progress, error and gauges of one part of a worker, such as a stream's mining agent."""

    def __init__(self, clock: Callable[[], float], labels: dict[str, str]) -> None:
        self.labels = labels  # of its gauges
        self.readings: Readings = {}
        self._clock, self._lock = clock, threading.Lock()
        self.last_progress = clock()
        self.ready = False
        self.error: str | None = None  # why it has stopped, or waits for an operator
        self.stalled_by: str | None = None  # why it gets on, and yet its reports do not get out
        self.waiting_for: str | None = None  # the last thing that held it up, since it last got on

    def progress(self) -> None:
        """Call it only for work that the broker has acknowledged, or when there is none to do."""
        self.last_progress, self.ready, self.waiting_for = self._clock(), True, None

    def note_wait(self, cause: str) -> None:
        self.waiting_for = cause

    def set_gauges(self, readings: Readings) -> None:
        """In one assignment, so that a scrape sees all of these or none."""
        with self._lock:
            self.readings = {**self.readings, **readings}


class Health:
    def __init__(self, stall_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._stall_seconds, self._clock = stall_seconds, clock
        self._parts: dict[str, PartHealth] = {}
        self._beat_at: float | None = None

    def beat(self) -> None:
        """The worker's event loop is running."""
        self._beat_at = self._clock()

    def watch(self, part: str, stream: str = "", shard: str = "") -> PartHealth:
        labels = {"stream": stream, "shard": shard} if shard else {"stream": stream}
        status = self._parts[part] = PartHealth(self._clock, labels)
        return status

    def forget(self, part: str) -> None:
        self._parts.pop(part, None)

    def parts(self) -> dict[str, PartHealth]:
        return self._parts.copy()

    def is_stalled(self, status: PartHealth) -> bool:
        return not status.error and (self._is_overdue(status.last_progress) or bool(status.stalled_by))

    def _is_overdue(self, last: float) -> bool:
        return self._clock() - last > self._stall_seconds

    def problems(self) -> list[str]:
        """Why /healthz fails."""
        found = []
        for part, status in self.parts().items():
            if status.error:
                found.append(f"{part}: {status.error}")
            elif self._is_overdue(status.last_progress):
                cause = f": {status.waiting_for}" if status.waiting_for else ""
                found.append(f"{part}: no progress for {self._clock() - status.last_progress:.0f} s{cause}")
            elif status.stalled_by:
                found.append(f"{part}: {status.stalled_by}")
        return found

    def not_alive(self) -> list[str]:
        """Why /livez fails: what a restart mends. It mends no broker, topic, record or setting."""
        if self._beat_at is not None and self._is_overdue(self._beat_at):
            return ["worker: its event loop is stuck"]
        overdue = {part: self._is_overdue(status.last_progress) for part, status in self.parts().items()}
        if overdue.pop(MINING_GROUP, False) and not all(overdue.values()):
            return [f"{MINING_GROUP}: this worker has lost its place, though the broker answers"]
        return []

    def not_ready(self) -> list[str]:
        """Why /readyz fails."""
        parts = self.parts().items()
        starting = [f"{part}: starting" for part, status in parts if not (status.ready or status.error)]
        return self.problems() + starting + ([] if self._beat_at is not None else ["worker: starting"])
