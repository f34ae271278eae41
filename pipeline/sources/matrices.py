"""Baskets as the rows of a matrix, sparse or dense, whose columns are the items."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.packing import ValidatedRows
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.errors import InputError
from patternstream.pipeline.jit import Ints, Longs, kernel
from patternstream.pipeline.limits import MAX_ITEMS, MAX_TEXT_BYTES
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.ragged import Ragged
from patternstream.pipeline.settings import SettingsError
from patternstream.pipeline.sources.collector import Collector


def add_matrix(matrix: Any, names: Sequence[Any] | None, collector: Collector, first: int) -> None:
    """Add each row's nonzero columns as a basket. With no `names`, the column numbers are the items."""
    settings = collector.settings
    if settings.is_sequential or settings.id_fields or settings.tested_fields:
        raise SettingsError(
            "a matrix has only baskets: for `id`, `where`, `group_by` or `label`, give records"
        )
    starts, columns = _nonzero_by_row(matrix)
    width = matrix.shape[1]
    if names is None and len(columns) < width:  # most columns are then empty
        used, inverse = np.unique(columns, return_inverse=True)
        names, columns = used.tolist(), inverse.astype(np.int32)
    codes = _codes_of(list(range(width)) if names is None else names, collector)
    if (codes != np.arange(len(codes))).any():
        starts, columns = _recode(starts, columns, codes)
    records = Records.build(Ragged(starts, columns))
    rows = ValidatedRows(records, np.ones(len(records), np.bool_), np.zeros(len(records), np.uint8), [])
    if width > MAX_ITEMS:
        rows.reject(np.diff(records.items.starts) > MAX_ITEMS, Reason.TOO_MANY_ITEMS)
    collector.add(rows, first + np.arange(len(records)))


def _codes_of(names: Sequence[Any], collector: Collector) -> Ints:
    """Each column's item code, or -1 if excluded. A name is validated as a basket of one item."""
    collector.dictionary.items.reserve(len(names) + 1, 8 * len(names) + MAX_TEXT_BYTES)
    named = collector.validate({collector.bare_field: names}, len(names))
    if named.rejected_rows:
        raise InputError(f"a column's name is no item: {Reason(int(named.faults.max())).explanation}")
    codes = np.full(len(names), -1, np.int32)
    codes[np.diff(named.records.items.starts) > 0] = named.records.items.flat
    return codes


def _nonzero_by_row(matrix: Any) -> tuple[Longs, Ints]:
    if isinstance(matrix, np.ndarray):
        rows, columns = np.nonzero(matrix)
        return np.searchsorted(rows, np.arange(len(matrix) + 1)), columns.astype(np.int32)
    sparse = matrix.tocsr()
    if not (sparse.has_canonical_format and sparse.data.all()):
        sparse = sparse.copy()
        sparse.sum_duplicates()
        sparse.eliminate_zeros()
    return sparse.indptr.astype(np.int64), np.require(sparse.indices, np.int32, ["C", "W"])


@kernel
def _recode(starts: Longs, columns: Ints, codes: Ints) -> tuple[Longs, Ints]:
    """Replace column numbers by item codes, dropping those whose code is -1."""
    new_starts, items, filled = np.zeros(len(starts), np.int64), np.empty(len(columns), np.int32), 0
    for row in range(len(starts) - 1):
        for column in columns[starts[row] : starts[row + 1]]:
            items[filled] = code = codes[np.uint32(column)]
            filled += code >= 0
        new_starts[row + 1] = filled
    return new_starts, items[:filled]
