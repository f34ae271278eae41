"""Matches the fields that the settings name to the columns of a table."""

import re
from collections.abc import Sequence

from patternstream.pipeline.settings import SettingsError, StreamSettings
from patternstream.pipeline.sources.collector import DEFAULT_TIME, ROW_TIME

_COLUMNS_LISTED = 40
# These match a column's name after `normalize`.
_SUFFIX = r"[-.#]?(id|no|nr|num|number|key|code)?\.?"
BASKET = re.compile(
    rf"(order|transaction|trans|invoice|basket|receipt|ticket|cart|bill|session|visit){_SUFFIX}|t?id"
)
PERSON = re.compile(
    rf"(user|customer|member|client|visitor|account|patient|case|session|visit|sequence){_SUFFIX}|s?id"
)
ITEM = re.compile(
    r"(item|product|article|sku|stock|page|event|activity|action|tag)s?[-.]?(id|code|name|description|list)?|description|url"
)
TIME = re.compile(r".*(date|time|timestamp)|ts|at|day")
INDEX = re.compile(r"|unnamed:0|index|#|no\.?")


def normalize(name: str) -> str:
    return re.sub(r"[\s_]+", "", name).casefold()


def is_usual_name(name: str) -> bool:
    return any(pattern.fullmatch(normalize(name)) for pattern in (BASKET, PERSON, ITEM))


def is_key_name(name: str) -> bool:
    return any(pattern.fullmatch(normalize(name)) for pattern in (BASKET, PERSON, INDEX))


def required_columns(settings: StreamSettings) -> list[str]:
    times = () if settings.time_fields in (DEFAULT_TIME, ROW_TIME) else settings.time_fields
    return list(
        dict.fromkeys(
            [
                *settings.id_fields,
                *settings.item_fields,
                *times,
                *settings.order_fields,
                *settings.tested_fields,
            ]
        )
    )


def names_by_number(settings: StreamSettings) -> bool:
    """Whether the settings name every column by its number."""
    return all(map(str.isdecimal, required_columns(settings)))


def count_required(header: Sequence[str], settings: StreamSettings) -> int:
    """How many of the columns that the settings require are in this candidate header."""
    return len(set(map(normalize, header)) & set(map(normalize, required_columns(settings))))


def locate_columns(
    header: Sequence[str], settings: StreamSettings, source: str, with_items: bool = True
) -> dict[str, int]:
    """Each field's column index. Case, spaces and underscores matter only if two columns differ by them."""
    listing = _listing(header)
    needed, indexes = (
        [name for name in required_columns(settings) if with_items or name not in settings.item_fields],
        {},
    )
    for name in [*needed, *(DEFAULT_TIME if settings.time_fields == DEFAULT_TIME else ())]:
        similar = [index for index, column in enumerate(header) if normalize(column) == normalize(name)]
        found = [index for index in similar if header[index].strip() == name] or similar
        if len(found) > 1:
            raise SettingsError(f"{source} has {len(found)} columns named {name}: rename all but one")
        if found:
            indexes[name] = found[0]
    if missing := [name for name in needed if name not in indexes]:
        raise SettingsError(f"{source} has no column {' or '.join(missing)}: {listing}")
    has_order = settings.order or settings.time_fields == ROW_TIME or settings.time_fields[0] in indexes
    if settings.is_sequential and not has_order:
        raise SettingsError(
            f'sequences need an order: set `time` to a column of {source}, or to "row"; {listing}'
        )
    return indexes


def _listing(header: Sequence[str]) -> str:
    names = [name.strip()[:60] for name in header if name.strip()]
    return f"its columns are {', '.join(names[:_COLUMNS_LISTED])}{', …' * (len(names) > _COLUMNS_LISTED)}"
