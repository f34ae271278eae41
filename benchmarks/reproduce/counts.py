"""Tables 2 and 4 of Diop et al.: the subsequences of four small sequences."""

from itertools import accumulate
from pathlib import Path

from benchmarks.reproduce.output import write_table
from patternstream import count_subsequences

# Each sequence's events, and the paper's weights: frequency, area, norms 1 to 2, and decay.
TABLE_2 = {
    "ab c": "8, 12, 6, 3.38",
    "ab c ac": "25, 65, 11, 5.72",
    "c ac": "7, 11, 5, 2.88",
    "ab cd": "16, 32, 10, 5.06",
}
TABLE_4 = {"ab": "1, 3, 4, 4", "ab c": "1, 4, 7, 8", "ab c ac": "1, 4, 12, 21"}


def run(_: Path) -> None:
    rows = [[_shown(events), _weights(_counts(events)), printed] for events, printed in TABLE_2.items()]
    write_table("table 2", ["Sequence", "Frequency, area, norms 1 to 2, decay 0.5", "The paper"], rows)
    rows = [
        [_shown(events), ", ".join(map(str, accumulate(_counts(events, 3)))), printed]
        for events, printed in TABLE_4.items()
    ]
    write_table("table 4", ["Prefix", "Subsequences up to norm 0, 1, 2, 3", "The paper"], rows)


def _counts(events: str, max_norm: int | None = None) -> list[int]:
    return count_subsequences(list(map(list, events.split())), max_norm)


def _weights(counts: list[int]) -> str:
    area = sum(norm * count for norm, count in enumerate(counts))
    decay = sum(0.5**norm * count for norm, count in enumerate(counts))
    return f"{sum(counts)}, {area}, {sum(counts[1:3])}, {decay:.2f}"


def _shown(events: str) -> str:
    texts = [f"({' '.join(event)})" if len(event) > 1 else event for event in events.split()]
    return f"⟨{', '.join(texts)}⟩"
