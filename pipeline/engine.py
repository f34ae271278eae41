"""What a moving window asks of the itemset engine and the sequence engine."""

from typing import Any, NamedTuple, Protocol

from pipeline.records.columns import Records
from pipeline.reports import Report, Window


class Change(NamedTuple):
    """How a window differs from the one in the engine's previous call.

    That one was `expired`, some kept records, then `retracted`. This one is the kept records, then
    `entered` more. Retraction undoes a provisional report, or makes way for a late record.
    """

    expired: Records
    retracted: Records
    entered: int


class Heading(NamedTuple):
    """What the window, not the engine, knows about a report."""

    id: str
    stream: str
    final: bool
    start: str | None
    end: str | None
    records: int
    position: int  # the window's end, as a count or in microseconds; it seeds the draws

    def fields(self, size: int) -> dict[str, Any]:
        window = Window(self.start, self.end, size, self.records)
        return {"id": self.id, "stream": self.stream, "final": self.final, "window": window}


class Engine(Protocol):
    """A report depends on the window's content and `remembered` alone, never on codes or earlier calls."""

    remembered: set[tuple[str, ...]]  # what has emerged and not faded; checkpoints store it

    def report(self, window: Records, change: Change | None, heading: Heading) -> Report:
        """With no `change`, start afresh. The arrays are valid during the call only."""
