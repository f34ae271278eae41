"""Records in a dictionary of their own, which has only the texts that they use."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from patternstream.pipeline.jit import Ints, kernel
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.ragged import Ragged
from patternstream.pipeline.records.vocabulary import Dictionary, Vocabulary


def renumber(codes: Ints, vocabulary: Vocabulary) -> tuple[Ints, Ragged]:
    """The codes numbered from 0 as they first appear, and the text of each new one. -1 stays."""
    renumbered, old = _renumber(codes, vocabulary.scratch())
    return renumbered, vocabulary.texts(old)


def recoded(parts: Sequence[Records], source: Dictionary, target: Dictionary) -> list[Records]:
    """The records with their items and ids in the codes of `target`, which is cleared first."""
    records = Records.concatenate(parts)
    columns = []
    for codes, old, new in (
        (records.items.flat, source.items, target.items),
        (records.id_code, source.ids, target.ids),
    ):
        if old.code_limit:
            codes, texts = renumber(codes, old)
            new.clear()
            new.add(texts)  # a cleared vocabulary gives out its codes in order
        columns.append(codes)
    items = Ragged(records.items.starts - records.items.starts[0], columns[0])
    records = replace(records, items=items, id_code=columns[1])
    if len(parts) == 1:
        return [records]
    ends = np.cumsum(list(map(len, parts))).tolist()
    return [records[end - len(part) : end] for part, end in zip(parts, ends, strict=True)]


@kernel
def _renumber(codes: Ints, successor: Ints) -> tuple[Ints, Ints]:
    """`successor` takes each old code's new one plus 1, and is left as it came: all zeros."""
    renumbered, old = np.empty(len(codes), np.int32), np.empty(min(len(successor), len(codes)), np.int32)
    used = 0
    for index, code in enumerate(codes):
        if code >= 0 and successor[code] == 0:
            old[used] = code
            used += 1
            successor[code] = used
        renumbered[index] = successor[code] - 1
    for code in old[:used]:
        successor[code] = 0
    return renumbered, old[:used]
