"""A run: one engine with one set of settings, and the name that report ids give it."""

import hashlib
from functools import lru_cache
from typing import Any

import msgspec

from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.settings.records import FIELD_KEYS
from patternstream.pipeline.settings.streams import WORKER_KEYS


def digest(*values: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()[:6]


def decoding_settings(settings: StreamSettings) -> dict[str, Any]:
    """Those that shape the stored records, in one spelling. A running stream cannot change them."""
    spelt = {
        "topic": list(settings.topics) if len(settings.topics) > 1 else settings.topics[0],
        "items": list(settings.item_fields) if len(settings.item_fields) > 1 else settings.item_fields[0],
        "id": list(settings.id_fields),
        "time": list(settings.time_fields),
        "order": ["offset"] if settings.order_is_arrival else list(settings.order_fields) or None,
        "where": sorted(f"{c.field} {c.compare.__name__} {c.text}" for c in settings.conditions),
        "group_by": list(settings.group_fields) or None,
        "exclude": sorted(set(settings.excluded)),
    }
    label = settings.is_positive and [settings.is_positive.field, settings.is_positive.text]
    others = {"label": label, "sample_share": None if settings.sample_share == 1 else settings.sample_share}
    return {key: spelt.get(key, getattr(settings, key)) for key in ("topic", *FIELD_KEYS)} | others


def report_id(stream: str, run: str, group: str | None, window: str) -> str:
    """Only the group may hold a slash."""
    return f"{stream}/{run}/{window}" if group is None else f"{stream}/{run}/{group}/{window}"


@lru_cache(maxsize=64)
def first_run_name(settings: StreamSettings) -> str:
    """The same for a file and for a topic that hold the same records and are read alike."""
    keys = set(settings.__struct_fields__) - {
        *FIELD_KEYS,
        *WORKER_KEYS,
        "window",
        "slide",
        "gap",
        "label",
        "positive",
    }
    mining = {key: getattr(settings, key) for key in sorted(keys)}
    fields = decoding_settings(settings) | {"topic": None}
    return digest(settings.kind, list(map(str, settings.extent)), settings.gap_us, mining, fields)
