"""Dead letters for records that decoded well and that a window then rejected."""

from typing import Any

import msgspec

from patternstream.pipeline.decoding.packing import SEQUENCE_FIELD
from patternstream.pipeline.decoding.reasons import Reason, Rejection
from patternstream.pipeline.decoding.times import iso_time
from patternstream.pipeline.records.columns import ROW_ORDER, WHOLE_SEQUENCE, Records
from patternstream.pipeline.records.rendering import contents_of, names_of
from patternstream.pipeline.records.vocabulary import Dictionary


def rejections_of(records: Records, reason: Reason, dictionary: Dictionary) -> list[Rejection]:
    """Each holds the record as decoded, with its id as the key."""
    if not len(records):
        return []
    rejections = []
    ids = names_of(records.id_code, dictionary.ids)
    groups = names_of(records.group_code, dictionary.groups)
    for row, content in enumerate(contents_of(records, dictionary)):
        name, flags = ids[row], records.flags[row]
        value: dict[str, Any] = {} if name is None else {"id": name}
        value[SEQUENCE_FIELD if flags & WHOLE_SEQUENCE else "items"] = content
        if groups[row] is not None:
            value["group"] = groups[row]
        if not flags & ROW_ORDER:
            value["ts"] = iso_time(int(records.time[row]))
        origin = int(records.partition[row]), int(records.offset[row]), int(records.array_index[row])
        key = None if name is None else name.encode()
        rejections.append(Rejection(reason, *origin, msgspec.json.encode(value), key))
    return rejections
