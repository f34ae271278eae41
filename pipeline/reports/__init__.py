"""The report types. They import nothing heavy, and their docstrings are the text of docs/schemas."""

import importlib
from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from typing import Any, Self, get_args, get_origin

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from patternstream.pipeline.reports.findings import (
    Association,
    ItemsetChange,
    ItemsetContrast,
    PatternChange,
    PatternContrast,
    TopPattern,
    WatchedItemset,
    WatchedPattern,
)
from patternstream.pipeline.reports.text import plural

SCHEMA = 1

# Engines may keep a long list as columns, and build its rows only when they are read.
_encoder = msgspec.json.Encoder(enc_hook=list)


def columns_to_frame(columns: dict[str, Any], library: str) -> Any:
    if library not in ("pandas", "polars"):
        raise ValueError(f'library is {library!r}: choose "pandas" or "polars"')
    return importlib.import_module(library).DataFrame(columns)


class Window(Struct, frozen=True):
    """`size` counts baskets or sequences. The times are null if the records have none."""

    start: str | None
    end: str | None
    size: int
    records: int


class Report(Struct, kw_only=True):
    """One window's result. `final` is false while the window can still change."""

    schema: int = SCHEMA
    id: str
    stream: str
    group: str | None = None
    final: bool
    part: int = 1
    parts: int = 1
    window: Window
    timezone: str = "UTC"  # the stream's, for showing the window's times, which are in UTC
    sample_share: float = 1.0  # of the stream's ids or records; all counts are of that sample
    baseline_size: int | None = None  # the baskets or sequences behind `changes`' other counts
    positive_size: int | None = None  # those of the window that are in the positive class

    @property
    def key(self) -> str:
        """Of its Kafka messages."""
        return self.stream if self.group is None else f"{self.stream}/{self.group}"

    @property
    def title(self) -> str:
        return self.stream if self.group is None else f"{self.stream}, {self.group or 'no value'}"

    def to_json(self) -> bytes:
        return _encoder.encode(self)

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(self.to_json(), type=dict[str, Any])

    @classmethod
    @cache
    def lists(cls) -> dict[str, Any]:
        """The name of each of its lists, with the type of that list's rows."""
        hints = {each.name: (each.type, *get_args(each.type)) for each in msgspec.structs.fields(cls)}
        return {
            name: get_args(each)[0] for name in hints for each in hints[name] if get_origin(each) is Sequence
        }

    def to_frame(self, library: str = "pandas", list: str | None = None) -> Any:
        """One of its lists as a frame of "pandas" or "polars". By default the itemsets or the patterns."""
        return columns_to_frame(self.to_columns(list), library)

    def to_columns(self, name: str | None = None) -> dict[str, Any]:
        """The same list as a dict of columns."""
        shapes = {name: shape for name, shape in self.lists().items() if get_origin(shape) is None}
        name = name or ("itemsets" if "itemsets" in shapes else "patterns")
        if name not in shapes:
            raise ValueError(f"list is {name!r}: choose {', '.join(shapes)}")
        rows, fields = [*(getattr(self, name) or ())], msgspec.structs.fields(shapes[name])
        return {each.encode_name: [*map(attrgetter(each.name), rows)] for each in fields}

    def plot(self) -> dict[str, Any]:
        """Its Plotly figures, by name. They need the extra `plot`."""
        from patternstream.pictures.plotting import plot

        return plot(self)

    def _repr_html_(self) -> str:
        from patternstream.pictures.page import notebook_html

        return notebook_html([self])

    def summary(self) -> str:
        """One line that is safe to log: it has counts, and no items or ids."""
        raise NotImplementedError

    def cut_short(self, reason: str) -> Self:
        """A copy which says that rows are missing, and why."""
        raise NotImplementedError


class Itemset(Struct, gc=False):
    """The true support lies between `low` and `high`, where they are given."""

    items: list[str]
    count: int
    support: float
    certain: bool | None
    low: float | None
    high: float | None


class Rule(Struct, gc=False):
    """Of the baskets that hold all of `if`, the share `confidence` also hold `then`."""

    if_: list[str] = field(name="if")
    then: str
    count: int
    confidence: float
    lift: float
    support: float | None = None  # of `if` and `then` together; null only in reports of release 0.1.0
    certain: bool | None = None  # that together they are truly frequent


class Thresholds(Struct, frozen=True):
    """The least counts at which an itemset is listed, and is certain."""

    listed: int
    certain: int | None


class Guarantee(Struct, frozen=True):
    """What the report promises. `reason` says what would mend a promise that could not be made."""

    precision: bool
    recall: bool
    reason: str | None


class ItemsetReport(Report, kw_only=True):
    """The frequent itemsets of one window."""

    support: float
    risk: float
    bound: str
    truncated: bool
    thresholds: Thresholds
    guarantee: Guarantee
    changes: Sequence[ItemsetChange] | None = None
    contrasts: Sequence[ItemsetContrast] | None = None
    watched: Sequence[WatchedItemset] = []
    associations: Sequence[Association] = []
    itemsets: Sequence[Itemset]
    rules: Sequence[Rule]
    rules_truncated: bool = False
    emerged: Sequence[list[str]]
    faded: Sequence[list[str]]

    def rules_frame(self, library: str = "pandas") -> Any:
        """The association rules as a frame of "pandas" or "polars", one a row."""
        return self.to_frame(library, "rules")

    def summary(self) -> str:
        found = f"{plural(len(self.itemsets), 'itemset')} in {plural(self.window.size, 'basket')}"
        moved = f", {len(self.emerged):,} emerged, {len(self.faded):,} faded"
        return found + moved * bool(self.emerged or self.faded)

    def cut_short(self, reason: str) -> Self:
        reasons = "; ".join(filter(None, [self.guarantee.reason, reason]))
        return replace(self, truncated=True, guarantee=replace(self.guarantee, recall=False, reason=reasons))


class Pattern(Struct, gc=False):
    """Drawn `draws` times, and contained in exactly `count` of the window's sequences."""

    pattern: list[list[str]]
    norm: int
    draws: int
    count: int
    support: float
    examples: list[str]
    positive_count: int | None = None  # how many of those are positive, in a discriminative sample


class Outlier(Struct, gc=False):
    """`score` is the share of the draws that its sequence does not contain."""

    id: str
    score: float


class PatternReport(Report, kw_only=True):
    """The most frequent sequential patterns of one window, and a sample of them all."""

    draws: int
    tries: int
    reason: str | None = None  # why draws or rows are missing
    log_total_weight: float | None
    heaviest_share: float
    cut_sequences: int
    left_out_sequences: int
    support: float | None = None
    risk: float | None = None
    changes: Sequence[PatternChange] | None = None
    contrasts: Sequence[PatternContrast] | None = None
    watched: Sequence[WatchedPattern] = []
    top: Sequence[TopPattern] = []
    patterns: Sequence[Pattern]
    outliers: Sequence[Outlier]

    def summary(self) -> str:
        sequences = plural(self.window.size, "sequence")
        if not self.draws and self.top:
            return f"the top {plural(len(self.top), 'pattern')} of {sequences}"
        return f"{plural(len(self.patterns), 'pattern')} in {plural(self.draws, 'draw')} from {sequences}"

    def cut_short(self, reason: str) -> Self:
        return replace(self, reason="; ".join(filter(None, [self.reason, reason])))
