"""Prometheus metrics. They move once a batch or a report, and no label holds users' text."""

from contextlib import suppress

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from pipeline.reports import Report

disable_created_metrics()  # type: ignore[no-untyped-call]

RECORDS = Counter("patternstream_records", "Records written to the batch log.", ["stream"])
REJECTED = Counter("patternstream_rejected_records", "Records dead-lettered.", ["stream", "reason"])
SKIPPED = Counter(
    "patternstream_skipped_records", "Null messages, and records that fail `where`.", ["stream", "reason"]
)
MINED = Counter("patternstream_mined_records", "Records taken from the batch log into a window.", ["stream"])
REPORTS = Counter("patternstream_reports", "Reports published.", ["stream", "final"])
REPORT_SECONDS = Histogram(
    "patternstream_report_duration_seconds",
    "Time to mine and encode a report.",
    ["stream"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 30),
)
SOURCE_LAG = Gauge(
    "patternstream_source_lag_messages", "Unread messages in this worker's partitions.", ["stream"]
)

WINDOW_SIZE = Gauge(
    "patternstream_window_size", "Baskets or sequences in the last report's window.", ["stream"]
)
LAST_REPORT = Gauge(
    "patternstream_last_report_timestamp_seconds", "When the last report was made.", ["stream"]
)
RECOVERY = Gauge("patternstream_recovery_duration_seconds", "How long the last recovery took.", ["stream"])


def note_report(report: Report, seconds: float) -> None:
    REPORTS.labels(report.stream, str(report.final).lower()).inc()
    REPORT_SECONDS.labels(report.stream).observe(seconds)
    WINDOW_SIZE.labels(report.stream).set(report.window.size)
    LAST_REPORT.labels(report.stream).set_to_current_time()


def forget_mining(stream: str) -> None:
    """Only the worker that mines a stream may speak of its window."""
    for gauge in (WINDOW_SIZE, LAST_REPORT, RECOVERY):
        with suppress(KeyError):
            gauge.remove(stream)
