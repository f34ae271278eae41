"""All of a file's or a list's records as one window."""

import numpy as np

from pipeline.decoding.reasons import Reason, Rejection
from pipeline.engine import Heading
from pipeline.records.columns import Records
from pipeline.records.ordering import in_order
from pipeline.records.vocabulary import Dictionary
from pipeline.reports import Report
from pipeline.settings import StreamSettings
from pipeline.windows.cuts import time_span
from pipeline.windows.merging import merge
from pipeline.windows.refusals import refuse
from pipeline.windows.runs import first_run_name, start_engine


def merge_all(
    records: Records, settings: StreamSettings, gap_us: int | None, dictionary: Dictionary
) -> tuple[Records, list[Rejection]]:
    rows, overflowing = merge(in_order(records), settings, gap_us, dictionary)
    return rows, refuse(overflowing, Reason.TOO_MANY_ITEMS, dictionary)


def report_whole(rows: Records, settings: StreamSettings, stream: str, dictionary: Dictionary) -> Report:
    """`rows` come from `merge_all`."""
    if (sample_every := getattr(settings, "sample_every", 1)) > 1:
        rows = rows.take(np.arange(0, len(rows), sample_every))
    name = f"{stream}/{first_run_name(settings)}/{len(rows)}"
    heading = Heading(name, stream, True, *time_span(rows), int(rows.merged.sum()), len(rows))
    return start_engine(settings, dictionary).report(rows, None, heading)
