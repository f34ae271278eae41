"""Reproduce both papers, and write the tables and plots of docs/papers.md and docs/explained.md."""

import argparse
from importlib import import_module
from pathlib import Path

PARTS = ("counts", "tries", "long_tail", "classification", "sample_size", "supports", "drift", "window_sizes")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make reproduce", description=__doc__)
    parser.add_argument("data", help="the folder of public data sets that docs/papers.md describes")
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; all if none is named")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no part is named {min(unknown)}: choose from {', '.join(PARTS)}")
    data = Path(given.data)
    if not all((data / folder).is_dir() for folder in ("itemsets", "sequences", "labelled")):
        parser.error(
            "set DATA to a folder that holds itemsets/, sequences/ and labelled/: see docs/papers.md"
        )
    for part in given.parts or PARTS:
        print(f"== {part}", flush=True)
        import_module(f"benchmarks.reproduce.{part}").run(data)


if __name__ == "__main__":
    main()
