"""A frame's column as the values that the record rules read."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from patternstream.pipeline.decoding.fields import DictionaryColumn, TypedColumn
from patternstream.pipeline.decoding.times import UNREADABLE
from patternstream.pipeline.limits import EARLIEST_US, LATEST_US
from patternstream.pipeline.sources.tables import ROWS_SAMPLED


def column_of(series: Any, timezone: str) -> Sequence[Any]:
    """The frame's own library finds the distinct values, so that only those become Python objects."""
    dtype, native = series.dtype, series.to_native()
    if not (
        dtype.is_numeric() or dtype.is_temporal() or dtype in (nw.String, nw.Categorical, nw.Enum, nw.Boolean)
    ):
        return values_of(series)
    if (
        dtype.is_integer()
        and dtype != nw.Int128  # which numpy lacks
        and not series.null_count()
        and ((numbers := series.to_numpy())[1:] >= numbers[:-1]).all()
    ):
        is_first = np.append(True, numbers[1:] != numbers[:-1])  # sorted, as ids often are
        return DictionaryColumn(numbers[is_first].tolist(), is_first.cumsum() - 1)
    if series.implementation.is_polars():
        distinct = series.unique()
        indices = native.replace_strict(distinct.to_native(), np.arange(len(distinct)), return_dtype=int)
        return DictionaryColumn(_with_times(distinct, timezone), indices.to_numpy())
    if not series.implementation.is_pandas():
        return values_of(series)
    try:
        indices, found = native.factorize()
    except TypeError:  # an object column whose first cells are text, and some later ones lists
        return values_of(series)
    values = _with_times(nw.from_native(found.to_series().reset_index(drop=True), series_only=True), timezone)
    if indices.min() < 0:  # pandas' index for a missing value
        values, indices = [*values, None], indices % (len(values) + 1)
    return DictionaryColumn(values, indices)


def _with_times(series: Any, timezone: str) -> list[Any]:
    """`values_of`. Instants come with their times, so that their texts need not be parsed."""
    values = TypedColumn(values_of(series))
    if (
        series.dtype == nw.Datetime
        and (series.dtype.time_zone or timezone == "UTC")
        and not series.null_count()
    ):
        times = _in_utc(series).astype("datetime64[us]").astype(np.int64).astype(np.float64)
        values.times = np.where((times >= EARLIEST_US) & (times <= LATEST_US), times, UNREADABLE)
    return values


def _in_utc(series: Any) -> Any:
    """As numpy's datetimes. Those with no zone stay as they are."""
    return (
        series.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if series.dtype.time_zone else series
    ).to_numpy()


def values_of(series: Any) -> list[Any]:
    """A column as plain Python values, with None for null, NaN, NaT and the empty string."""
    missing = series.is_null().to_numpy()
    values: list[Any]
    if series.dtype == nw.Datetime:
        aware, moments = series.dtype.time_zone is not None, _in_utc(series)
        unit: Any = "us" if (moments == moments.astype("datetime64[us]"))[~missing].all() else "ns"
        values = np.datetime_as_string(moments, unit, "UTC" if aware else "naive").tolist()
    elif series.dtype.is_float():
        # pandas turns a column of integers into floats as soon as one is missing.
        numbers = series.to_numpy()
        if series.dtype == nw.Float32:  # through its shortest text, or 0.1 would become 0.10000000149
            distinct, rows = np.unique(numbers.astype(np.float32), return_inverse=True)
            numbers = distinct.astype(str).astype(np.float64)[rows]
        numbers = numbers.astype(np.float64)
        missing = np.isnan(numbers)
        present = numbers[~missing]
        integral = (present == present.round()).all() and (abs(present) <= 2**53).all()
        values = (np.where(missing, 0, numbers).astype(np.int64) if integral else numbers).tolist()
    elif series.dtype == nw.Binary:  # as some writers of Parquet store text
        values = [value and value.decode(errors="backslashreplace") for value in series.to_list()]
    else:
        series = series.str.strip_chars() if series.dtype == nw.String else series
        values = series.to_list()
        if series.dtype == nw.String:  # as in a CSV file, an empty cell is missing
            missing = missing | (series.fill_null("") == "").to_numpy()
        elif series.dtype in (nw.Categorical, nw.Enum):
            values = [(value.strip() or None) if isinstance(value, str) else value for value in values]
        elif any(isinstance(value, np.ndarray) for value in values[:ROWS_SAMPLED]):
            values = [value.tolist() if isinstance(value, np.ndarray) else value for value in values]
    for row in np.flatnonzero(missing).tolist():
        values[row] = None
    return values
