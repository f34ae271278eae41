"""pandas and polars frames, through narwhals, so that neither is required."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from patternstream.pipeline.decoding.fields import by_value
from patternstream.pipeline.decoding.packing import SEQUENCE_FIELD, field_paths
from patternstream.pipeline.decoding.paths import follow_path
from patternstream.pipeline.errors import InputError
from patternstream.pipeline.settings.conditions import as_text
from patternstream.pipeline.sources.collector import Collector
from patternstream.pipeline.sources.headers import locate_columns, normalize, required_columns
from patternstream.pipeline.sources.layouts import Layout, choose_layout
from patternstream.pipeline.sources.matrices import add_matrix
from patternstream.pipeline.sources.series import column_of, values_of
from patternstream.pipeline.sources.spellings import TestedColumn
from patternstream.pipeline.sources.tables import ROWS_SAMPLED, add_lines, add_rows

_CELLS_SAMPLED = 100_000


def add_frame(
    native: Any, collector: Collector, first: int, source: str = "the frame", asked: str | None = None
) -> None:
    """Add a frame in any of the layouts that a table may have."""
    if hasattr(native, "set_axis"):
        native = _with_plain_columns(native, collector)
    if hasattr(native, "sparse") and len(native.columns):  # pandas has this only if every column is sparse
        add_matrix((native.fillna(0) > 0).sparse.to_coo(), list(native.columns), collector, first)
        return
    given, settings = nw.from_native(native), collector.settings
    frame = given.collect() if isinstance(given, nw.LazyFrame) else given
    header, lines = frame.columns, first + np.arange(len(frame))
    if not len(frame):
        return
    if _is_nested(frame, collector):
        columns: dict[str, Sequence[Any]] = {
            name: values_of(frame[name])
            for name in header
            if any(path.split(".")[0] == name or path == name for path in field_paths(settings))
        }
        fields = partial(follow_path, lambda name: columns.get(name, [None] * len(frame)))
        collector.add(
            collector.validate({path: fields(path) for path in field_paths(settings)}, len(frame)), lines
        )
        return
    if not (
        settings.is_sequential
        or settings.items != "items"
        or "items" in header
        or settings.id
        or settings.tested_fields
    ) and _is_boolean(frame):
        layout = Layout("one-hot", settings, item_columns=tuple(range(len(header))))
    elif _has_lists(frame, settings.item_fields[0]):
        layout = Layout("rows", settings)
    else:
        sample = frame.head(min(ROWS_SAMPLED, 2 + _CELLS_SAMPLED // len(header)))
        layout = choose_layout(
            [header, *_as_texts(sample)], settings, asked or "frame", collector.may_choose, source
        )
    collector.take(layout.settings, layout.words, source)
    if layout.kind == "lines":
        add_lines(_as_texts(frame), lines, layout, collector)
    elif layout.kind == "one-hot":
        _add_one_hot(frame, layout, collector, first, source)
    else:
        names = [str(number + 1) for number in range(len(header))] if layout.is_by_number else header
        columns = {
            name: column_of(frame[header[index]], settings.timezone)
            for name, index in locate_columns(names, layout.settings, source).items()
        }
        tested = {each.field: columns[each.field] for each in settings.conditions}
        read = {
            key: by_value(TestedColumn(key, settings, partial(_texts_in, values), "").read, values)
            for key, values in tested.items()
        }
        collector.add_table(columns, lines, read)


def _with_plain_columns(native: Any, collector: Collector) -> Any:
    """A pandas frame with text for its columns' names, and with an index that holds fields as columns."""
    names = [str(name[-1] if isinstance(name, tuple) else name) for name in native.columns]
    if len(set(names)) < len(names):
        raise InputError(f"the frame has several columns named {Counter(names).most_common(1)[0][0]}")
    if names != list(native.columns):
        native = native.set_axis(names, axis=1)
    levels = [name for name in native.index.names if isinstance(name, str) and name not in names]
    required = set(map(normalize, required_columns(collector.settings)))
    if levels and (
        not native.index.is_unique or native.index.nlevels > 1 or normalize(levels[0]) in required
    ):
        return native.reset_index(levels)
    return native


def _is_nested(frame: Any, collector: Collector) -> bool:
    """Whether its rows are like messages, with whole sequences or with fields inside fields."""
    settings, names = collector.settings, set(map(normalize, frame.columns))
    if settings.is_sequential and (
        settings.steps
        or (SEQUENCE_FIELD in frame.columns and normalize(settings.item_fields[0]) not in names)
    ):
        return True
    return any(
        normalize(path) not in names and path.split(".")[0] in frame.columns for path in field_paths(settings)
    )


def _has_lists(frame: Any, name: str) -> bool:
    return name in frame.columns and any(
        isinstance(cell, list | tuple | set | frozenset) for cell in values_of(frame[name].head(ROWS_SAMPLED))
    )


def _is_boolean(frame: Any) -> bool:
    dtypes = frame.schema.dtypes()
    if all(dtype == nw.Boolean for dtype in dtypes):
        return True
    return all(dtype == nw.Boolean or dtype.is_numeric() for dtype in dtypes) and bool(
        np.isin(_as_matrix(frame), (0, 1)).all()
    )


def _as_matrix(frame: Any) -> Any:
    if (
        all(dtype == nw.Boolean for dtype in frame.schema.dtypes())
        and (matrix := frame.to_numpy()).dtype == np.bool_
    ):
        return matrix
    return np.nan_to_num(frame.select(nw.all().cast(nw.Float32).fill_null(0)).to_numpy().astype(np.float32))


def _add_one_hot(frame: Any, layout: Layout, collector: Collector, first: int, source: str) -> None:
    header = frame.columns
    indexes = locate_columns(header, layout.settings, source, with_items=False) if layout.words else {}
    items = frame.select([header[index] for index in layout.item_columns])
    if not indexes and all(dtype == nw.Boolean or dtype.is_numeric() for dtype in items.schema.dtypes()):
        add_matrix(_as_matrix(items) > 0, items.columns, collector, first)
        return
    block = [header, *_as_texts(frame)], first - 1 + np.arange(len(frame) + 1)
    for _ in add_rows(lambda: iter([block]), source, collector, "one-hot"):
        pass


def _texts_in(values: Sequence[Any]) -> set[str]:
    return {value for value in values if isinstance(value, str)}


def _as_texts(frame: Any) -> list[list[str]]:
    columns = (
        ["" if value is None else as_text(value).strip() for value in values_of(series)]
        for series in frame.iter_columns()
    )
    return list(map(list, zip(*columns, strict=True)))
