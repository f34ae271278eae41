"""The settings that say how to read a record."""

from functools import cached_property
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Meta, Struct

from patternstream.pipeline.errors import SettingsError, require
from patternstream.pipeline.settings.conditions import Condition, parse_condition

_UNITS_US = {"d": 86_400e6, "s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}

Item = str | int
Items = Item | tuple[Item, ...]
Names = str | tuple[str, ...]


def about(description: str) -> Meta:
    """The annotation that gives a setting its description."""
    return Meta(description=description)


def _split(names: Names) -> tuple[str, ...]:
    listed = names.split(",") if isinstance(names, str) else names
    return tuple(name.strip() for name in listed if name.strip())


def item_names(items: Items) -> tuple[str, ...]:
    return tuple(map(str, items if isinstance(items, tuple) else (items,)))


class RecordSettings(Struct, kw_only=True, frozen=True, dict=True, forbid_unknown_fields=True):
    """They shape the stored records, so a running stream cannot change them."""

    items: Annotated[
        Names, about("Field path or column of the items. Several give items like field=value.")
    ] = "items"
    item_separator: Annotated[
        Annotated[str, Meta(min_length=1)] | None,
        about('Splits a text into items, like ",". "none" keeps a table\'s cell whole.'),
    ] = None
    steps: Annotated[
        str | None,
        about("Field of a list that is a whole sequence; items and time are read in each element."),
    ] = None
    id: Annotated[Names, about("Fields whose values join records into one basket or sequence.")] = ()
    time: Annotated[Names, about("Fields of the event time, joined by a space.")] = "ts"
    order: Annotated[
        Names, about("Fields of numbers that break ties in time, or offset for the order of arrival.")
    ] = ()
    time_format: Annotated[str | None, about("strptime pattern, for dates that are not ISO 8601.")] = None
    time_unit: Annotated[
        Literal["d", "s", "ms", "us", "ns"] | None,
        about("Unit of times that are numbers; by their size if unset."),
    ] = None
    timezone: Annotated[
        str, about("Zone of days, weeks and months, and of times that state none, such as Europe/Paris.")
    ] = "UTC"
    where: Annotated[
        Names, about('Comparisons that a record must pass, such as "Quantity > 0" or "type in view, cart".')
    ] = ()
    exclude: Annotated[Items, about("Items to ignore. As a flag, repeat it for each.")] = ()
    group_by: Annotated[Names, about("Fields, each of whose values gets its own window and reports.")] = ()
    envelope: Annotated[
        Literal["debezium"] | None,
        about("debezium reads inserted and snapshotted rows, and skips other changes."),
    ] = None

    def __post_init__(self) -> None:
        require(self.item_fields, "items is empty: name the field that holds the items")
        require(self.time_fields, "time is empty: name the field that holds the time")
        _ = self.zone, self.conditions  # each raises if its setting is impossible

    @cached_property
    def item_fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_split(self.items)))

    @cached_property
    def id_fields(self) -> tuple[str, ...]:
        return _split(self.id)

    @cached_property
    def order_fields(self) -> tuple[str, ...]:
        return () if self.order_is_arrival else _split(self.order)

    @cached_property
    def order_is_arrival(self) -> bool:
        return _split(self.order) == ("offset",)

    @cached_property
    def splits_at(self) -> str | None:
        return None if self.item_separator == "none" else self.item_separator

    @cached_property
    def time_fields(self) -> tuple[str, ...]:
        return _split(self.time)

    @cached_property
    def group_fields(self) -> tuple[str, ...]:
        return _split(self.group_by)

    @cached_property
    def time_unit_us(self) -> float | None:
        return None if self.time_unit is None else _UNITS_US[self.time_unit]

    @cached_property
    def comparisons(self) -> tuple[str, ...]:
        return (self.where,) if isinstance(self.where, str) else self.where

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(parse_condition(text, self.zone) for text in self.comparisons)

    @cached_property
    def excluded(self) -> tuple[str, ...]:
        return item_names(self.exclude)

    @cached_property
    def zone(self) -> ZoneInfo:
        try:
            return ZoneInfo(self.timezone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise SettingsError(
                f'timezone = {self.timezone!r} is unknown: use a name like "Europe/Paris"'
            ) from None


FIELD_KEYS = RecordSettings.__struct_fields__
