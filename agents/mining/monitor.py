"""What a mining agent shows of itself: metrics, health and log lines."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress

from confluent_kafka import KafkaException

from patternstream.agents.config import Config
from patternstream.agents.errors import start_afresh
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.sources import SourceTopics
from patternstream.agents.mining.stalls import StallDetector
from patternstream.agents.monitoring import gauges, metrics
from patternstream.agents.monitoring.group_totals import GroupTotals
from patternstream.agents.monitoring.health import PartHealth
from patternstream.agents.monitoring.readings import readings_of
from patternstream.agents.registry import Stream
from patternstream.pipeline.reports import Report
from patternstream.pipeline.state.stream import LoggedStream
from patternstream.pipeline.windows.groups import GroupedDriver
from patternstream.pipeline.windows.watermarks import NEVER

log = logging.getLogger(__name__)

_CHECK_SECONDS = 0.4
_SECONDS_A_GROUP = 0.001  # between two measurements of the groups' memory, each of which visits them all


class MiningMonitor:
    def __init__(
        self, config: Config, cluster: Cluster, stream: Stream, state: LoggedStream, health: PartHealth
    ) -> None:
        self._cluster, self._stream, self._state, self._health = cluster, stream, state, health
        self._stalls = StallDetector(state, config.worker.stall_seconds, self._in_transaction)
        self._counted, self._lost = state.driver.position.read, state.offsets.lost
        self._next_check = self._next_totals = 0.0
        self._totals, self._groups_moved = GroupTotals(), False

    def show_recovery(self, seconds: float) -> None:
        self._health.set_gauges({gauges.RECOVERY: seconds, gauges.GROUPS: 0})
        metrics.RECOVERIES.labels(self._stream.name).inc()

    def show_reports(self, reports: Sequence[tuple[Report, float]]) -> None:
        """Reports that the broker has acknowledged, each with the seconds that it took to make."""
        for report, seconds in reports:
            metrics.count_report(report, seconds)
            if report.group is None:
                log.info("%s: %s", report.id, report.summary())
            else:
                self._totals.add(report)
        last = reports[-1][0]
        if last.group is None:
            self._show_window(last)
        else:  # a group's name is users' text, which is never logged
            log.info("%s/%s: %d report(s) of groups", last.stream, self._state.driver.run, len(reports))
            self._groups_moved = True
        self._health.set_gauges({gauges.LAST_REPORT: time.time()})

    def _show_groups(self, driver: GroupedDriver) -> None:
        self._health.set_gauges({gauges.GROUPS: len(driver.groups)})
        if self._groups_moved and time.monotonic() >= self._next_totals:
            self._next_totals = time.monotonic() + len(driver.groups) * _SECONDS_A_GROUP
            self._health.set_gauges({gauges.WINDOW_BYTES: driver.nbytes, **self._totals.readings()})
            self._groups_moved = False

    def _show_window(self, report: Report) -> None:
        readings = readings_of(report, self._stream.settings)
        self._health.set_gauges({gauges.WINDOW_BYTES: self._state.driver.nbytes, **readings})

    def show_progress(self, log_end: int, caught_up: bool) -> None:
        state, health, name = self._state, self._health, self._stream.name
        position = state.driver.position
        if position.read > self._counted:
            metrics.MINED.labels(name).inc(position.read - self._counted)
            self._counted = position.read
            if position.newest > -NEVER:
                health.set_gauges({gauges.DELAY: time.time() - position.newest / 1e6})
        health.set_gauges(
            {gauges.LOG_LAG: max(0, log_end - state.next_offset), gauges.WAITING: state.waiting}
        )
        # A new owner's first report may be far off, so it mines the window once for the gauges alone.
        is_blank = caught_up and gauges.WINDOW_SIZE not in health.readings
        if isinstance(state.driver, GroupedDriver):
            self._show_groups(state.driver)
        elif is_blank and (report := state.driver.last_report(state.time.idle)):
            self._show_window(report)
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + _CHECK_SECONDS
            self._show_watermark()
            self._show_faults()

    def _show_watermark(self) -> None:
        now, watermark = time.time(), self._state.time
        # While a partition has no time yet, the watermark is at least as old as the records that wait.
        held_at = (
            watermark.watermark
            if watermark.watermark > -NEVER
            else self._state.driver.reorder_buffer.earliest
        )
        lag = 0 if watermark.idle or held_at is None else now - held_at / 1e6
        partition = -1 if watermark.idle else watermark.partition
        self._health.set_gauges({gauges.WATERMARK_LAG: lag, gauges.WATERMARK_PARTITION: partition})

    def _show_faults(self) -> None:
        offsets, health, name = self._state.offsets, self._health, self._stream.name
        if (lost := offsets.lost - self._lost) > 0:
            self._lost += lost
            metrics.LOST.labels(name).inc(lost)
            log.warning("%s: %d source offsets expired or were skipped before they were read", name, lost)
        gap, was_failing = offsets.gap(self._stream.settings.source_name), health.error or health.stalled_by
        health.error = gap and (
            f"the batch log lacks {gap}. Unless a retry brings it, "
            f"move the ingest group's offset back to there, or {start_afresh(name)}"
        )
        health.stalled_by = self._stalls.check(time.monotonic())
        if (cause := health.error or health.stalled_by) and not was_failing:
            log.error("mining of %s is waiting: %s", name, cause)

    def _in_transaction(self, partition: int) -> bool:
        with suppress(KafkaException):
            return bool(SourceTopics(self._cluster, self._stream.settings).open_transactions([partition]))
        return False
