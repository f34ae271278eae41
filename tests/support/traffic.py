"""Seeded, timed records for several streams, and the reports that their file gives."""

import json
import random
import subprocess

from tests.support.deployment import COMMAND

START_MS = 1_700_000_000_000


def timed_records(seed, step_ms=10):
    """Endless records that suit both kinds of stream. No two share a time, and the habits keep changing."""
    rng, number = random.Random(seed), 0
    while True:
        items = ["every", *rng.sample("abcdef", rng.randrange(3))]
        if rng.random() < 0.3:
            items.append(f"fashion {number // 7000}")
        store = int(rng.expovariate(0.25))
        yield ({"store": f"store {store}"} if store < 9 else {}) | {
            "id": f"u{number // 40 + rng.randrange(20)}",
            "items": items,
            "ts": START_MS + number * step_ms,
        }
        number += 1


def final_reports_of_file(records, settings, folder):
    """From the command line, with no broker."""
    file = folder / "records.jsonl"
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    command = "sample" if settings.get("kind") == "sequences" else "itemsets"
    flags = [
        f"--{key.replace('_', '-')}" + ("" if each is True else f"={each}")
        for key, value in settings.items()
        for each in (value if isinstance(value, list) else [value])
        if key not in ("kind", "idle", "lateness", "shards")
    ]
    printed = subprocess.run(
        [*COMMAND, command, file, *flags, "--json"], capture_output=True, check=True
    ).stdout
    return [report for report in map(json.loads, printed.splitlines()) if report["final"]]


def unnamed(reports):
    """A file's stream is named after its kind, and its run after no deployment."""
    return [report | {"stream": "", "id": report["id"].split("/", 2)[2]} for report in reports]


def by_group(reports):
    """Groups may take turns in any order, and each one's reports come in order."""
    groups = {}
    for report in unnamed(reports):
        groups.setdefault(report.get("group"), []).append(report)
    return groups
