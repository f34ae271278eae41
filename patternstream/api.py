"""Mining and sampling in Python, with no broker."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, cast, overload

from patternstream.by_group import GroupReports
from patternstream.pipeline.decoding.reasons import Rejection
from patternstream.pipeline.errors import SettingsError
from patternstream.pipeline.reports import ItemsetReport, PatternReport, Report
from patternstream.pipeline.settings import ItemsetSettings, SequenceSettings, StreamSettings, parse_settings
from patternstream.pipeline.sources.collector import Collector
from patternstream.pipeline.sources.doubts import doubts
from patternstream.pipeline.sources.feeding import FedWindow
from patternstream.pipeline.sources.mining import merged_rows, reports_of
from patternstream.pipeline.sources.objects import collect, refuse_if_bad


@overload
def mine_itemsets(
    baskets: Any, *, group_by: str | Sequence[str], **settings: Any
) -> GroupReports[ItemsetReport]: ...
@overload
def mine_itemsets(baskets: Any, **settings: Any) -> ItemsetReport: ...
def mine_itemsets(baskets: Any, *, group_by: Any = None, **settings: Any) -> Any:
    """The frequent itemsets of all the baskets: lists of items, records as dicts, or a data frame.

    Counts are exact. A bad record raises InputError, and a bad setting SettingsError.
    With `group_by` the result is a dict of reports, by group.

    >>> report = mine_itemsets([["milk", "eggs"], ["milk"], ["tea"]], support=0.5, guarantee="none")
    >>> [(itemset.items, itemset.count) for itemset in report.itemsets]
    [(['milk'], 2)]
    """
    return _mine_all(baskets, "baskets", ItemsetSettings, settings | {"group_by": group_by or ()})


@overload
def sample_patterns(
    sequences: Any, *, group_by: str | Sequence[str], **settings: Any
) -> GroupReports[PatternReport]: ...
@overload
def sample_patterns(sequences: Any, **settings: Any) -> PatternReport: ...
def sample_patterns(sequences: Any, *, group_by: Any = None, **settings: Any) -> Any:
    """Patterns drawn from all the sequences: lists of events, records as dicts, or a data frame.

    The draws are independent and follow `measure` exactly. The same `seed` gives the same sample.

    >>> report = sample_patterns([["a", "x", "b"], ["a", "b", "a", "b"]], min_norm=2)
    >>> report.patterns[0].pattern, report.patterns[0].count
    ([['a'], ['b']], 2)
    """
    return _mine_all(sequences, "sequences", SequenceSettings, settings | {"group_by": group_by or ()})


def _mine_all(given: Any, name: str, kind: type[StreamSettings], settings: dict[str, Any]) -> Any:
    if "window" in settings or "slide" in settings or settings.get("baseline"):
        raise SettingsError("this call gives one report of everything: use ItemsetWindow or SequenceWindow")
    collector = Collector(parse_settings(kind, settings), [name], may_choose=True)
    rows = merged_rows(records := collect(given, collector), collector, moving=False)
    refuse_if_bad(collector)
    for doubt in doubts(records, rows, collector):
        warnings.warn(doubt, stacklevel=3)
    return _one_or_by_group(reports_of(rows, collector, moving=False), collector.settings)


def _one_or_by_group(reports: Iterable[Report], settings: StreamSettings) -> Any:
    if not settings.group_fields:
        return next(iter(reports))
    return GroupReports((report.group or "", report) for report in reports)


class _Window[AnyReport: Report]:
    _kind: ClassVar[type[StreamSettings]]

    def __init__(self, **settings: Any) -> None:
        self._settings = parse_settings(self._kind, settings)
        self._window = FedWindow(self._settings)

    def add(self, records: Any) -> list[AnyReport]:
        """Add records, and return the reports that they make final. If one is bad, none is added."""
        return cast(list[AnyReport], self._window.add(records))

    def flush(self) -> list[AnyReport]:
        """Stop waiting for out-of-order records, and return the reports that are then final."""
        return cast(list[AnyReport], self._window.flush())

    def report(self) -> AnyReport:
        """The window that holds the newest record, as it stands. Asking changes nothing."""
        if self._settings.group_fields:
            raise SettingsError("with group_by there is a report for each group: call reports()")
        return cast(AnyReport, self._window.reports()[0])

    def reports(self) -> GroupReports[AnyReport]:
        """The same for each live group of `group_by`."""
        return GroupReports((each.group or "", cast(AnyReport, each)) for each in self._window.reports())

    @property
    def rejected(self) -> list[Rejection]:
        """The records that the last `add` or `flush` could not count, such as those that came too late."""
        return self._window.rejected


class ItemsetWindow(_Window[ItemsetReport]):
    """A sliding window of baskets, which gives the reports that a worker would.

    >>> window = ItemsetWindow(window=2, slide=1, support=1.0, guarantee="none")
    >>> [report.itemsets[0].items for report in window.add([["tea"], ["tea", "milk"], ["milk"]])]
    [['tea'], ['tea'], ['milk']]
    """

    _kind = ItemsetSettings


class SequenceWindow(_Window[PatternReport]):
    """A sliding window of sequences or their events, which gives the reports that a worker would.

    >>> window = SequenceWindow(window="1m", min_norm=2)
    >>> window.add([{"id": 1, "items": "home", "ts": 0}, {"id": 1, "items": "cart", "ts": 1}])
    []
    >>> window.report().patterns[0].pattern
    [['home'], ['cart']]
    """

    _kind = SequenceSettings
