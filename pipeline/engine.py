"""What a window asks of the itemset engine and the sequence engine."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.reports import Report, Window
from patternstream.pipeline.settings import StreamSettings


class Change(NamedTuple):
    """How a window differs from the one in the engine's previous call.

    The previous window was `expired`, then some kept records, then `retracted`. This one is the kept records,
    then `entered` more. Records are retracted to undo a provisional report, or to make way for a late one.
    A basket whose id has returned is retracted too, from anywhere among the kept records, and enters anew.
    """

    expired: Records
    retracted: Records
    entered: int


class Shown(NamedTuple):
    """A window as an engine is shown it. With no `change`, the engine starts afresh."""

    window: Records
    change: Change | None


class WindowMetadata(NamedTuple):
    """The parts of a report that the window knows, and the engine does not."""

    id: str
    stream: str
    final: bool
    start: str | None
    end: str | None
    records: int
    position: int  # the window's end, as a count or in microseconds; it seeds the draws
    group: str | None = None

    def fields(self, size: int, settings: StreamSettings) -> dict[str, Any]:
        """The keywords that every report takes. `size` counts the window's baskets or sequences."""
        window = Window(self.start, self.end, size, self.records)
        names = {"id": self.id, "stream": self.stream, "group": self.group}
        stated = {"timezone": settings.timezone, "sample_share": settings.sample_share}
        return names | {"final": self.final, "window": window} | stated


class EngineState(Protocol):
    """What one report passes on to the next, and is not in the window's records."""

    def snapshot(self) -> dict[str, Any]:
        """As plain values by name."""

    def restore(self, state: dict[str, Any], new_settings: bool = False) -> None:
        """Take up a snapshot, which may lack newer keys or come from other settings. Raises FormatError."""


class Engine(Protocol):
    """Mines one window after another, incrementally.

    A report depends only on the window's content and on `state`. It never depends
    on the items' codes, or on counts kept from earlier calls, so a recovered worker repeats it exactly.
    """

    state: Any  # an EngineState from its own `new_state`

    def new_state(self) -> EngineState: ...

    def release_caches(self) -> None:
        """Free the counts that it keeps between calls. The next call must have no `change`."""

    def report(
        self, window: Records, change: Change | None, metadata: WindowMetadata, baseline: Sequence[Shown] = ()
    ) -> Report:
        """With no `change`, start afresh. The arrays are valid during the call only.

        A final window comes with the parts of its baseline, once that is full.
        """
