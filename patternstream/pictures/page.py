"""The page as one HTML text that needs no network: with its reports inside, or asking `serve` for them."""

import base64
import hashlib
import html
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

import msgspec

from patternstream.pictures.history import ROWS, History, Key
from patternstream.pictures.plotting import can_plot
from patternstream.pictures.views import View, view_of, window_choices
from patternstream.pipeline.reports import Report

# So that a file stays small enough to send: windows of one group, and windows and table rows in all.
_WINDOWS_A_GROUP, _WINDOWS, _TABLE_ROWS = 24, 200, 5000


def _asset(name: str) -> str:
    return files("patternstream.pictures").joinpath(name).read_text("utf-8")


@cache
def _scripts() -> tuple[str, ...]:
    if not can_plot():
        return (_asset("page.js"),)
    from plotly.offline import get_plotlyjs

    return get_plotlyjs(), _asset("page.js")


def security_policy() -> str:
    """Only the page's own scripts run, and they can reach nothing but the server that sent them."""
    hashes = (base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in _scripts())
    scripts = " ".join(f"'sha256-{each}'" for each in hashes)
    rest = "style-src 'unsafe-inline'; img-src data:; connect-src 'self'"
    return f"default-src 'none'; script-src {scripts}; {rest}"


def page_html(saved: Any = None) -> str:
    return Template(_asset("page.html")).substitute(
        policy=security_policy(),
        style=_asset("page.css"),
        saved=msgspec.json.encode(saved).decode().replace("<", "\\u003c"),
        scripts="\n".join(f"<script>{each}</script>" for each in _scripts()),
    )


def saved_page(history: History) -> str:
    """Each group's newest windows, as many as fit. It opens at the newest that is final."""
    keys = sorted(history.newest(), key=lambda key: (key[0], key[1] or ""))
    windows = max(1, min(_WINDOWS_A_GROUP, _WINDOWS // max(1, len(keys))))
    rows = max(10, min(ROWS, _TABLE_ROWS // max(1, len(keys))))
    streams: dict[str, list[str | None]] = {}
    for stream, group in keys:
        streams.setdefault(stream, []).append(group)
    return page_html(
        {
            "streams": [
                {"name": name, "groups": [each for each in groups if each is not None]}
                for name, groups in streams.items()
            ],
            "groups": [_saved_group(history, key, windows, rows) for key in keys],
        }
    )


def _saved_group(history: History, key: Key, windows: int, rows: int) -> dict[str, Any]:
    entries = history.of(key)
    reports = [entry.report() for entry in entries]
    opened = next(
        (n for n in reversed(range(len(entries))) if entries[n].final and reports[n].window.size),
        len(entries) - 1,
    )
    kept = sorted(
        {opened, *range(len(entries))[len(entries) - windows + 1 :]}
        if windows < len(entries)
        else range(len(entries))
    )
    views: list[View] = [view_of(reports[: n + 1], rows=rows, trends=n >= opened) for n in kept]
    return {
        "stream": key[0],
        "group": key[1],
        "windows": window_choices([entries[n] for n in kept]),
        "opened": entries[opened].id,
        "views": views,
    }


def notebook_html(reports: Iterable[Report]) -> str:
    """In a frame of its own, so that neither the notebook's styles nor its LaTeX reach users' text."""
    history = History()
    for report in reports:
        history.add(report)
    source, style = html.escape(saved_page(history)), "width:100%;height:720px;border:0"
    return f'<iframe sandbox="allow-scripts" srcdoc="{source}" style="{style}"></iframe>'
