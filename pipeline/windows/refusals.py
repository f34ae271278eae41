"""Dead letters for records that decoded well and that a window then refused."""

from typing import Any

import msgspec

from pipeline.decoding.packing import SEQUENCE_FIELD
from pipeline.decoding.reasons import Reason, Rejection
from pipeline.decoding.times import iso_time
from pipeline.records.columns import ROW_ORDER, WHOLE_SEQUENCE, Records
from pipeline.records.rendering import contents_of, names_of
from pipeline.records.vocabulary import Dictionary


def refuse(records: Records, reason: Reason, dictionary: Dictionary) -> list[Rejection]:
    """Each holds the record as decoded, with its id as the key."""
    if not len(records):
        return []
    rejections = []
    ids = names_of(records.owner, dictionary.ids)
    for row, content in enumerate(contents_of(records, dictionary)):
        owner, flags = ids[row], records.flags[row]
        value: dict[str, Any] = {} if owner is None else {"id": owner}
        value[SEQUENCE_FIELD if flags & WHOLE_SEQUENCE else "items"] = content
        if not flags & ROW_ORDER:
            value["ts"] = iso_time(int(records.time[row]))
        origin = int(records.partition[row]), int(records.offset[row]), int(records.place[row])
        key = None if owner is None else owner.encode()
        rejections.append(Rejection(reason, *origin, msgspec.json.encode(value), key))
    return rejections
