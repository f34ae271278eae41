"""Writes the Grafana dashboard: python -m deploy.grafana.write_dashboard"""

from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard, DatasourceVariable, QueryVariable, Row
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import VariableRefresh

from deploy.grafana.panels import SOURCE, chart, number, ranking

PATH = Path(__file__).with_name("dashboards") / "patternstream.json"
STREAM = "{{stream}}"


def _series(name: str) -> str:
    return f'patternstream_{name}{{stream=~"$stream"}}'


def _gauge(name: str, by: str = "stream") -> str:
    """Two workers may both speak of a stream while it moves."""
    return f"max by ({by}) ({_series(name)})"


def _total(name: str, by: str = "stream") -> str:
    """Over a stream's shards."""
    return f"sum by ({by}) ({_gauge(name, f'{by}, shard')})"


def _rate(name: str, by: str = "stream") -> str:
    return f"sum by ({by}) (rate({_series(name)}[$__rate_interval]))"


def _age(name: str) -> str:
    """A stream's new owner has no such time at first, so this looks back to the old one's."""
    return f"time() - max by (stream) (max_over_time({_series(name)}[1d]))"


def _keeping_up(board: Dashboard) -> None:
    board.with_row(Row("Is it keeping up?"))
    for panel in (
        number("Workers", "Workers that answer.", "none",
            {"workers": 'sum(up{job="patternstream"}) or vector(0)'}, {None: "red", 1: "green"}),
        number("Stopped or stalled", "Parts of any stream. /healthz gives the causes.", "none",
            {"parts": "sum(patternstream_stopped + patternstream_stalled)"}, {None: "green", 1: "red"}),
        number("Since the last report", "A quiet stream makes none.", "s",
            {STREAM: _age("last_report_timestamp_seconds")}, {None: "text"}),
        number("Since the last checkpoint", "One follows reports within seconds.", "s",
            {STREAM: _age("last_checkpoint_timestamp_seconds")}, {None: "text"}),
        chart("Records a second", "Mining should follow ingest.", "short",
            {f"{STREAM} in": _rate("records_total"), f"{STREAM} mined": _rate("mined_records_total")}),
        chart("Source lag", "Unread messages. If it grows, add workers.", "short",
            {STREAM: f"sum by (stream) ({_series('source_lag_messages')})"}),
        chart("Mining lag", "Batches that wait. If it grows, lengthen slide.", "short",
            {STREAM: _gauge("log_lag_batches")}),
        chart("Event-time delay", "Age of the newest event when it was mined.", "s",
            {STREAM: _gauge("event_delay_seconds")}),
        chart("Watermark lag", "How far it is behind the clock. No window ends after it.", "s",
            {STREAM: _gauge("watermark_lag_seconds")}),
        chart("Partition holding the watermark", "The slowest source partition; -1 while idle.", "none",
            {STREAM: _gauge("watermark_partition")}),
        chart("Waiting records", "In no final window yet. Each report should lower it.", "short",
            {STREAM: _total("waiting_records")}),
        chart("Time to a report", "The mean, and the last recovery's time.", "s",
            {STREAM: f"{_rate('report_duration_seconds_sum')} / {_rate('report_duration_seconds_count')}",
             f"{STREAM} recovery": _gauge("recovery_duration_seconds")}),
        chart("Memory", "Each worker, and each window's records.", "bytes",
            {"{{instance}}": 'process_resident_memory_bytes{job="patternstream"}',
             f"{STREAM} window": _total("window_bytes")}),
    ):  # fmt: skip
        board.with_panel(panel)


def _trust(board: Dashboard) -> None:
    board.with_row(Row("Can the results be trusted?"))
    for panel in (
        number("Guarantees held", "If one is not, the report's guarantee.reason gives the remedy.",
            "bool_yes_no", {STREAM + " {{guarantee}}": _gauge("guarantee_held", "stream, guarantee")},
            {None: "red", 1: "green"}),
        number("Width of doubt", "Between the two thresholds. A larger window narrows it.", "percentunit",
            {STREAM: _gauge("threshold_width_ratio")}, {None: "text"}),
        number("Heaviest sequence", "Its share of the draws. See equal_weights.", "percentunit",
            {STREAM: _gauge("heaviest_sequence_ratio")}, {None: "green", 0.2: "orange"}),
        number("Sequences past a limit", "They were cut, or left out of the draw.", "none",
            {STREAM + " {{outcome}}": _gauge("limited_sequences", "stream, outcome")},
            {None: "green", 1: "orange"}),
        chart("Thresholds", "Between listed and certain, an itemset is only possible.", "percentunit",
            {STREAM + " {{threshold}}": _gauge("threshold_ratio", "stream, threshold")}),
        chart("Window size", "Baskets or sequences, and live groups.", "short",
            {STREAM: _total("window_size"), f"{STREAM} groups": _total("groups")}),
        chart("Rejected records a second", "Late ones too. They are in the dead-letter topic.", "short",
            {STREAM: _rate("rejected_records_total"),
             STREAM + " {{reason}}": _rate("rejected_records_total", "stream, reason") + " > 0"}),
    ):  # fmt: skip
        board.with_panel(panel)


def _findings(board: Dashboard) -> None:
    named, steps = STREAM + ": {{pattern}}", "stream, pattern, step"
    panel: Any
    board.with_row(Row("What changed?"))
    for panel in (
        chart("New changes, a minute", "Each is counted once. It needs the setting baseline.", "short",
            {STREAM + " {{direction}}": "60 * " + _rate("new_changes_total", "stream, direction")}),
        chart("Size of the changes", "Support less the baseline's. It needs metrics_top.", "percentunit",
            {named: _gauge("change_support_ratio", "stream, pattern")}),
        chart("Emerged and faded, a minute", "Itemsets that became certain, or ceased to be possible.",
            "short", {STREAM + " {{change}}": "60 * " + _rate("itemset_changes_total", "stream, change")}),
    ):  # fmt: skip
        board.with_panel(panel)
    top = _gauge("top_support_ratio", "stream, pattern")
    board.with_row(Row("What goes together?"))
    for panel in (
        ranking("Associations", "Lift: how many times more often than by chance.",
            {named: f"sort_desc({_gauge('association_lift', 'stream, pattern')})"}, "none"),
        ranking("Leading patterns", "Share of the window's sequences.",
            {named: f"sort_desc({top} and on (stream) patternstream_distinct_patterns)"}),
        chart("Support of the leading rows", "A line ends when its row leaves the top.", "percentunit",
            {named: top}, span=16),
        chart("Findings", "Rows in the last report.", "short",
            {STREAM + " {{list}}": _gauge("findings", "stream, list"),
             STREAM + " changes {{direction}}": _gauge("changes", "stream, direction")}),
        chart("Itemsets", "In the last report.", "short",
            {STREAM + " {{status}}": _gauge("itemsets", "stream, status")}),
        chart("Distinct patterns", "In the last report.", "short", {STREAM: _gauge("distinct_patterns")}),
        chart("Draws by norm", "A pattern's norm is its number of items.", "short",
            {STREAM + " norm {{norm}}": _gauge("pattern_draws", "stream, norm")}),
    ):  # fmt: skip
        board.with_panel(panel)
    matches = _total("watched_matches", "stream, pattern")
    board.with_row(Row("Watched"))
    for panel in (
        ranking("Funnels", "Sequences that reach each step.",
            {named + " step {{step}}": _total("watched_reached", steps)}, "short", "watch"),
        chart("Watched support", "Exact in every report.", "percentunit",
            {named: f"{matches} / on (stream) group_left {_total('window_size')}"}, span=6),
        chart("Step times", "The median time to each step from the one before.", "s",
            {named + " step {{step}}": _gauge("watched_step_seconds", steps)}, span=6),
    ):  # fmt: skip
        board.with_panel(panel)


def dashboard_json() -> str:
    streams = QueryVariable("stream").label("Stream").datasource(SOURCE)
    streams.query("label_values(patternstream_records_total, stream)").multi(True).include_all(True)
    board = Dashboard("patternstream").uid("patternstream").refresh("5s").time("now-5m", "now")
    board.with_variable(DatasourceVariable("source").label("Source").type("prometheus"))
    board.with_variable(streams.all_value(".+").refresh(VariableRefresh.ON_TIME_RANGE_CHANGED))
    for add_section in (_keeping_up, _trust, _findings):
        add_section(board)
    built = board.build()
    for place, panel in enumerate(built.panels or [], 1):
        panel.id_val = place
    return JSONEncoder(sort_keys=True, indent=1).encode(built) + "\n"


if __name__ == "__main__":
    PATH.write_text(dashboard_json())
