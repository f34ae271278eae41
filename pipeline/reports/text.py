"""Items, itemsets and patterns as text, for a terminal or a metric label."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

_SEPARATORS = (",", "→", "(", ")", '"')


def escape(text: str) -> str:
    """Escape control and invisible characters, so that none can move the cursor or go unseen."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def escape_json(document: bytes) -> bytes:
    """The same JSON value, with those characters as JSON's own escapes."""
    if (text := document.decode()).isprintable():
        return document
    return text.translate({ord(c): json.dumps(c)[1:-1] for c in set(text) if not c.isprintable()}).encode()


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _quote(name: str) -> str:
    needs_quotes = not name or name != name.strip() or any(separator in name for separator in _SEPARATORS)
    return '"' + name.replace('"', '""') + '"' if needs_quotes else name


def itemset_text(items: Iterable[str]) -> str:
    """Items between commas. One that could be misread is quoted, as in CSV."""
    return ", ".join(map(_quote, items))


def pattern_text(pattern: Iterable[Sequence[str]]) -> str:
    """Events between arrows, such as `home → (search, help)`."""
    return " → ".join(
        itemset_text(event) if len(event) == 1 else f"({itemset_text(event)})" for event in pattern
    )


def name_of(row: Any) -> str:
    """The itemset, pattern, rule or id that a row of a report is about."""
    if hasattr(row, "then"):
        return f"{itemset_text(row.if_)} ⇒ {itemset_text([row.then])}"
    if hasattr(row, "pattern"):
        return pattern_text(row.pattern)
    return itemset_text(row.items if hasattr(row, "items") else [row.id])


def run_of(report_id: str) -> str:
    return report_id.split("/")[1] if "/" in report_id else ""


def window_name(report_id: str) -> str:
    """The time or the count at which a report's window ends."""
    return report_id.rpartition("/")[2].partition("+")[0]
