"""Each fault that stops a stream names a remedy, and that remedy gives a running stream."""

import json
import re
from contextlib import closing

import pytest
from confluent_kafka import Producer

from tests.support.deployment import Deployment, counts, eventually, with_python_code

PLAIN = {"guarantee": "none", "window": 1000, "slide": 1000}
BASKET = {"items": ["a"]}
RESET = "run `patternstream streams reset"
# By stream, in the order of their partitions of the log: the part that fails, and its words.
FAULTS = {
    "hole": ("mining of", f"hole in the batch log.*{RESET}"),
    "foreign": ("mining of", f"not written by patternstream.*{RESET}"),
    "newer-log": ("mining of", "format version 99.*upgrade this worker"),
    "newer-checkpoint": ("mining of", "format version 99.*upgrade this worker"),
    "recreated": ("ingest of", f"was recreated.*{RESET}"),
    "truncated": ("ingest of", f"was truncated.*{RESET}"),
    "changed": ("stream", rf"exclude was \[\].*restore them, or {RESET}"),
    "restored": ("stream", "restore them"),
    "expired": ("ingest of", f"Retention has cut it.*streams skip expired 0 5.*{RESET}"),
    "unreadable": ("ingest of", "cannot be read.*streams skip unreadable 0 6"),
}
# One metadata answer in four lacks the topic, and the first ones give it no id.
ODD_METADATA = """
import itertools
from patternstream.agents.kafka.cluster import Cluster
describe, calls = Cluster.describe, itertools.count()
def odd(self, topic):
    info, call = describe(self, topic), next(calls) if topic.endswith(".orders") else -1
    return None if call in (4, 8) else info._replace(id="") if info and 0 <= call < 3 else info
Cluster.describe = odd
"""


def send_unreadable_batch(site, stream):
    """300 messages that zstd packs into one small batch, which expands past what librdkafka takes."""
    options = {"compression.type": "zstd", "linger.ms": 5000, "message.max.bytes": 10**9, "batch.size": 10**9}
    producer = Producer({"bootstrap.servers": site.broker.address} | options)
    producer.list_topics(site.topic(stream))
    for _ in range(300):
        producer.produce(
            site.topic(stream), json.dumps({"items": ["lost"], "pad": " " * 400_000}), partition=0
        )
    assert producer.flush(60) == 0


@pytest.fixture(scope="module")
def damaged(real_broker, tmp_path_factory):
    """Each stream has read five baskets, and has then met its fault."""
    with closing(Deployment(real_broker, tmp_path_factory.mktemp("remedies"))) as site:
        streams = dict.fromkeys([*FAULTS, "sound"], PLAIN) | {"misspelt": PLAIN | {"items": "itmes"}}
        site.configure(**streams)
        worker = site.start_worker().ready()
        for name in streams:
            site.send(name, [BASKET] * 5)
        for name in [*FAULTS, "sound"]:
            site.report_of(name, 5)
        site.dead_letters(5)
        worker.stop()

        log, checkpoints = f"{site.name}-log", f"{site.name}-checkpoints"
        site.delete_records(log, site.end_of(log))
        site.produce(log, [b"hello"], partition=1)
        site.produce(log, [b"PS\x63 from the future"], partition=2)
        site.produce(checkpoints, [b"PS\x63 from the future"], partition=3)
        site.delete_topic(site.topic("recreated"))
        site.create_topic(site.topic("recreated"))
        site.send("recreated", [BASKET] * 9)  # past the old offset, so that only the topic's id tells
        site.commit("truncated", 50)
        site.send("expired", [BASKET] * 7)
        site.delete_records(site.topic("expired"), 8)
        site.send("unreadable", [BASKET])
        send_unreadable_batch(site, "unreadable")
        site.send("unreadable", [BASKET] * 2)
        changed = PLAIN | {"exclude": ["b"]}
        site.configure(**streams | {"changed": changed, "restored": changed, "misspelt": PLAIN})
        site.start_worker()
        yield site


@pytest.mark.parametrize("stream", FAULTS)
def test_the_cause_and_the_remedy_are_in_the_health_check_and_the_log(damaged, stream):
    worker, (part, words) = damaged.workers[-1], FAULTS[stream]
    assert re.search(words, worker.complaint(f"{part} {stream}"))
    assert re.search(words, worker.log) and "Traceback" not in worker.log
    assert worker.get("/livez")[0] == 200


def test_the_other_streams_go_on(damaged):
    damaged.send("sound", [BASKET] * 3)
    assert counts(damaged.report_of("sound", 8)) == {("a",): 8}


def test_a_stream_that_never_accepted_a_record_takes_corrected_settings_from_its_start(damaged):
    assert counts(damaged.report_of("misspelt", 5)) == {("a",): 5}


@pytest.mark.parametrize(("stream", "lost", "read"), [("expired", 3, 9), ("unreadable", 300, 8)])
def test_the_command_in_the_message_passes_just_what_cannot_be_read(damaged, stream, lost, read):
    worker = damaged.workers[-1]
    command = re.search("`patternstream (.*?)`", worker.complaint(f"ingest of {stream}"))[1].split()
    assert damaged.run(*command).returncode == 0
    assert counts(damaged.report_of(stream, read)) == {("a",): read}
    assert eventually(lambda: worker.metric("patternstream_lost_messages_total", stream=stream), "it") == lost
    assert f" {stream}:" not in worker.get("/healthz")[1]


def test_that_command_refuses_to_pass_good_records(damaged):
    done = damaged.run("streams", "skip", "sound", 0, 2)
    assert done.returncode == 1 and "neither expired nor unreadable" in done.stderr


def test_the_reset_in_each_message_gives_a_running_stream_with_no_restart(damaged):
    worker, records = damaged.workers[-1], {"recreated": 9}
    names = [name for name, (_, words) in FAULTS.items() if RESET in words and name != "expired"]
    runs = {report["id"].split("/")[1] for name in names for report in damaged.reports(name)}
    commands = [
        re.search("`patternstream (streams reset .*?)`", worker.complaint(f"{FAULTS[name][0]} {name}"))[1]
        for name in names
    ]
    for command in commands:
        assert damaged.run(*command.split(), "--yes").returncode == 0
    for name in names:
        report = damaged.report_where(name, lambda report: report["id"].split("/")[1] not in runs)
        assert counts(report) == {("a",): records.get(name, 5)}
        assert f" {name}:" not in worker.get("/healthz")[1]


def test_restoring_the_settings_gives_a_running_stream(damaged):
    damaged.workers[-1].stop()
    damaged.configure(restored=PLAIN, misspelt=PLAIN)
    damaged.start_worker().ready()
    for name in ("restored", "misspelt"):
        damaged.send(name, [BASKET])
        damaged.report_of(name, 6)


def test_a_new_name_mends_a_lost_registry_and_its_reports_have_other_ids(real_broker, deployment):
    deployment.configure(orders=PLAIN)
    deployment.start_worker().ready()
    deployment.send("orders", [BASKET] * 5)
    first = deployment.report_of("orders", 5)
    deployment.workers[0].stop()
    deployment.delete_records(f"{deployment.name}-streams", 1)
    deployment.start_worker().says("choose a new `name`")
    deployment.configure(worker={"name": f"{deployment.name}b"}, orders=PLAIN)
    deployment.start_worker()
    second = deployment.report_where("orders", lambda report: report["id"] != first["id"])
    assert second == first | {"id": second["id"]}


def test_a_stream_that_is_still_catching_up_skips_what_expires_and_counts_it(real_broker, deployment):
    deployment.configure(orders=PLAIN)
    deployment.start_worker().ready()
    deployment.send("orders", [BASKET] * 5)
    deployment.report_of("orders", 5)
    deployment.workers[0].stop()
    deployment.commit("orders", 5, "catching-up")
    deployment.send("orders", [BASKET] * 7)
    deployment.delete_records(deployment.topic("orders"), 8)
    worker = deployment.start_worker().ready()
    deployment.report_of("orders", 9)
    assert eventually(lambda: worker.metric("patternstream_lost_messages_total"), "the loss") == 3


def test_odd_metadata_answers_stop_nothing(real_broker, deployment):
    deployment.configure(worker={"stall": "4s"}, orders=PLAIN)  # so that an idle stream asks every second
    deployment.create_topic(deployment.topic("orders"))
    worker = deployment.start_worker(with_python_code(deployment.folder, ODD_METADATA))
    worker.says("cannot find")
    deployment.send("orders", [BASKET] * 5)
    deployment.report_of("orders", 5)
    assert "ERROR" not in worker.ready().log
