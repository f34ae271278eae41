"""Health follows progress: each part of the worker must get on, or show that it has nothing to do."""

import time
from collections.abc import Callable


class Pulse:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.last = clock()
        self.ready = False
        self.trouble: str | None = None

    def beat(self) -> None:
        self.last, self.ready = self._clock(), True


class Health:
    def __init__(self, stall_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._stall_seconds, self._clock = stall_seconds, clock
        self._pulses: dict[str, Pulse] = {}
        self.started = False

    def watch(self, part: str) -> Pulse:
        pulse = self._pulses[part] = Pulse(self._clock)
        return pulse

    def forget(self, part: str) -> None:
        self._pulses.pop(part, None)

    def problems(self) -> list[str]:
        found = []
        for part, pulse in self._pulses.copy().items():
            if pulse.trouble:
                found.append(f"{part}: {pulse.trouble}")
            elif (silent := self._clock() - pulse.last) > self._stall_seconds:
                found.append(f"{part}: no progress for {silent:.0f} s")
        return found

    def not_ready(self) -> list[str]:
        pulses = self._pulses.copy().items()
        starting = [f"{part}: starting" for part, pulse in pulses if not (pulse.ready or pulse.trouble)]
        return self.problems() + starting + ([] if self.started else ["worker: starting"])
