"""The same timed events give the same final reports, however they reach the workers."""

import random
from itertools import islice

import pytest

from tests.support.traffic import final_reports_of_file, timed_records, unnamed

TIMING = {"lateness": "3s", "idle": "4s"}
STREAMS = {
    "counted": {"window": 3000, "slide": 500, "support": 0.1} | TIMING,
    "merged": {"id": "id", "gap": "2s", "window": "40s", "slide": "10s", "support": 0.3} | TIMING,
    "visits": {"kind": "sequences", "gap": "2s", "window": "40s", "slide": "10s", "draws": 50} | TIMING,
}
BAD_CLOCK = {"id": "u1", "items": ["every"], "ts": "2999-01-01"}


@pytest.fixture(scope="module")
def records():
    """With a silence of a month in the middle."""
    made = list(islice(timed_records(seed=3), 12_000))
    return made[:7000] + [record | {"ts": record["ts"] + 30 * 86_400_000} for record in made[7000:]]


@pytest.fixture(scope="module")
def expected(records, tmp_path_factory):
    folder = tmp_path_factory.mktemp("file")
    return {
        name: unnamed(final_reports_of_file(records, settings, folder)) for name, settings in STREAMS.items()
    }


def with_stragglers(records):
    rng = random.Random(1)
    arriving = sorted(records, key=lambda record: record["ts"] + rng.uniform(0, 2900))
    return [*arriving[:100], BAD_CLOCK, *arriving[100:]]


def deploy(deployment, partitions):
    deployment.create_topic(deployment.topic("events"), partitions)
    shared = {"topic": deployment.topic("events")}
    deployment.configure(**{name: settings | shared for name, settings in STREAMS.items()})


def assert_reports(deployment, expected):
    for name, reports in expected.items():
        deployment.report_where(name, lambda report, last=reports[-1]: report["id"].endswith(last["id"]))
        assert len(reports) > 10 and unnamed(deployment.finals(name)) == reports
    assert {letter["reason"].split(":")[0] for letter in deployment.dead_letters(len(STREAMS))} == {
        "future_time"
    }


def test_from_one_partition(real_broker, deployment, records, expected):
    deploy(deployment, 1)
    deployment.send("events", with_stragglers(records))
    deployment.start_worker()
    assert_reports(deployment, expected)


def test_live_from_twelve_partitions_and_three_workers_with_two_partitions_idle(
    real_broker, deployment, records, expected
):
    deploy(deployment, 12)
    for worker in [deployment.start_worker() for _ in range(3)]:
        worker.ready()
    arriving = with_stragglers(records)
    for first in range(0, len(arriving), 200):
        deployment.send("events", arriving[first : first + 200], partition=lambda index: index % 10)
    assert_reports(deployment, expected)


def test_from_a_backlog_with_one_partition_far_ahead_and_three_workers(
    real_broker, deployment, records, expected
):
    deploy(deployment, 12)
    deployment.send("events", records[9000:], partition=0)
    deployment.send("events", with_stragglers(records[:9000]), partition=lambda index: 1 + index % 11)
    for _ in range(3):
        deployment.start_worker()
    assert_reports(deployment, expected)


def test_a_burst_of_ten_slides_and_then_silence_gives_ten_final_reports(deployment):
    deployment.configure(orders={"window": 50, "slide": 5})
    deployment.start_worker().ready()
    deployment.send("orders", [{"items": ["a"]}] * 50, partition=lambda index: index % 3)
    deployment.report_of("orders", 50)
    assert [report["window"]["size"] for report in deployment.finals("orders")] == list(range(5, 55, 5))
