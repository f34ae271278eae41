"""Prometheus counters. They move once a batch or a report, and no label holds users' text."""

from prometheus_client import Counter, Histogram, disable_created_metrics

from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.reports import ItemsetReport, Report
from patternstream.pipeline.settings import ItemsetSettings, StreamSettings

disable_created_metrics()  # type: ignore[no-untyped-call]

RECORDS = Counter("patternstream_records", "Records written to the batch log.", ["stream"])
REJECTED = Counter("patternstream_rejected_records", "Records dead-lettered.", ["stream", "reason"])
SKIPPED = Counter(
    "patternstream_skipped_records",
    "Null messages; records that fail `where`, lack an id or are not sampled; Debezium's updates, deletes.",
    ["stream", "reason"],
)
LOST = Counter(
    "patternstream_lost_messages", "Source offsets that expired unread or were skipped.", ["stream"]
)
MINED = Counter("patternstream_mined_records", "Records taken from the batch log into a window.", ["stream"])
REPORTS = Counter("patternstream_reports", "Reports that the broker has acknowledged.", ["stream", "final"])
CHANGES = Counter(
    "patternstream_itemset_changes", "Itemsets that emerged or faded in final reports.", ["stream", "change"]
)
NEW_CHANGES = Counter(
    "patternstream_new_changes", "Changes that a report marked new.", ["stream", "direction"]
)
RECOVERIES = Counter("patternstream_recoveries", "Times that mining began from stored state.", ["stream"])
REPORT_SECONDS = Histogram(
    "patternstream_report_duration_seconds",
    "Time to mine and encode a report.",
    ["stream"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 30),
)


def start_at_zero(stream: str, settings: StreamSettings) -> None:
    """Prometheus sees no increase in a series that is born above zero."""
    for metric in (RECORDS, MINED, LOST, RECOVERIES, REPORT_SECONDS):
        metric.labels(stream)
    for counter, values in (
        (REJECTED, [reason.label for reason in Reason]),
        (SKIPPED, ["null", "where", "no_id", "change", "sample"]),
        (NEW_CHANGES, ["up", "down"] if settings.baseline else []),
        (REPORTS, ["true", "false"]),
        (CHANGES, ["emerged", "faded"] if isinstance(settings, ItemsetSettings) else []),
    ):
        for value in values:
            counter.labels(stream, value)


def count_report(report: Report, seconds: float) -> None:
    REPORTS.labels(report.stream, str(report.final).lower()).inc()
    REPORT_SECONDS.labels(report.stream).observe(seconds)
    for change in getattr(report, "changes", None) or ():
        NEW_CHANGES.labels(report.stream, change.direction).inc(change.new)
    if isinstance(report, ItemsetReport):
        CHANGES.labels(report.stream, "emerged").inc(len(report.emerged))
        CHANGES.labels(report.stream, "faded").inc(len(report.faded))
