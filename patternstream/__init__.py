"""Frequent itemsets with guarantees, and exactly sampled sequential patterns.

>>> import patternstream
>>> patternstream.mine_itemsets([["milk", "eggs"], ["milk"]] * 100, support=0.9).itemsets[0].items
['milk']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from patternstream.by_group import GroupReports
from patternstream.pipeline.errors import InputError
from patternstream.pipeline.records.input_types import Basket, Event, WholeSequence
from patternstream.pipeline.reports import Itemset, ItemsetReport, Pattern, PatternReport, Report, Rule
from patternstream.pipeline.reports.parts import ReportReader, read_reports
from patternstream.pipeline.settings import SettingsError

if TYPE_CHECKING:
    from patternstream.api import ItemsetWindow, SequenceWindow, mine_itemsets, sample_patterns
    from patternstream.counting import count_common_subsequences, count_subsequences, outlier_scores
    from patternstream.pictures.plotting import plot

__all__ = [
    "Basket",
    "Event",
    "GroupReports",
    "InputError",
    "Itemset",
    "ItemsetReport",
    "ItemsetWindow",
    "Pattern",
    "PatternReport",
    "Report",
    "ReportReader",
    "Rule",
    "SequenceWindow",
    "SettingsError",
    "WholeSequence",
    "count_common_subsequences",
    "count_subsequences",
    "mine_itemsets",
    "outlier_scores",
    "plot",
    "read_reports",
    "sample_patterns",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import the mining functions on first use: they load numba, which readers of reports do not need."""
        if name not in __all__:
            raise AttributeError(f"module 'patternstream' has no attribute {name!r}")
        modules = (
            import_module(f"patternstream.{each}") for each in ("api", "counting", "pictures.plotting")
        )
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__() -> list[str]:
        return __all__
