"""What each list of a report shows in a table, and the order in which a reader wants them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from patternstream.pipeline.reports import Itemset, ItemsetReport, PatternReport, Report
from patternstream.pipeline.reports.findings import Difference, WatchedPattern
from patternstream.pipeline.reports.text import itemset_text, name_of

_CERTAINTY = {True: "certain", False: "possible", None: ""}

Cell = Callable[[Any], str]


class Section(NamedTuple):
    name: str  # of the list
    title: str
    claim: str  # what the rows mean, with their risk
    rows: Sequence[Any]
    columns: dict[str, Cell]
    if_empty: str = ""  # what it means that there are no rows; with nothing to say, the section is not shown


def percent(share: float) -> str:
    return f"{share:.2%}" if share >= 0.001 else f"{share * 100:.2g}%"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, size = next(
        (each for each in (("d", 86_400), ("h", 3600), ("min", 60)) if seconds >= 2 * each[1]), ("s", 1)
    )
    return f"{seconds / size:.3g} {unit}"


_COUNTED: dict[str, Cell] = {
    "count": lambda row: f"{row.count:,}",
    "support": lambda row: percent(row.support),
}


def sections(report: Report) -> list[Section]:
    assert isinstance(report, ItemsetReport | PatternReport)
    own = _of_itemsets(report) if isinstance(report, ItemsetReport) else _of_patterns(report)
    return [each for each in (*_differences(report), *own) if each.rows or each.if_empty]


def warnings(report: Report) -> list[str]:
    """What the report lacks, and why."""
    found: list[str | None] = []
    if isinstance(report, ItemsetReport):
        found = [
            report.guarantee.reason,
            *["The rules are cut short: raise min_confidence."] * report.rules_truncated,
        ]
    elif isinstance(report, PatternReport):
        cut, left_out = report.cut_sequences, report.left_out_sequences
        limits = f"{cut:,} sequences were cut, and {left_out:,} left out of the draw."
        found = [limits if cut or left_out else None, report.reason]
    return [text for text in found if text]


def movement(row: Difference) -> str:
    if not (row.ratio and row.count):
        return "up from 0" if row.count else "down to 0"
    return f"up {row.ratio:.1f}×" if row.direction == "up" else f"down {1 - row.ratio:.0%}"


def _differences(report: ItemsetReport | PatternReport) -> list[Section]:
    noun, things = ("itemset", "baskets") if isinstance(report, ItemsetReport) else ("pattern", "sequences")
    risk, found = f"{(report.risk or 0) * 100:g}%", []

    def columns(here: str, there: str) -> dict[str, Cell]:
        shares: dict[str, Cell] = {here: _COUNTED["support"], there: lambda row: percent(row.other_support)}
        return {noun: name_of, "count": _COUNTED["count"], **shares}

    if report.changes is not None:
        claim = f"Against {report.baseline_size:,} earlier {things}. Risk of a false alarm: {risk} a window."
        moved: dict[str, Cell] = {"change": movement, "new": lambda row: "new" * row.new}
        cells = columns("now", "before") | moved
        found.append(
            Section(
                "changes",
                "What changed",
                claim,
                report.changes,
                cells,
                "Nothing in this window, beyond chance.",
            )
        )
    if report.contrasts is not None:
        positive = report.positive_size or 0
        others = report.window.size - positive
        claim = f"{positive:,} positive {things} against {others:,}. Risk of a false row: {risk}."
        has_both = positive and others
        if_empty = (
            "Nothing, beyond chance."
            if has_both
            else "This group has only one class here."
            if report.group is not None
            else "There is only one class: check `label` and `positive`."
        )
        cells = columns("positive", "others") | {"difference": movement}
        found.append(
            Section("contrasts", "What sets the class apart", claim, report.contrasts, cells, if_empty)
        )
    return found


def _guarantee_text(report: ItemsetReport) -> str:
    thresholds, guarantee = report.thresholds, report.guarantee
    text = f"Listed from count {thresholds.listed:,}"
    text += "." if thresholds.certain is None else f", certain from {thresholds.certain:,}."
    claims = ["every certain itemset is truly frequent"] if guarantee.precision else []
    claims += ["none is missed"] if guarantee.recall else []
    if claims:
        text += f" With {(1 - report.risk) * 100:g}% confidence, {' and '.join(claims)}."
    return text


def _true_support(row: Itemset) -> str:
    if row.high is None:
        return ""
    return f"up to {percent(row.high)}" if row.low is None else f"{percent(row.low)} to {percent(row.high)}"


def _of_itemsets(report: ItemsetReport) -> list[Section]:
    counted: dict[str, Cell] = {"itemset": name_of, **_COUNTED}
    lift: dict[str, Cell] = {"lift": lambda row: f"{row.lift:.2f}"}
    certainty: dict[str, Cell] = (
        {"frequent": lambda row: _CERTAINTY[row.certain]} if report.guarantee.precision else {}
    )
    limits: dict[str, Cell] = {"true support": _true_support} if report.guarantee.precision else {}
    rule: dict[str, Cell] = {
        "rule": name_of,
        "count": _COUNTED["count"],
        "support": lambda row: "" if row.support is None else percent(row.support),
        "confidence": lambda row: percent(row.confidence),
    }
    claim = f"Lift: how many times more often than by chance. Risk of a false row: {report.risk * 100:g}%."
    nothing = (
        f"Nothing in {report.support * 100:g}% of baskets or more, beyond chance: try a lower `support`."
    )
    return [
        Section("watched", "Watched", "", report.watched, counted),
        Section("associations", "What goes together", claim, report.associations, counted | lift, nothing),
        Section("rules", "Rules", "", report.rules, rule | lift | certainty),
        Section(
            "itemsets",
            "Most frequent",
            _guarantee_text(report),
            report.itemsets,
            counted | limits | certainty,
        ),
    ]


def _funnel(row: WatchedPattern) -> str:
    """Each step's count, with its share of the step before."""
    lines = [f"{row.reached[0]:,}"]
    for step, count in enumerate(row.reached[1:]):
        share = f" ({count / row.reached[step]:.0%})" if row.reached[step] else ""
        lines.append(f"{count:,}{share}")
    return " → ".join(lines)


def _of_patterns(report: PatternReport) -> list[Section]:
    counted: dict[str, Cell] = {"pattern": name_of, **_COUNTED}
    funnel: dict[str, Cell] = {"pattern": name_of, "support": _COUNTED["support"], "reached": _funnel}
    if any(row.median_seconds for row in report.watched):
        funnel["median times"] = lambda row: ", ".join(filter(None, map(duration, row.median_seconds or ())))
    sample: dict[str, Cell] = {"draws": lambda row: f"{row.draws:,}"}
    if any(row.examples for row in report.patterns):
        sample["examples"] = lambda row: itemset_text(row.examples)
    outlier: dict[str, Cell] = {"outlier": lambda row: row.id, "score": lambda row: f"{row.score:.3f}"}
    confidence: dict[str, Cell] = {
        "confidence": lambda row: "" if row.confidence is None else percent(row.confidence)
    }
    claim = (
        "Exact counts. Confidence: the share that go on to the last step, of those that reach the one before."
    )
    return [
        Section("watched", "Watched", "", report.watched, funnel),
        Section("top", "Most frequent", claim, report.top, counted | confidence),
        Section(
            "patterns",
            "A random sample",
            "Commoner patterns are likelier to be drawn.",
            report.patterns,
            counted | sample,
        ),
        Section("outliers", "Outliers", "", report.outliers, outlier),
    ]
