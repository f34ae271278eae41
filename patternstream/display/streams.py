"""What `check` and `streams list` print."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.padding import Padding

from patternstream.agents.clients.check import Check, StreamCheck
from patternstream.agents.clients.lifecycle import StreamStatus
from patternstream.display.sections import Cell, Section
from patternstream.display.tables import line, table
from patternstream.pipeline.reports.text import itemset_text, window_name

_ITEMS_SHOWN = 8


def check_view(check: Check, brokers: str) -> Iterator[RenderableType]:
    if check.streams:
        yield line(f"Connected to Kafka at {brokers}.")
    for problem in check.problems:
        yield line(f"Problem: {problem}", "red")
    for stream in check.streams:
        yield line("")
        yield line(f"Stream {stream.name}, from {', '.join(stream.topics)}", "bold")
        yield from (Padding(each, (0, 0, 0, 2), expand=False) for each in _stream_view(stream))
    yield line("")
    yield line("A worker can run this." if check.ok else "Put the problems right, and check again.", "bold")


def _stream_view(stream: StreamCheck) -> Iterator[RenderableType]:
    if (sample := stream.sample) and sample.messages:
        counts = {
            "accepted": sample.accepted,
            "filtered by `where`": sample.filtered,
            "skipped": sample.skipped,
            "left out by `sample_share`": sample.not_sampled,
        }
        counts["rejected"] = sum(sample.rejected.values())
        total = max(1, sum(counts.values()))
        shares = (
            f"{count:,} {name} ({count / total:.0%})"
            for name, count in counts.items()
            if count or name == "accepted"
        )
        yield line(f"Records in the newest {sample.messages:,} messages: {', '.join(shares)}.")
        if sample.examples:
            columns: dict[str, Cell] = {
                "items": lambda row: _items_text(row.items),
                "time": lambda row: row.time,
            }
            columns |= {"id": lambda row: row.id or ""} if any(row.id for row in sample.examples) else {}
            columns |= {"group": lambda row: row.group} if sample.examples[0].group is not None else {}
            yield table(Section("", "", "", [], columns), sample.examples)
        if sample.fields:
            yield line(f"Fields: {', '.join(sample.fields)}", "dim")
        yield from (line(f"{each}.", "yellow") for each in sample.advice)
    elif sample:
        yield line("There are no messages yet, so its fields are not checked.")
    if stream.plan:
        yield line(f"A worker would {stream.plan}.")
    yield from (line(f"Problem: {each}", "red") for each in stream.problems)


def _items_text(items: list[Any]) -> str:
    shown = items[:_ITEMS_SHOWN]
    text = (
        " → ".join(map(itemset_text, shown)) if shown and isinstance(shown[0], list) else itemset_text(shown)
    )
    return text + " …" * (len(items) > _ITEMS_SHOWN)


def streams_view(statuses: list[StreamStatus]) -> RenderableType:
    columns: dict[str, Cell] = {
        "stream": lambda row: row.name,
        "state": lambda row: row.state,
        "lag": lambda row: "" if row.lag is None else f"{row.lag:,}",
        "watermark": lambda row: _short(row.watermark or ""),
        "last report": _last_report_text,
        "stored": lambda row: "" if row.stored_bytes is None else f"{row.stored_bytes / 1e6:,.1f} MB",
    }
    return table(Section("", "", "", [], columns), statuses)


def _short(end: str) -> str:
    """A time to the second, with a space to wrap at. A count stays as it is."""
    return f"{end[:10]} {end[11:19]}Z" if "T" in end else end


def _last_report_text(status: StreamStatus) -> str:
    if not status.last_report:
        return "none recent" if status.watermark else ""
    return _short(window_name(status.last_report)) + " (earlier run)" * status.is_of_earlier_run
