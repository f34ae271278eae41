"""Tables go between a pair of marks in a docs page, and plots into docs/figures."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

DOCS = Path(__file__).parents[2] / "docs"


def write_table(
    name: str, header: Sequence[str], rows: Iterable[Sequence[Any]], page: str = "papers"
) -> None:
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(table, flush=True)
    path, opening, closing = DOCS / f"{page}.md", f"<!-- {name} -->\n", f"<!-- /{name} -->"
    block = f"{opening}\n{table}\n{closing}"
    text, found = re.subn(f"(?s){opening}.*?{closing}", lambda _: block, path.read_text("utf-8"))
    if not found:
        raise LookupError(f"{path} has no place marked for the table {name}")
    path.write_text(text, "utf-8")


def panels(rows: int, columns: int, **sharing: Any) -> tuple[Figure, Any]:
    figure = Figure((10, 0.7 + 2.4 * rows), dpi=80, layout="constrained")
    return figure, figure.subplots(rows, columns, **sharing)


def write_plot(name: str, figure: Figure) -> None:
    path = DOCS / "figures" / f"paper-{name}.png"
    figure.savefig(path)
    Image.open(path).quantize().save(path, optimize=True)  # a palette makes the file far smaller
