"""The reports of one window of each group."""

from typing import Any

from patternstream.pipeline.reports import Report, columns_to_frame


class GroupReports[AnyReport: Report](dict[str, AnyReport]):
    """A report for each value of `group_by`, in the order of their names.

    >>> from patternstream import mine_itemsets
    >>> orders = [{"items": ["tea"], "country": "UK"}, {"items": ["wine"], "country": "France"}]
    >>> reports = mine_itemsets(orders, group_by="country", guarantee="none")
    >>> [(name, report.itemsets[0].items) for name, report in reports.items()]
    [('France', ['wine']), ('UK', ['tea'])]
    """

    def to_frame(self, library: str = "pandas", list: str | None = None) -> Any:
        """One list of every report, as `Report.to_frame` gives it, with a first column `group`."""
        columns: dict[str, Any] = {"group": []}
        for group, report in self.items():
            for name, values in (own := report.to_columns(list)).items():
                columns.setdefault(name, []).extend(values)
            columns["group"] += [group] * len(next(iter(own.values())))
        return columns_to_frame(columns, library)

    def _repr_html_(self) -> str:
        from patternstream.pictures.page import notebook_html

        return notebook_html(self.values())
