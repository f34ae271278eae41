"""The oracle is Python's own calendar: records are counted by their local date."""

import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from patternstream import ItemsetWindow, SettingsError
from patternstream.pipeline.settings.extent import parse_extent
from tests.support.streams import Bench, settings_of

# With changes at 2:00, at midnight either way, of half an hour, and a zone that is no whole hours from UTC.
ZONES = ["UTC", "Europe/Paris", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]
YEAR = datetime(2024, 1, 1, tzinfo=UTC)
PERIODS = {
    "1d": lambda day: day,
    "1w": lambda day: day - timedelta(day.weekday()),
    "7d": lambda day: day - timedelta(day.weekday()),
    "1mo": lambda day: day.replace(day=1),
    "3mo": lambda day: date(day.year, day.month - (day.month - 1) % 3, 1),
}


def final_reports(moments, **settings):
    window = ItemsetWindow(guarantee="none", top=0, **settings)
    return window.add([{"items": ["x"], "ts": each.timestamp()} for each in moments]) + window.flush()


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("length", PERIODS)
def test_windows_are_local_days_weeks_and_months(zone, length):
    moments = [YEAR + timedelta(minutes=30 * n) for n in range(366 * 48)]

    def period(moment):
        return PERIODS[length](moment.astimezone(ZoneInfo(zone)).date())

    reports = final_reports(moments, window=length, slide=length, timezone=zone)
    found = [(period(datetime.fromisoformat(each.window.start)), each.window.size) for each in reports]
    assert found == sorted(Counter(map(period, moments)).items())[:-1]
    for each in reports:
        end = datetime.fromisoformat(each.window.end)
        assert period(end - timedelta(microseconds=1)) != period(end)


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize(
    ("window", "slide"), [("1d", None), ("1d", "30m"), ("1w", None), ("1mo", None), ("2d", "7h")]
)
def test_sliding_windows_hold_what_they_say_and_leave_no_gap(zone, window, slide):
    extent, rng = parse_extent(window, slide, ZoneInfo(zone)), random.Random(1)
    ends = [extent.end_after(int(YEAR.timestamp()) * 10**6)]
    while ends[-1] < ends[0] + 366 * 86_400e6:
        ends.append(extent.end_after(ends[-1]))
    starts = list(map(extent.start_of, ends))
    assert starts == sorted(starts) and all(map(int.__le__, starts[1:], ends[:-1], strict=True))
    assert list(map(extent.end_before, ends[1:])) == ends[:-1]
    for index in rng.sample(range(1, len(ends)), 300):
        assert extent.end_after(rng.randrange(ends[index - 1], ends[index])) == ends[index]


def test_a_month_slides_by_the_day_and_its_baseline_is_the_month_before():
    moments = [YEAR + timedelta(hours=n) for n in range(24 * 100)]
    reports = {each.window.end[:10]: each for each in final_reports(moments, window="1mo", baseline=1)}
    assert [reports[end].window.start[:10] for end in ("2024-03-29", "2024-03-31", "2024-04-01")] == [
        "2024-02-29", "2024-03-01", "2024-03-01"
    ]  # fmt: skip
    assert (reports["2024-03-01"].window.size, reports["2024-03-01"].baseline_size) == (29 * 24, 31 * 24)
    assert reports["2024-02-29"].baseline_size is None


def test_a_stored_week_that_ran_from_thursday_carries_over():
    hours = [{"items": ["x"], "ts": YEAR.timestamp() + 3600 * n} for n in range(24 * 30)]
    bench = Bench(settings_of(window="168h", slide="168h"))  # the windows that release 0.1.0 gave for "1w"
    bench.send(*hours[: 24 * 12])
    assert bench.finals[-1]["window"]["end"] == "2024-01-11T00:00:00Z"
    weeks = bench.settings = settings_of(window="1w", slide="1w", timezone="Europe/Paris")
    bench.stream.driver.settings = weeks  # as that release's snapshot states them
    bench.reports.clear()
    bench.restart(weeks)
    bench.send(*hours[24 * 12 :])
    assert [(each["window"]["end"], each["window"]["size"]) for each in bench.finals] == [
        (f"2024-01-{day}T23:00:00Z", 168) for day in (14, 21, 28)
    ]


@pytest.mark.parametrize(
    ("window", "slide", "words"),
    [
        ("1mo2d", None, "whole months"),
        ("1.5mo", None, "whole months"),
        ("1mo", "29d", "above"),
        ("30d", "1mo", "above"),
    ],
)
def test_months_that_do_not_fit_are_refused(window, slide, words):
    with pytest.raises(SettingsError, match=words):
        ItemsetWindow(window=window, slide=slide)
