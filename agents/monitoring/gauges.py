"""Prometheus gauges. Each part of a worker has its own readings, which leave with it."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Gauge(NamedTuple):
    name: str
    help: str
    label: str = ""  # besides `stream`; several have spaces between them


# A gauge with a label has a number for each of the label's values, and one with several for each tuple.
Readings = Mapping[Gauge, float | Mapping[Any, float]]

STOPPED = Gauge("stopped", "1 if this part has stopped, or waits for an operator.", "part")
STALLED = Gauge("stalled", "1 if this part has made no progress, or held back reports, for `stall`.", "part")

SOURCE_LAG = Gauge("source_lag_messages", "Unread messages in this worker's partitions.")
LOG_LAG = Gauge("log_lag_batches", "Entries of the batch log that wait to be mined.")
WAITING = Gauge("waiting_records", "Records that are in no final window yet.")
WATERMARK_LAG = Gauge("watermark_lag_seconds", "How far the watermark is behind the clock; 0 while idle.")
WATERMARK_PARTITION = Gauge("watermark_partition", "The source partition that holds it; -1 while idle.")
DELAY = Gauge("event_delay_seconds", "Age of the newest event time when records were last mined.")
LAST_REPORT = Gauge("last_report_timestamp_seconds", "When this worker last published a report.")
LAST_CHECKPOINT = Gauge("last_checkpoint_timestamp_seconds", "When this worker last wrote a checkpoint.")
RECOVERY = Gauge("recovery_duration_seconds", "How long the last recovery took.")

WINDOW_SIZE = Gauge("window_size", "Baskets or sequences in the last report's window; summed over groups.")
GROUPS = Gauge("groups", "Live groups of `group_by`.")
WINDOW_BYTES = Gauge("window_bytes", "Memory of the records in the window and waiting for it.")
TOP_SUPPORT = Gauge(
    "top_support_ratio", "Support of the first `metrics_top` rows of the last report.", "pattern"
)

FINDINGS = Gauge("findings", "Rows in this list of the last report.", "list")
CHANGES = Gauge("changes", "Changes in the last final report.", "direction")
CHANGE_SIZE = Gauge("change_support_ratio", "A top change's support less that in the baseline.", "pattern")
LIFT = Gauge("association_lift", "Lift of the first `metrics_top` associations.", "pattern")
WATCHED_SUPPORT = Gauge("watched_support_ratio", "Support of a watched itemset or pattern.", "pattern")
WATCHED_MATCHES = Gauge("watched_matches", "Baskets or sequences that hold it.", "pattern")
REACHED = Gauge("watched_reached", "Sequences that reach this step of a watched pattern.", "pattern step")
STEP_TIME = Gauge("watched_step_seconds", "Median time to this step from the one before.", "pattern step")

THRESHOLD = Gauge("threshold_ratio", "Support asked for, and at which one is listed or certain.", "threshold")
WIDTH = Gauge("threshold_width_ratio", "The certain threshold less the listed one.")
GUARANTEE = Gauge("guarantee_held", "1 if the last report keeps this guarantee.", "guarantee")
ITEMSETS = Gauge("itemsets", "Itemsets in the last report.", "status")

PATTERNS = Gauge("distinct_patterns", "Distinct patterns in the last report.")
DRAWS = Gauge("pattern_draws", "Draws in the last report, by the pattern's norm.", "norm")
HEAVIEST = Gauge("heaviest_sequence_ratio", "The heaviest sequence's share of the weight.")
LIMITED = Gauge("limited_sequences", "Sequences that passed a limit of the sampler.", "outcome")
