"""Odd and damaged messages under varied settings. What reaches the log must be what the oracle says."""

import json
import random

from patternstream.pipeline.records.columns import WHOLE_SEQUENCE
from patternstream.pipeline.records.rendering import contents_of, names_of
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.state.formats import Span, decode_entry
from patternstream.pipeline.state.writing import entries_of
from tests.fuzz import oracle
from tests.fuzz.mutation import EDGES, mutate_bytes
from tests.support.streams import NOW_SECONDS, decode_values, settings_of

CHOICES = {
    "items": ["lines.sku", "a.b.c", "é", "type"],
    "id": [["id"], ["user.id"], ["id", "type"], ["lines.sku"]],
    "time": [["at.when"], ["day", "hour"], ["id"]],
    "time_format": ["%d/%m/%Y %H:%M", "%Y%m%d%H", "%d/%m/%Y %z"],
    "timezone": ["Europe/Paris", "Pacific/Apia"],
    "where": [["type == sale"], ["qty > 0", "type != null"], ["lines.qty <= 2"], ["type > r"], ["qty == 2"]],
    "exclude": [["a"], [7, "é", ""]],
}
TEXTS = [
    "a",
    "b",
    "7",
    "007",
    "",
    " ",
    "é",
    "😀",
    "\0",
    '"\\',
    "sale",
    "2",
    "1e0",
    "null",
    "x" * 31,
    "y" * 256,
]
ODD = [None, True, False, 0.5, 7.0, -0.0, 1e308, [], {}, [[]], [None], {"sku": 1}, 10**30, -(10**30), *EDGES]
ODD += ["x" * 1000, "x" * 1001, "é" * 501, 10**999, 10**1000, "\ud800"]
TIMES = [0, -1, 1.5, 10**11, 10**11 - 1, -(10**11), 20260304, 2026030412, NOW_SECONDS + 60, NOW_SECONDS + 61]
TIMES += [1701011212345, 1701011212.123456, "1701011212345", "17010112.", "-5", "20260304", " 2026-03-04 "]
TIMES += ["2026-03-04T05:06:07.000008Z", "2026-03-29 02:30", "2011-12-30T12:00", "2026-W10-3", "05:06"]
TIMES += ["2026-03-04T05:06:07-23:59", "04/03/2026", "04/03/2026 05:06", "04/03/2026 +0100", "0200-01-01"]
TIMES += ["0001-01-01T00:00+14:00", "9999-12-31T23:59:59-12:00", "1500-06-01T01:02:03.456789", "٢٠٢٦"]
TOKENS = [
    b"[",
    b"]",
    b"{",
    b"}",
    b'"',
    b",",
    b":",
    b"\\",
    b"\\u00e9",
    b"\\ud83d",
    b"\xff",
    b"\0",
    b" ",
    b"\n",
]
TOKENS += [b"-", b"0", b"-0", b".", b"e", b"e999", b"null", b"NaN", b"9" * 20, b"9" * 5000, b"[" * 2000]
PREFIXES = [b""] * 20 + [b"\0\0\0\0\x07", b"\xef\xbb\xbf", b" \r\n"]
KEYS = [None, None, b"", b"key", b"u\xff", b"k" * 1000, b"k" * 1001, "😀".encode() * 251]
TIMESTAMPS_MS = [NOW_SECONDS * 1000] * 20 + [-1, 0, NOW_SECONDS * 1000 + 60_001, 2**63 - 1]


class MessageGenerator:
    def __init__(self, rng, settings):
        self.rng, self.settings = rng, settings
        self.oddness = rng.choice([0, 0.01, 0.1])

    def odd_or(self, make):
        rng = self.rng
        if rng.random() >= self.oddness:
            return make()
        value = rng.choice(ODD + TIMES[:5] + TEXTS[:5])
        for _ in range(rng.choice([0] * 10 + [1, 2, 62, 65])):
            value = [value]
        return value

    def text(self):
        rng = self.rng
        return self.odd_or(lambda: rng.choice([rng.choice(TEXTS), rng.getrandbits(rng.randrange(66))]))

    def event(self):
        if self.rng.random() < 0.0003:
            return [*range(self.rng.choice([10_000, 10_001])), "7"]
        size = self.rng.choice([None, 0, 1, 2, 3, 17])
        return self.text() if size is None else self.odd_or(lambda: [self.text() for _ in range(size)])

    def along(self, keys, make):
        """An object that holds a value at this path, or several through a list."""
        if not keys:
            return self.odd_or(make)
        if self.rng.random() < 0.1:
            return [self.along(keys, make) for _ in range(self.rng.randrange(4))]
        return self.odd_or(lambda: {keys[0]: self.along(keys[1:], make)})

    def record(self):
        rng, settings = self.rng, self.settings
        makers = {"other": self.event, "sequence": lambda: [self.event() for _ in range(rng.randrange(4))]}
        for condition in settings.get("where", []):
            makers[condition.split()[0]] = lambda: rng.choice(["sale", "sale", 2, 2, "2", 2.0, self.event()])
        makers |= dict.fromkeys(settings.get("time", ["ts"]), lambda: rng.choice(TIMES))
        if "hour" in makers:
            makers["day"] = lambda: rng.choice(["2026-03-29", "04/03/2026", 20260304])
            makers["hour"] = lambda: rng.choice(["02:30", "+0100", 12, 12.5, ""])
        makers |= dict.fromkeys(settings.get("id", ["id"]), self.text)
        makers[settings.get("items", "items")] = self.event
        record = {}
        for path, make in rng.sample(list(makers.items()), len(makers)):
            if rng.random() < 0.9:
                first, *rest = [path] if rng.random() < 0.1 else path.split(".")
                record[first] = self.along(rest, make)
        return self.odd_or(lambda: record)

    def message(self):
        rng = self.rng
        value = self.record() if rng.random() < 0.8 else [self.record() for _ in range(rng.choice([0, 2, 9]))]
        text = json.dumps(value, ensure_ascii=rng.random() < 0.5).encode(errors="surrogatepass")
        message = rng.choice(PREFIXES) + text
        return mutate_bytes(message, rng, TOKENS) if rng.random() < 0.25 else message


def read_back(decoded, dictionary, keys):
    """Each record's outcome by offset and array index, after a round trip through the log's format."""
    found = {(rejection.offset, rejection.array_index): oracle.REJECTED for rejection in decoded.rejections}
    for _, entry in entries_of(decoded, [Span(0, (0, 0), (len(keys), 0))], keys, dictionary, "", [len(keys)]):
        records = decode_entry(entry).batch.read(texts := Dictionary.empty())
        id_codes = names_of(records.id_code, texts.ids)
        for row, content in enumerate(contents_of(records, texts)):
            origin = int(records.offset[row]), int(records.array_index[row])
            assert origin not in found
            sets = list(map(set, content)) if records.flags[row] & WHOLE_SEQUENCE else set(content)
            found[origin] = oracle.Accepted(sets, id_codes[row], int(records.time[row]))
    return found


def agree(found, expected):
    if not (isinstance(found, oracle.Accepted) and isinstance(expected, oracle.Accepted)):
        return found == expected
    # A time passes through a double, which holds each microsecond for 136 years either side of 1970.
    slack = 32 if abs(expected.time) > 2**32 * 10**6 else 0 if expected.time % 1 == 0 else 1
    return found[:2] == expected[:2] and abs(found.time - expected.time) <= slack


def run_case(seed):
    rng = random.Random(seed)
    settings = {key: rng.choice(values) for key, values in CHOICES.items() if rng.random() < 0.3}
    settings["kind"] = rng.choice(["itemsets", "sequences"])
    generator = MessageGenerator(rng, settings)
    messages = [generator.message() for _ in range(rng.choice([0, 1, 2, 15, 16, 40]))]
    keys, timestamps = rng.choices(KEYS, k=len(messages)), rng.choices(TIMESTAMPS_MS, k=len(messages))
    decoded, dictionary = decode_values(messages, settings_of(**settings), keys, stamps_ms=timestamps)
    found = read_back(decoded, dictionary, keys)

    now_us, filtered, any_parser_dependent = NOW_SECONDS * 10**6, 0, False
    tally = [f"rejected: {rejection.reason.label}" for rejection in decoded.rejections]
    tally += ["accepted"] * len(decoded.records) + ["filtered"] * decoded.filtered
    for offset, (message, key, timestamp) in enumerate(zip(messages, keys, timestamps, strict=True)):
        expected = oracle.outcomes(
            message, key, now_us if timestamp < 0 else timestamp * 1000, now_us, settings
        )
        is_parser_dependent = oracle.is_parser_dependent(message)
        any_parser_dependent |= is_parser_dependent
        filtered += expected.count(oracle.FILTERED)
        got = [found.pop((offset, index), oracle.FILTERED) for index in range(len(expected))]
        if is_parser_dependent and got == [oracle.REJECTED] + [oracle.FILTERED] * (len(got) - 1):
            continue  # the whole message was rejected
        for one, wanted in zip(got, expected, strict=True):
            is_excused = is_parser_dependent and one == oracle.REJECTED
            assert is_excused or agree(one, wanted), f"{settings}, {message!r:.600}: {one}, not {wanted}"[
                :1500
            ]
    assert not found, f"no such records: {settings}, {[messages[offset] for offset, _ in found]!r:.1000}"
    assert any_parser_dependent or decoded.filtered + decoded.without_id == filtered
    return tally
