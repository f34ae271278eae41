import random
import sys

import numpy as np
import pytest

from patternstream.pipeline.records import sweeping
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.ragged import Ragged
from patternstream.pipeline.state import snapshots
from patternstream.pipeline.state.formats import encode
from patternstream.pipeline.windows.window_buffer import WindowBuffer
from tests.support.streams import NOW_SECONDS, Bench, settings_of

WINDOWS = [{"window": 40, "slide": 10}, {"window": "40s", "slide": "10s", "baseline": 1}]


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("more", [{}, {"id": "id"}, {"id": "id", "group_by": "store"}])
def test_a_captured_snapshot_is_not_changed_by_what_the_stream_does_next(window, more, monkeypatch):
    monkeypatch.setattr(sweeping, "_SPARE_TEXTS", 1)
    bench, rng, captured = Bench(settings_of(lateness="0s", **window, **more)), random.Random(1), []
    for first in range(0, 1500, 25):
        bench.send(
            *(
                {"id": n - rng.randrange(30), "store": n % 2, "items": [f"new {n}"]}
                | {"ts": NOW_SECONDS - 2000 + n - rng.choice([0, 0, 30])}
                for n in range(first, first + 25)
            )
        )
        if rng.random() < 0.3:
            bench.go_idle()
        if rng.random() < 0.4:
            build = snapshots.capture(bench.stream)
            captured.append((build, encode(build())))
    assert len(captured) > 5 and all(encode(build()) == then for build, then in captured)


def test_lent_rows_are_whole_at_every_line_of_a_later_append():
    """A snapshot's thread may read them at any of those moments."""
    columns = (np.zeros(10, column.dtype) for column in Records.empty().columns())
    rows = Records(Ragged(np.arange(0, 21, 2), np.zeros(20, np.int32)), *columns)
    buffer, seen = WindowBuffer(), set()
    buffer.append(rows)
    lent = buffer.lend()

    def look(*_):
        seen.add(tuple(lent.items.starts))
        return look

    sys.settrace(look)
    try:
        buffer.append(rows)
    finally:
        sys.settrace(None)
    assert seen == {tuple(range(0, 21, 2))}
