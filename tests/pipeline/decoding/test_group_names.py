import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from patternstream import mine_itemsets, plot
from patternstream.agents.clients.newest import similar_group

NOON = "2024-06-01 12:00:00"


def sizes(data):
    reports = mine_itemsets(data, group_by="g", guarantee="none")
    return {name: report.window.size for name, report in reports.items()}


def records(values):
    return [{"items": ["tea"], "g": value} for value in values]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("7", [7, 7.0, "7", "7.0", Decimal("7.00"), np.float32(7), np.int8(7)]),
        ("7", ["7", "7.0"]),
        ("", [None, "", float("nan"), np.float32("nan"), pd.NA, pd.NaT]),
        (NOON, [pd.Timestamp(NOON), "2024-06-01T12:00:00.000000", "2024-06-01T12:00:00.000000000"]),
        (f"{NOON}.25Z", [datetime(2024, 6, 1, 12, 0, 0, 250_000, UTC), "2024-06-01T12:00:00.250Z"]),
        ("2024-06", [pd.Period("2024-06")]),
        ("(0, 5]", [pd.Interval(0, 5)]),
        ("1:00:00", [timedelta(hours=1)]),
        ("00000000-0000-0000-0000-000000000001", [uuid.UUID(int=1)]),
    ],
)
def test_the_spellings_of_one_value_are_one_group(name, values):
    assert sizes(records(values)) == {name: len(values)}


def test_codes_and_versions_keep_their_text():
    assert sorted(sizes(records(["007", "7", "1.1", "1.10"]))) == ["007", "1.1", "1.10", "7"]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pl.Series(["a ", "a", " a"], dtype=pl.Categorical), {"a": 3}),
        (pd.Series(["a ", "a", " a"], dtype="category"), {"a": 3}),
        (pl.Series([1, 1, 2], dtype=pl.Int128), {"1": 2, "2": 1}),
        (pd.cut(pd.Series([1, 2, 9]), [0, 5, 10]), {"(0, 5]": 2, "(5, 10]": 1}),
        (pd.Series(pd.to_datetime([NOON] * 3)), {NOON: 3}),
    ],
)
def test_a_columns_type_does_not_change_its_groups(column, expected):
    library = pl if isinstance(column, pl.Series) else pd
    assert sizes(library.DataFrame({"items": [["tea"]] * 3, "g": column})) == expected


def test_plot_asks_for_one_group():
    with pytest.raises(ValueError, match="one group at a time"):
        plot(mine_itemsets(records("ab"), group_by="g", guarantee="none"))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"group_by": "h"}, "No record has h: check `group_by`"),
        ({"group_by": ["g", "h"]}, "No record has h: check `group_by`"),
        ({"group_by": ["h", "g", "i"]}, "No record has h or i: check `group_by`"),
        ({"group_by": "g", "sample_share": 1e-9}, "no group to report on"),
        ({"group_by": "g", "label": "g", "positive": "A"}, "No record has 'A' as its g"),
    ],
)
def test_a_setting_that_finds_nothing_is_named(settings, words):
    with pytest.warns(UserWarning) as caught:
        mine_itemsets(records(["a", 'b, ""', "", "c\nd"]), guarantee="none", **settings)
    assert any(words in str(each.message) for each in caught)


def test_tail_suggests_only_a_name_that_differs_in_case_or_spaces():
    keys = [b"s/France, ok", b"s/france,ok", b"s/Spain, ok", b"s", None]
    assert [similar_group(key, "france,ok") for key in keys] == ["France, ok", None, None, None, None]
