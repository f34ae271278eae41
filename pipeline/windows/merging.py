"""Records that share an id and become one basket, or one event, under the limit on items."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from patternstream.pipeline.jit import Bools, Bytes, Ints, Longs, kernel
from patternstream.pipeline.limits import MAX_ITEMS
from patternstream.pipeline.records.columns import ARRIVAL, ROW_ORDER, STATED_TIME, WHOLE_SEQUENCE, Records
from patternstream.pipeline.records.ordering import in_order
from patternstream.pipeline.records.ragged import Ragged
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.settings import StreamSettings

_NO_GAP = 2**62


class Merged(NamedTuple):
    records: Records
    overflowing: Records  # each would have taken its basket or event past the limit


def merge(records: Records, settings: StreamSettings, gap_us: int | None, dictionary: Dictionary) -> Merged:
    """Ordered records as a window counts them. A basket takes the place of its last record."""
    if settings.is_sequential:
        return _without_overflowing_events(records, dictionary)
    if not settings.id_fields:
        return Merged(records, Records.empty())
    last_rows, counts, starts, items, rejected = _join(records, gap_us, dictionary)
    order = np.argsort(last_rows)
    columns = [column[last_rows[order]] for column in records.columns()]
    baskets = replace(Records(Ragged(starts, items).take(order), *columns), merged=counts[order])
    return Merged(baskets, records.take(np.flatnonzero(rejected)))


def rejoin(
    held: Records, entering: Records, settings: StreamSettings, dictionary: Dictionary
) -> tuple[Longs, Merged]:
    """Which of the window's baskets have an id that returns; and the entering baskets, joined with those."""
    returning, repeats = _find_returning(held.id_code, entering.id_code, dictionary.ids.scratch())
    if not (len(returning) or repeats):
        return returning, Merged(entering, Records.empty())
    rows = Records.concatenate([held.take(returning), entering])
    return returning, merge(in_order(rows) if settings.extent.timed else rows, settings, None, dictionary)


def _without_overflowing_events(records: Records, dictionary: Dictionary) -> Merged:
    """The sequence engine joins events of one time itself. Only the limit is applied here."""
    if not _has_crowded_instant(records.time, records.flags, records.items.starts):
        return Merged(records, Records.empty())
    rows = np.flatnonzero(records.flags & (STATED_TIME | WHOLE_SEQUENCE) == STATED_TIME)
    rejected = np.zeros(len(records), np.bool_)
    events = records.take(rows)
    # Each instant and `order` gets a time of its own, so that only the records of one event are joined.
    is_next = (
        (np.diff(events.time, prepend=0) != 0)
        | (np.diff(events.order, prepend=0) != 0)
        | (events.order == ARRIVAL)
    )
    rejected[rows] = _join(replace(events, time=is_next.cumsum()), 0, dictionary)[-1]
    return Merged(records.take(np.flatnonzero(~rejected)), records.take(np.flatnonzero(rejected)))


def _join(
    records: Records, gap_us: int | None, dictionary: Dictionary
) -> tuple[Longs, Ints, Longs, Ints, Bools]:
    keys, groups = records.id_code, records.group_code
    if len(dictionary.groups) > 1 and (groups != groups[:1]).any():  # an id in two groups is two baskets
        keys = np.unique(groups.astype(np.int64) << 32 | keys, return_inverse=True)[1].astype(np.int32)
    return _join_by_id(
        _link_by_id(
            keys, dictionary.ids.scratch() if keys is records.id_code else np.zeros(len(keys), np.int32)
        ),
        (records.time, records.flags, records.merged, records.items.starts, records.items.values),
        _NO_GAP if gap_us is None else gap_us,
        dictionary.items.scratch(),
    )


@kernel
def _has_crowded_instant(time: Longs, flags: Bytes, starts: Longs) -> bool:
    items = 0
    for row in range(len(time)):
        if row and time[row] != time[row - 1]:
            items = 0
        if flags[row] & (STATED_TIME | WHOLE_SEQUENCE) == STATED_TIME:
            items += starts[row + 1] - starts[row]
            if items > MAX_ITEMS:
                return True
    return False


@kernel
def _link_by_id(id_code: Ints, after_latest: Ints) -> tuple[Bools, Longs]:
    """Whether each row is its id's first, and the id's next row, or -1."""
    is_first, next_row = np.empty(len(id_code), np.bool_), np.empty(len(id_code), np.int64)
    for row, code in enumerate(id_code):
        is_first[row], next_row[row] = after_latest[code] == 0, -1
        if after_latest[code]:
            next_row[after_latest[code] - 1] = row
        after_latest[code] = row + 1
    for code in id_code:
        after_latest[code] = 0
    return is_first, next_row


@kernel
def _find_returning(held: Ints, entering: Ints, is_entering: Ints) -> tuple[Longs, int]:
    """The rows of `held` whose ids are among `entering`, and how many of those repeat an earlier one."""
    returning, found, repeats = np.empty(len(held), np.int64), 0, 0
    for code in entering:
        repeats += is_entering[code]
        is_entering[code] = 1
    for row, code in enumerate(held):
        returning[found] = row
        found += is_entering[code]
    for code in entering:
        is_entering[code] = 0
    return returning[:found], repeats


@kernel
def _join_by_id(
    links: tuple[Bools, Longs], columns: tuple[Longs, Bytes, Ints, Longs, Ints], gap: int, last_union: Ints
) -> tuple[Longs, Ints, Longs, Ints, Bools]:
    """Each union's last row, record count and items; and which rows were rejected.

    `last_union` takes the latest union that holds each item, from 1.
    """
    is_first, next_row = links
    time, flags, merged, starts, items = columns
    size = len(time)
    last_rows, counts = np.empty(size, np.int64), np.zeros(size, np.int32)
    union_starts, union_items = np.zeros(size + 1, np.int64), np.empty(starts[-1] - starts[0], np.int32)
    rejected = np.zeros(size, np.bool_)
    unions = filled = 0
    for first in range(size):
        row = first if is_first[first] else -1
        while row >= 0:
            if row == first or (time[row] - time[last_rows[unions - 1]] > gap and not flags[row] & ROW_ORDER):
                unions += 1
            before = filled
            for position in range(starts[row], starts[row + 1]):
                if last_union[items[position]] != unions:
                    last_union[items[position]] = unions
                    union_items[filled] = items[position]
                    filled += 1
            if filled - union_starts[unions - 1] > MAX_ITEMS:
                rejected[row] = True
                while filled > before:
                    filled -= 1
                    last_union[union_items[filled]] = 0
            else:
                last_rows[unions - 1] = row
                counts[unions - 1] += merged[row]
            union_starts[unions] = filled
            row = next_row[row]
    for item in union_items[:filled]:
        last_union[item] = 0
    return last_rows[:unions], counts[:unions], union_starts[: unions + 1], union_items[:filled], rejected
