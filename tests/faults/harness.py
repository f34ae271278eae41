"""Faults on real Kafka, each while work remains. Run it with `make faults`."""

import argparse
import json
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from confluent_kafka import Producer

from deploy.kafka.node import KafkaNode
from tests.conftest import Broker
from tests.support.deployment import Deployment, counts, eventually, with_slow_clock
from tests.support.traffic import by_group, final_reports_of_file, timed_records, unnamed

PARTITIONS, SLIDE, BURST, STEP_MS = 6, 500, 5000, 10
TIMING = {"lateness": "1s", "idle": "8s"}
STREAMS = {
    "itemsets": {"window": 10 * SLIDE, "slide": SLIDE, "support": 0.1} | TIMING,
    "sequences": {"kind": "sequences", "window": "50s", "slide": "5s", "gap": "2s", "draws": 40} | TIMING,
}
# Each reads the topic of the stream whose name it begins with.
GROUPED = {
    "itemsets-by-store": STREAMS["itemsets"] | {"group_by": "store", "shards": 8, "window": 1000},
    "sequences-by-store": STREAMS["sequences"] | {"group_by": "store", "shards": 2, "slide": "25s"},
}


class Traffic:
    """A steady flow with bursts on demand. Every thousandth message is a bad one."""

    def __init__(self, deployment, seed):
        self.records, self.strays, self.bad = [], [], 0
        self._deployment, self._source, self._rng = (
            deployment,
            timed_records(seed, STEP_MS),
            random.Random(seed),
        )
        self._lock, self._done, self._errors = threading.Lock(), threading.Event(), []
        self._producer = Producer(
            {
                "bootstrap.servers": deployment.broker.address,
                "enable.idempotence": True,
                "reconnect.backoff.max.ms": 200,
                "log_level": 0,
                "on_delivery": lambda error, _: error and self._errors.append(error),
            }
        )
        self._thread = threading.Thread(target=self._flow, daemon=True)
        self._thread.start()

    def _flow(self):
        while not self._done.wait(0.4):
            self.send(240)

    def send(self, count):
        with self._lock:
            for _ in range(count):
                self.records.append(record := next(self._source))
                values = [json.dumps(record)]
                if len(self.records) % 1000 == 0:
                    self.bad += 1
                    values.append(f"{{bad {self.bad}")
                for stream in STREAMS:
                    for value in values:
                        partition = self._rng.randrange(PARTITIONS)
                        self._producer.produce(self._deployment.topic(stream), value, partition=partition)
            self._producer.poll(0)
            return len(self.records)

    def send_stray(self):
        """A record 55 s of event time ahead of the others. It shares its time with none."""
        with self._lock:
            self.strays.append(self.records[-1] | {"ts": self.records[-1]["ts"] + 55_005})
            for stream in STREAMS:
                self._producer.produce(
                    self._deployment.topic(stream), json.dumps(self.strays[-1]), partition=0
                )

    def open_transaction(self):
        """Its record must never count, and partition 1 cannot be read past it until it is aborted."""
        options = {
            "bootstrap.servers": self._deployment.broker.address,
            "transactional.id": "long",
            "log_level": 0,
        }
        producer = Producer(options)
        producer.init_transactions(60)
        producer.begin_transaction()
        for stream in STREAMS:
            producer.produce(self._deployment.topic(stream), json.dumps(self.records[-1]), partition=1)
        assert producer.flush(60) == 0
        return producer

    def close(self):
        self._done.set()
        self._thread.join()
        assert self._producer.flush(60) == 0 and not self._errors


class Trial:
    def __init__(self, node, deployment, seed):
        self.node, self.deployment, self.rng = node, deployment, random.Random(seed)
        for stream in STREAMS:
            deployment.create_topic(deployment.topic(stream), PARTITIONS)
        grouped = {
            name: each | {"topic": deployment.topic(name.split("-")[0])} for name, each in GROUPED.items()
        }
        deployment.configure(kafka={"session_timeout": "2s"}, worker={"stall": "6s"}, **STREAMS, **grouped)
        self.workers = [deployment.start_worker().ready() for _ in range(3)]
        self.traffic = Traffic(deployment, seed)
        self.injected = []  # each fault's name and time, and the slides whose records had been sent

    def pick(self, mining):
        def candidates():
            gauge = "patternstream_recovery_duration_seconds"
            miners = [w for w in self.workers if any(w.metric(gauge, stream=s) is not None for s in STREAMS)]
            return miners if mining else [worker for worker in self.workers if worker not in miners]

        return self.rng.choice(eventually(candidates, "a worker to fault"))

    def inject(self, name, action):
        """A burst, a random moment of work on it, and then the fault."""
        slides = self.traffic.send(BURST) // SLIDE - 1
        time.sleep(self.rng.uniform(0, 0.1))
        self.injected.append((name, time.time() * 1000, slides))
        action()

    def await_reports(self):
        slides = len(self.traffic.records) // SLIDE
        for stream in STREAMS:
            eventually(lambda stream=stream: len(self.deployment.finals(stream)) >= slides, self.describe)
        assert all(worker.process.poll() is None for worker in self.workers), self.describe()

    def describe(self):
        logs = "\n---\n".join(f"{worker.get('/healthz')}\n{worker.log[-2500:]}" for worker in self.workers)
        return f"reports after {self.injected[-1:]}\n{logs}"

    def replace(self, name, worker, action, environment=None):
        self.inject(name, action)
        self.workers.remove(worker)
        self.workers.append(self.deployment.start_worker(environment))

    def kill_ingest(self):
        worker = self.pick(mining=False)
        self.replace("kill -9 of an ingest worker", worker, worker.kill)

    def kill_miner(self):
        worker = self.pick(mining=True)
        self.replace("kill -9 of a mining worker", worker, worker.kill)

    def freeze(self):
        worker = self.pick(mining=True)
        self.inject("a worker frozen past its timeout", lambda: worker.process.send_signal(signal.SIGSTOP))
        self.await_reports()  # which shows that the others have taken over
        self.traffic.send(BURST)
        worker.process.send_signal(signal.SIGCONT)

    def leave_and_join(self):
        worker = self.rng.choice(self.workers)
        self.replace("a worker leaves and one joins", worker, worker.process.terminate)
        assert worker.process.wait(30) == 0, worker.log

    def restart_broker(self):
        self.inject("a broker restart", self.rng.choice([self.node.stop, self.node.kill]))
        self.node.start()

    def slow_clock(self):
        worker, slow = self.rng.choice(self.workers), with_slow_clock(self.deployment.folder, 3600)
        self.replace("a worker's successor has a clock an hour slow", worker, worker.kill, slow)

    def stray_time(self):
        self.inject("a record with a stray time", self.traffic.send_stray)

    def await_complaint(self, words):
        eventually(lambda: any(words in worker.get("/healthz")[1] for worker in self.workers), self.describe)
        assert all(worker.get("/livez")[0] == 200 for worker in self.workers), self.describe()

    def long_transaction(self):
        producer = self.traffic.open_transaction()
        self.inject(
            "a transaction stays open past `stall`", lambda: self.await_complaint("a transaction is open")
        )
        producer.abort_transaction(60)

    def delete_output(self):
        deployment = self.deployment

        def delete():
            # A report that was written and not yet read here would go with the topic, so none may be written.
            for worker in self.workers:
                worker.process.send_signal(signal.SIGSTOP)
            eventually(self.is_still, "the reports to pause")
            deployment.delete_topic(deployment.output)
            for worker in self.workers:
                worker.process.send_signal(signal.SIGCONT)
            self.await_complaint(deployment.output)

        self.inject("the output topic is deleted", delete)
        deployment.create_topic(deployment.output, 1)

    def is_still(self):
        before = len(self.deployment.messages(self.deployment.output))
        time.sleep(0.5)
        return len(self.deployment.messages(self.deployment.output)) == before

    def inject_all(self, faults):
        """Each kind comes first once. The slow kinds are rarer after that."""
        kinds = [self.kill_ingest, self.kill_miner, self.freeze, self.leave_and_join, self.restart_broker]
        kinds += [self.slow_clock, self.stray_time, self.long_transaction, self.delete_output]
        while len(self.injected) < faults or len(self.with_work_remaining()) < faults:
            assert len(self.injected) < 3 * faults, "too few faults came while work remained"
            done = len(self.injected)
            (kinds[done] if done < len(kinds) else self.rng.choices(kinds, [3, 4, 3, 2, 1, 2, 2, 1, 1])[0])()
            self.await_reports()
            for worker in self.workers:
                worker.ready()

    def with_work_remaining(self):
        """Faults after which a report came whose records had all been sent before."""
        first_seen = {stream: {} for stream in STREAMS}
        for message in self.deployment.messages(self.deployment.output):
            if b'"final":true' in message.value and message.key.decode() in STREAMS:
                first_seen[message.key.decode()].setdefault(message.value.split(b",")[1], message.timestamp)
        times = [list(seen.values()) for seen in first_seen.values()]
        return [name for name, at, slides in self.injected if any(each[slides - 1] > at for each in times)]

    def await_all(self, stream, expected):
        def missing():
            have = {report["id"] for report in unnamed(self.deployment.finals(stream))}
            return [report["id"] for report in unnamed(expected) if report["id"] not in have]

        eventually(lambda: not missing(), lambda: f"{stream}: {missing()[:10]}\n{self.describe()}", 60)

    def verify(self):
        self.traffic.send(2 * BURST)  # past every stray time
        self.traffic.close()
        deployment = self.deployment
        records = sorted(self.traffic.records + self.traffic.strays, key=lambda record: record["ts"])
        streams = STREAMS | GROUPED
        for stream, settings in streams.items():
            expected = final_reports_of_file(records, settings, deployment.folder)
            self.await_all(stream, expected)
            # `finals` also checks that repeats are identical.
            assert by_group(deployment.finals(stream)) == by_group(expected)
        for number, report in enumerate(deployment.finals("itemsets"), 1):
            held = records[max(0, number - 10) * SLIDE : number * SLIDE]
            tally = Counter(item for record in held for item in record["items"])
            assert all(tally[items[0]] == count for items, count in counts(report).items() if len(items) == 1)
        letters = {
            (letter["stream"], letter["value"])
            for letter in deployment.dead_letters(len(streams) * self.traffic.bad)
        }
        assert letters == {
            (s, f"{{bad {n}".encode()) for s in streams for n in range(1, self.traffic.bad + 1)
        }
        assert not any("Traceback" in worker.log for worker in deployment.workers)
        distinct = sum(len(deployment.reports(stream)) for stream in streams)
        return {
            "faults while work remained": dict(Counter(self.with_work_remaining())),
            "records": len(STREAMS) * len(records),
            "final reports, all equal to the file's": sum(
                len(deployment.finals(stream)) for stream in streams
            ),
            "repeated reports, all identical": len(deployment.messages(deployment.output)) - distinct,
        }


def run(folder, faults, seed):
    with (
        KafkaNode(folder / "kafka") as node,
        closing(Deployment(Broker(node.address, real=True), folder)) as deployment,
    ):
        trial = Trial(node, deployment, seed)
        trial.inject_all(faults)
        return trial.verify()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(run(Path(scratch), arguments.faults, arguments.seed), indent=2))
