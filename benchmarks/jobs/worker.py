"""The whole worker on real Kafka, a record a message, in CPU time."""

import os
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, product
from pathlib import Path
from typing import Any

import msgspec
from confluent_kafka import Producer

from benchmarks.duel import OURS, Contender, Outcome, duel, once, process
from benchmarks.events import SHAPES, tiny_baskets, tiny_clicks
from benchmarks.peers import ROOT
from benchmarks.schemas import writer
from deploy.kafka.node import KafkaNode, jars
from tests.conftest import Broker
from tests.support.apicurio.server import apicurio
from tests.support.deployment import Deployment, Worker

WINDOW, SLIDE = 1_000_000, 100_000
# At the events' thousand a second, a window of 300,000 that is reported every 30,000.
_TIME_WINDOW = {"window": "5m", "slide": "30s"}
_JSON_RECORDS, _SCHEMA_RECORDS, _ROUNDS = 900_000, 300_000, 3
_KAFKA_STREAMS = ROOT / "benchmarks" / "contenders" / "kafka-streams"


@contextmanager
def local_kafka() -> Iterator[tuple[Broker, Path]]:
    with tempfile.TemporaryDirectory() as folder, KafkaNode(Path(folder) / "kafka") as node:
        yield Broker(node.address, real=True), Path(folder)
        node.kill()


def messages(kind: str, size: int) -> list[bytes]:
    events = tiny_baskets if kind == "itemsets" else tiny_clicks
    return [msgspec.json.encode(record) for _, record in events(size)]


def fill(broker: Broker, folder: Path, values: Iterable[bytes], partitions: int = 4) -> str:
    return _fill_keyed(broker, folder, ((None, value) for value in values), partitions)


def _fill_keyed(
    broker: Broker, folder: Path, pairs: Iterable[tuple[str | None, bytes]], partitions: int = 4
) -> str:
    with closing(Deployment(broker, folder)) as deployment:
        deployment.create_topic(topic := deployment.topic("source"), partitions)
    producer = Producer({"bootstrap.servers": broker.address, "linger.ms": 20})
    for number, (key, value) in enumerate(pairs):
        producer.produce(topic, value, key, partition=-1 if key else number % partitions)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()
    return topic


def cpu_seconds(worker: Worker) -> float:
    user, system = Path(f"/proc/{worker.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def await_line(worker: Worker, text: str) -> None:
    while text not in worker.log:
        assert worker.process.poll() is None, worker.log
        time.sleep(0.01)


def _counted(worker: Worker) -> int:
    """The records that are mined, with every report that they make due; and those that `where` drops."""
    lines = worker.get("/metrics")[1].splitlines()
    names = "patternstream_mined_records_total", "patternstream_skipped_records_total"
    return int(sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(names)))


def _our_worker(broker: Broker, folder: Path, settings: dict[str, Any], task: dict[str, Any]) -> Contender:
    """From the end of start-up, so joining the groups counts, until the last record has been mined."""
    registry = {"url": task["registry"]} if task["form"] != "JSON" else {}

    def run() -> tuple[float, Any]:
        with closing(Deployment(broker, folder)) as deployment:
            deployment.configure(registry=registry, bench=settings | _TIME_WINDOW | {"topic": task["topic"]})
            worker = deployment.start_worker()
            await_line(worker, "running bench")
            began = cpu_seconds(worker)
            while (counted := _counted(worker)) < task["records"]:
                time.sleep(0.5)
            return cpu_seconds(worker) - began, counted

    return run


def _kafka_streams(task: dict[str, Any]) -> Contender:
    prefix = 0 if task["form"] == "JSON" else 5
    command = ["java", "-cp", f"{jars(_KAFKA_STREAMS / 'pom.xml')}/*", _KAFKA_STREAMS / "Count.java"]
    return process([*command, task["brokers"], task["topic"], str(task["records"]), str(prefix)])


def _duels(forms: Sequence[str], shapes: Sequence[str], records: int) -> Iterator[Outcome]:
    with local_kafka() as (broker, folder), apicurio(folder) as url:
        for form, name in product(forms, shapes):
            events = SHAPES[name].events(records)
            first = next(events)
            write = writer(form, first[1], url, uuid.uuid4().hex, folder)
            topic = _fill_keyed(
                broker, folder, ((key, write(record)) for key, record in chain([first], events))
            )
            task = {"brokers": broker.address, "topic": topic, "records": records, "form": form}
            task |= {"registry": url, "folder": str(folder)}
            contenders = {OURS: _our_worker(broker, folder, SHAPES[name].settings, task)}
            for peer in ("bytewax", "quixstreams")[: 1 if form.startswith("JSON") else 2]:
                contenders[peer] = once(peer, "streaming", task | {"peer": peer})
            if form.startswith("JSON") and not name.startswith("tiny"):
                contenders["Kafka Streams"] = _kafka_streams(task)
            yield duel("worker", f"{name}, {form}, {records:,}", contenders, _ROUNDS)
            with closing(Deployment(broker, folder)) as deployment:
                deployment.delete_topic(topic)


def json_events() -> Iterator[Outcome]:
    return _duels(["JSON", "JSON with a prefix"], list(SHAPES)[:3], _JSON_RECORDS)


def schema_events() -> Iterator[Outcome]:
    return _duels(["Avro", "Protobuf"], list(SHAPES)[:3], _SCHEMA_RECORDS)


def tiny_events() -> Iterator[Outcome]:
    return _duels(["JSON"], list(SHAPES)[3:], _JSON_RECORDS)
