"""A report's times as its reader sees them: on the clocks of the stream's `timezone`."""

from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.text import window_name


def zone_of(report: Report) -> tzinfo:
    try:
        return ZoneInfo(report.timezone)
    except ZoneInfoNotFoundError, ValueError:  # the worker's list of zones may be newer than this one
        return UTC


def _moment(time: str, zone: tzinfo) -> str:
    """Such as `2024-06-01 12:30`, with the seconds unless they are 0."""
    try:
        local = datetime.fromisoformat(time).astimezone(zone).replace(tzinfo=None)
    except OverflowError, ValueError:  # anyone may write to a report topic
        return time
    return local.isoformat(" ", "seconds").removesuffix(":00")


def end_text(report: Report) -> str:
    """The time at which its window ends, or the count if the records have no times."""
    return _moment(report.window.end, zone_of(report)) if report.window.end else window_name(report.id)


def span_text(start: str | None, end: str | None, zone: tzinfo) -> str:
    """Empty if the records have no times."""
    return f"{_moment(start, zone)} to {_moment(end, zone)} {zone}" if start and end else ""
