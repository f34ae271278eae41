"""Input past a limit is refused, by a process whose memory is capped."""

import gzip
import json

import pytest

from tests.limits.capped import needs_linux
from tests.limits.jobs import ingest, run_command

pytestmark = needs_linux

CAP_MB = 500
GOOD = b'{"id": 1, "items": ["a"]}'


def test_the_cap_is_enforced(capped):
    with pytest.raises(MemoryError):
        capped.call(CAP_MB, bytearray, 2 * CAP_MB * 10**6)


def bomb(head, repeated, megabytes, tail=b""):
    """gzip members, which a reader joins."""
    block = gzip.compress(repeated * (10**6 // len(repeated)))
    return gzip.compress(head) + block * megabytes + gzip.compress(tail)


def line_of(**record):
    return json.dumps({"id": 1} | record).encode()


FILES = {
    "huge line": ("jsonl", lambda: line_of(items=["a"], note="x" * 30_000_000), "500 kB"),
    "endless line": ("jsonl.gz", lambda: bomb(b'{"items": ["', b"x", 5000), "500 kB"),
    "endless FIMI line": ("dat.gz", lambda: bomb(b"", b"1 ", 5000), "500 kB"),
    "huge FIMI line": ("dat.gz", lambda: bomb(b"", b"12 ", 60), "500 kB"),
    "huge array": ("jsonl.gz", lambda: bomb(b"[", b"1,", 60, b"1]"), "100,000 records or 8 MB"),
    "crowded array": ("jsonl.gz", lambda: bomb(b"[", b"1,", 7, b"1]"), "100,000 records or 8 MB"),
    "deep": ("jsonl", lambda: b'{"items": ' + b"[" * 200_000 + b"]" * 200_000 + b"}", "64 levels"),
    "many items": ("jsonl", lambda: line_of(items=list(range(10_001))), "10,000 items"),
    "long item": ("jsonl", lambda: line_of(items=["é" * 501]), "1,000 bytes"),
}


@pytest.mark.parametrize("command", ["itemsets", "sample"])
@pytest.mark.parametrize("case", FILES)
def test_a_file_past_a_limit_fails_and_names_the_line_and_the_limit(capped, tmp_path, command, case):
    extension, make, limit = FILES[case]
    (path := tmp_path / f"input.{extension}").write_bytes(make())
    status, errors = capped.call(CAP_MB, run_command, command, path)
    assert status == 1 and f"{path}:1: " in errors and limit in errors


def test_bad_lines_are_not_kept_while_a_file_is_read(capped, tmp_path):
    line = line_of(items=[], note="x" * 600_000) + b"\n"
    (path := tmp_path / "input.jsonl.gz").write_bytes(bomb(b"", line, 1000))
    status, errors = capped.call(CAP_MB, run_command, "itemsets", path)
    assert status == 1 and "1,000 bad in all" in errors


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ((b'{"items": [', b"1,", 50_000_000, b"1]}"), "too_large"),
        ((b"[", b"1,", 50_000_000, b"1]"), "long_array"),
        ((b"[", b"1,", 3_999_998, b"1]"), "long_array"),
        ((b"\0\0\0\0\x01[", b"1,", 3_999_990, b"1]"), "long_array"),
        ((b'[{"items": [', b"[],", 2_600_000, b"1]}]"), "too_large"),
        ((b"", b"[", 7_000_000, b""), "too_deep"),
    ],
)
def test_a_message_that_has_expanded_past_a_limit_is_one_rejection(capped, parts, reason):
    assert capped.call(CAP_MB, ingest, *parts)[0] == {reason: 1}


@pytest.mark.parametrize(
    ("records", "fates"), [(100_000, {"accepted": 100_000}), (100_001, {"long_array": 1})]
)
def test_an_array_holds_100000_records(capped, records, fates):
    assert capped.call(CAP_MB, ingest, b"[", GOOD + b",", records - 1, GOOD + b"]")[0] == fates


@pytest.mark.parametrize(("size", "fates"), [(8_000_000, {"accepted": 1}), (8_000_001, {"long_array": 1})])
def test_an_array_holds_8_megabytes(capped, size, fates):
    assert capped.call(CAP_MB, ingest, b"", b" ", size - len(GOOD) - 2, b"[" + GOOD + b"]")[0] == fates


def test_a_fetch_of_the_costliest_arrays_within_the_limits_is_not_held_all_at_once(capped):
    record = b'{"items": [' + b"[]," * 166_000 + b"1]}"
    assert capped.call(CAP_MB, ingest, b"[", record + b",", 15, record + b"]", 3)[0] == {"nested_item": 48}


def test_an_array_of_100000_bad_records_fits(capped):
    assert capped.call(CAP_MB, ingest, b"[", b"1,", 99_999, b"1]")[0] == {"not_a_record": 100_000}


def test_a_long_key_is_not_logged_for_each_record_of_its_array(capped):
    fates, logged = capped.call(CAP_MB, ingest, b"[", GOOD + b",", 19_999, GOOD + b"]", 1, b"k" * 5_000_000)
    assert fates == {"accepted": 20_000} and logged < 200_000


def test_a_long_key_is_not_copied_as_the_id_of_each_record_of_its_array(capped):
    parts = b"[", b'{"items": 1},', 19_999, b'{"items": 1}]'
    assert capped.call(CAP_MB, ingest, *parts, 1, b"k" * 500_000, "sequences")[0] == {"long_id": 20_000}
