"""What the gauges need to know of a window, beyond its reports."""

from pipeline.engine import Heading
from pipeline.log.stream import LoggedStream
from pipeline.reports import Report
from pipeline.windows.moving import MovingWindow


def held_bytes(window: MovingWindow) -> int:
    return sum(
        column.nbytes
        for records in (window.timeline.rows(), *window.waiting.chunks)
        for column in (*records.scalars(), records.starts, records.own_items)
    )


def current_report(state: LoggedStream) -> Report | None:
    """The last report's window, mined again. It is not final, so later reports are as they would be."""
    window = state.window
    if state.progress.is_quiet and len(window.waiting):
        return window.provisional()
    if window.position.next_end is None or not len(window.timeline):
        return None
    rows, change = window.timeline.show(window.timeline.start)
    end = window.position.next_end - window.settings.extent.slide
    heading = Heading(
        id="", stream=window.stream, final=False, start=None, end=None, records=len(rows), position=end
    )
    return window.engine.report(rows, change, heading)
