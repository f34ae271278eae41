"""The whole worker on real Kafka, a record a message, in CPU time."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from confluent_kafka import Producer

from benchmarks import datasets
from benchmarks.duel import OURS, Contender, Outcome, duel, once
from deploy.kafka.node import KafkaNode
from tests.conftest import Broker
from tests.support.deployment import Deployment, Worker

RECORDS, WINDOW, SLIDE, SUPPORT = 3_000_000, 1_000_000, 100_000, 0.01
PEERS = ("bytewax", "quixstreams", "pathway")
_START_MS = 1_700_000_000_000


@contextmanager
def local_kafka() -> Iterator[tuple[Broker, Path]]:
    with tempfile.TemporaryDirectory() as folder, KafkaNode(Path(folder) / "kafka") as node:
        yield Broker(node.address, real=True), Path(folder)
        node.kill()


def messages(kind: str, size: int) -> list[bytes]:
    """Baskets of about five items, or the clicks of 100,000 users on 2,000 pages; a millisecond apart."""
    records: Any
    if kind == "itemsets":
        names = [f"sku{number}" for number in range(20_000)]
        records = ({"items": [names[item] for item in basket]} for basket in datasets.shop(size))
    else:
        random = np.random.default_rng(4)
        clicks = zip(
            random.integers(100_000, size=size).tolist(),
            datasets.zipf(random, 2000, size).tolist(),
            strict=True,
        )
        records = ({"id": f"user{user}", "items": [f"/page/{page}"]} for user, page in clicks)
    return [msgspec.json.encode(record | {"ts": _START_MS + number}) for number, record in enumerate(records)]


def fill(broker: Broker, folder: Path, values: list[bytes], partitions: int, batch: int) -> str:
    with closing(Deployment(broker, folder)) as deployment:
        deployment.create_topic(topic := deployment.topic("source"), partitions)
    producer = Producer({"bootstrap.servers": broker.address, "batch.num.messages": batch, "linger.ms": 20})
    for number, value in enumerate(values):
        producer.produce(topic, value, partition=number % partitions)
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


def _our_worker(broker: Broker, folder: Path, settings: dict[str, Any], summarise: bool) -> Contender:
    """From the end of start-up, so joining the groups counts, until the last report."""

    def run() -> tuple[float, Any]:
        with closing(Deployment(broker, folder)) as deployment:
            deployment.configure(bench=settings)
            worker = deployment.start_worker()
            await_line(worker, "running bench")
            began = cpu_seconds(worker)
            await_line(worker, f"/{RECORDS}: ")
            seconds = cpu_seconds(worker) - began
            deployment.report_where("bench", lambda report: report["id"].endswith(f"/{RECORDS}"))
            finals = deployment.finals("bench")
        if not summarise:
            return seconds, len(finals) * SLIDE
        return seconds, [
            [len(each["itemsets"]), sum(i["count"] for i in each["itemsets"])] for each in finals
        ]

    return run


def _our_ingest(broker: Broker, folder: Path, settings: dict[str, Any]) -> Contender:
    def run() -> tuple[float, Any]:
        with closing(Deployment(broker, folder)) as deployment:
            deployment.configure(bench=settings)
            return once(None, "our_ingest", {"config": str(deployment.config), "records": RECORDS})()

    return run


def _peers(broker: Broker, topic: str, kind: str, mine: str | None) -> dict[str, Contender]:
    task = {"brokers": broker.address, "topic": topic, "kind": kind, "mine": mine, "records": RECORDS}
    task |= {"window": WINDOW, "slide": SLIDE, "support": SUPPORT}
    chosen = os.environ.get("PEERS", ",".join(PEERS)).split(",")
    return {
        f"{peer} with {mine}" if mine else peer: once(peer, "streaming", task | {"peer": peer})
        for peer in chosen
    }


def against_counting() -> Iterator[Outcome]:
    with local_kafka() as (broker, folder):
        for kind in ("itemsets", "sequences"):
            values = messages(kind, RECORDS)
            for batch in (10_000, 10):
                topic = fill(broker, folder, values, 4, batch)
                settings = {"kind": kind, "topic": topic, "window": WINDOW, "slide": SLIDE}
                ours = {
                    OURS: _our_worker(broker, folder, settings, summarise=False),
                    "ours, ingest alone": _our_ingest(broker, folder, settings),
                }
                case = f"{kind}, producer batches of {batch:,}"
                yield duel(
                    "worker against counting", case, 2, ours | _peers(broker, topic, kind, mine=None), 3
                )


def against_remining() -> Iterator[Outcome]:
    """One partition, so that the peers' windows hold the same baskets as ours."""
    with local_kafka() as (broker, folder):
        topic = fill(broker, folder, messages("itemsets", RECORDS), 1, 10_000)
        settings = {"topic": topic, "window": WINDOW, "slide": SLIDE, "support": SUPPORT, "guarantee": "none"}
        contenders = {OURS: _our_worker(broker, folder, settings, summarise=True)}
        # pyfim is the slower here, so it runs in one framework alone.
        contenders |= _peers(broker, topic, "itemsets", "rusket")
        contenders |= dict([*_peers(broker, topic, "itemsets", "pyfim").items()][:1])
        yield duel("worker against re-mining", "itemsets", 10, contenders, 3)
