"""A moving window that a Python caller feeds."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.reasons import Rejection
from patternstream.pipeline.errors import InputError
from patternstream.pipeline.limits import EARLIEST_US
from patternstream.pipeline.reports import Report
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.sources.collector import Collector
from patternstream.pipeline.sources.mining import is_untimed, require_times
from patternstream.pipeline.sources.objects import collect, refuse_if_bad
from patternstream.pipeline.windows.event_time import TimeVote
from patternstream.pipeline.windows.groups import GroupedDriver, start_driver
from patternstream.pipeline.windows.watermarks import NEVER, EventTime

SOURCE = "records"


class FedWindow:
    def __init__(self, settings: StreamSettings) -> None:
        self.rejected: list[Rejection] = []
        self._settings, self._driver = settings, start_driver(settings, settings.kind)
        self._rows = 0
        self._vote = TimeVote(settings.lateness_us)
        self._newest = self._latest = -NEVER  # without strays, and with them
        self._untimed: bool | None = None
        self._last_final: dict[str | None, Report] = {}  # by group

    def add(self, given: Any) -> list[Report]:
        collector = Collector(self._settings, [SOURCE], self._driver.dictionary)
        records = collect(given, collector, self._rows).copy()  # the caller may write to its matrix again
        refuse_if_bad(collector)
        require_times(records, self._settings)
        if len(records):
            if self._untimed not in (None, is_untimed(records)):
                raise InputError(
                    "some records have times and others have none: give a time to all, or to none"
                )
            self._untimed = is_untimed(records)
        self._rows += collector.rows
        records = replace(records, time=records.offset) if self._untimed else records
        late, gap_us = self._driver.add(records), self._settings.basket_gap_us
        times = records.time
        if self._untimed is False and collector.newest_filtered > times.max(initial=EARLIEST_US):
            times = np.append(times, collector.newest_filtered)
        self._latest = int(times.max(initial=self._latest))
        # The caller waits for this answer, so a jump counts unless the rest of this call is against it.
        self._newest = newest = max(self._newest, self._vote.add(times).newest)
        if not self._untimed:
            watermark = newest - self._settings.lateness_us
        else:  # records are in order as they come, and only the newest one's basket can still grow
            watermark = NEVER if gap_us is None else newest + gap_us
        return self._advance(EventTime(watermark, newest), late)

    def flush(self) -> list[Report]:
        self._newest = self._latest
        return self._advance(EventTime(NEVER, self._newest), [])

    def reports(self) -> list[Report]:
        """The newest window, or each live group's."""
        if isinstance(driver := self._driver, GroupedDriver):
            if rejected := driver.hand_over_all():
                self._note_rejected(rejected)
            windows = sorted(driver.groups.values(), key=lambda each: each.group or "")
            for each in windows:
                each.see(driver.position.newest)
        else:
            windows = [driver]
        return [
            self._last_final[each.group]
            if each.group in self._last_final and not each.waiting
            else each.provisional()
            for each in windows
        ]

    def _advance(self, time: EventTime, late: list[Rejection]) -> list[Report]:
        outputs = list(self._driver.advance(time))
        reports = [output for output in outputs if isinstance(output, Report)]
        for report in reports:
            self._last_final[report.group] = report
            if report.group is not None and not report.window.records:
                del self._last_final[report.group]  # the group has ended
        self._note_rejected(late + [output for output in outputs if isinstance(output, Rejection)])
        return reports

    def _note_rejected(self, rejected: list[Rejection]) -> None:
        self.rejected = rejected
        if rejected:
            reason = rejected[0].reason.explanation
            warnings.warn(f"records were not counted ({reason}): `rejected` holds them", stacklevel=5)
