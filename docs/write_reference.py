"""Writes the pages that come from definitions in the code: `make docs`."""

import json
from collections.abc import Iterable
from pathlib import Path

import msgspec

from patternstream import Basket, Event, ItemsetReport, PatternReport, WholeSequence
from patternstream.agents.config import WorkerSettings
from patternstream.agents.connections import (
    ENVIRONMENT_PREFIX,
    REGISTRY_PREFIX,
    KafkaSettings,
    RegistrySettings,
)
from patternstream.pipeline.settings import ItemsetSettings, SequenceSettings, StreamSettings
from patternstream.pipeline.settings.parsing import describe
from patternstream.pipeline.settings.records import RecordSettings

DOCS = Path(__file__).parent

_INTRODUCTION = f"""# Settings

A setting has one name as a TOML key (`max_norm`), a flag (`--max-norm`) and a Python keyword. An unknown key
or an impossible value stops the start, with the remedy. `make docs` writes this page from the code.

```toml
[kafka]
brokers = "localhost:9092"

[streams.orders]
kind = "itemsets"
topic = "shop.orders"
items = "lines.sku"
support = 0.01

[streams.clicks]
kind = "sequences"
topic = "shop.clicks"
id = "user.id"
items = "page"
gap = "30m"
window = "1h"
slide = "1m"
```

With no `[streams]` there are two, `itemsets` and `sequences`, with every default. A duration is a number
and a unit: `ms`, `s`, `m`, `h`, `d`, `w` or `mo`. Each key of `[kafka]` and `[registry]` can come from the
environment, which overrides the file: `{ENVIRONMENT_PREFIX}PASSWORD`, `{REGISTRY_PREFIX}PASSWORD`.
"""


def _table(title: str, definition: type[msgspec.Struct], skipped: Iterable[str] = ()) -> str:
    rows = [
        f"| `{field.name}` | {'' if field.default in (None, ()) else f'`{json.dumps(field.default)}`'} "
        f"| {describe(field)} |\n"
        for field in msgspec.structs.fields(definition)
        if field.name not in skipped
    ]
    return f"\n## {title}\n\n| Key | Default | Meaning |\n| --- | --- | --- |\n{''.join(rows)}"


def _schema(shape: object) -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | msgspec.json.schema(shape), indent=1) + "\n"


def pages() -> dict[Path, str]:
    """The text of each generated file, by path."""
    by_kind = ("topic", "output")
    shared = [key for key in StreamSettings.__struct_fields__ if key not in by_kind]
    settings = (
        _INTRODUCTION
        + _table("Reading a record", RecordSettings)
        + _table("Every stream", StreamSettings, [*by_kind, *RecordSettings.__struct_fields__])
        + _table('Streams of `kind = "itemsets"`', ItemsetSettings, shared)
        + _table('Streams of `kind = "sequences"`', SequenceSettings, shared)
        + _table("The worker (top of the file)", WorkerSettings)
        + _table("`[kafka]`", KafkaSettings)
        + _table("`[registry]`", RegistrySettings)
    )
    shapes = {
        "basket-message": Basket | list[Basket],
        "sequence-event-message": Event | list[Event],
        "whole-sequence-message": WholeSequence | list[WholeSequence],
        "itemset-report": ItemsetReport,
        "pattern-report": PatternReport,
    }
    schemas = {DOCS / "schemas" / f"{name}.json": _schema(shape) for name, shape in shapes.items()}
    return {DOCS / "settings.md": settings} | schemas


if __name__ == "__main__":
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
