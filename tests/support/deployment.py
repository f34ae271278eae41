"""Real worker processes on a broker, driven and read as a user would, with plain kafka-python."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from prometheus_client.parser import text_string_to_metric_families

from deploy.kafka.node import free_port

COMMAND = [sys.executable, "-m", "patternstream"]
PATIENCE = 120  # a first run compiles


def eventually(check, what, seconds=PATIENCE):
    began = time.monotonic()
    while not (result := check()):
        waited = time.monotonic() - began
        assert waited < seconds, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(min(0.05 + waited / 10, 0.4))  # checks take CPU from what they wait for
    return result


def with_python_code(folder, code):
    """The environment of a worker that runs this code as it starts."""
    (folder := folder / uuid.uuid4().hex).mkdir()
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(folder)}


def with_slow_clock(folder, seconds):
    code = f"import time; real = time.time_ns; time.time_ns = lambda: real() - {seconds} * 10**9\n"
    return with_python_code(folder, code + "time.time = lambda: time.time_ns() / 1e9")


def toml_table(values):
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())


class Worker:
    def __init__(self, config, log, environment=None, flags=()):
        self.port, self._log = free_port(), log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*COMMAND, "worker", "--config", config, "--http", f"127.0.0.1:{self.port}", *flags],
                stdout=output,
                stderr=output,
                env=os.environ | (environment or {}),
            )

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metric(self, name, **labels):
        """The sum of the samples with these labels, or None if there is none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def ready(self):
        def check():
            assert self.process.poll() is None, self.log
            return self.get("/readyz")[0] == 200

        eventually(check, lambda: f"readiness: {self.get('/readyz')}\n{self.log[-3000:]}")
        return self

    def says(self, text):
        eventually(lambda: text in self.log, lambda: f"{text!r} in the log:\n{self.log}")

    def complaint(self, part, words=""):
        """The line of /healthz on this part, once it has these words."""

        def check():
            lines = self.get("/healthz")[1].splitlines()
            return next((line for line in lines if line.startswith(f"{part}:") and words in line), None)

        return eventually(
            check, lambda: f"{words!r} from {part}: {self.get('/healthz')}\n{self.log[-3000:]}", 40
        )

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


class Deployment:
    """Topics and groups under a name of their own. Stream `s` reads `topic(s)`; all share one output."""

    def __init__(self, broker, folder, client_options=None):
        self.broker, self.folder, self.name = broker, folder, f"t{uuid.uuid4().hex[:8]}"
        self.output, self.rejected = f"{self.name}.reports", f"{self.name}.rejected"
        self.config = folder / f"{self.name}.toml"
        self.workers = []
        self.client_options = {"bootstrap_servers": broker.address} | (client_options or {})
        if not broker.real:
            self.client_options["api_version"] = (2, 3)
        self._readers, self._messages, self._producer = {}, {}, None
        self._reports, self._parsed = {}, 0
        self._sources, self.not_to_create = set(), set()

    def topic(self, stream):
        return f"{self.name}.{stream}"

    def configure(self, kafka=None, worker=None, registry=None, **streams):
        kafka = {"brokers": self.broker.address, "session_timeout": "3s"} | (kafka or {})
        text = toml_table({"name": self.name, "rejected": self.rejected} | (worker or {}))
        text += "[kafka]\n" + toml_table(kafka) + "[registry]\n" + toml_table(registry or {})
        for name, settings in streams.items():
            defaults = {"kind": "itemsets", "topic": self.topic(name), "output": self.output, "idle": "1s"}
            text += f"[streams.{name}]\n" + toml_table(defaults | settings)
            topics = (defaults | settings)["topic"]
            self._sources |= {topics} if isinstance(topics, str) else set(topics)
        self.config.write_text(text)

    def start_worker(self, environment=None, flags=()):
        """A source topic that is missing is created first, once."""
        if self.broker.real and (new := self._sources - self.not_to_create):
            with self.admin() as admin:
                if missing := new - set(admin.list_topics()):
                    admin.create_topics(
                        {topic: {"num_partitions": 4} for topic in missing}, wait_for_metadata=True
                    )
            self.not_to_create |= new
        log = self.folder / f"{self.name}-worker-{len(self.workers)}.log"
        self.workers.append(Worker(self.config, log, environment, flags))
        return self.workers[-1]

    def run(self, *arguments, **options):
        command = [*COMMAND, *map(str, arguments), "--config", self.config]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)

    def admin(self):
        return KafkaAdminClient(**self.client_options)

    def create_topic(self, topic, partitions=4, configs=None):
        """The embedded broker makes each topic on first use, with four partitions."""
        if self.broker.real:
            with self.admin() as admin:
                options = {"num_partitions": partitions, "configs": configs or {}}
                admin.create_topics({topic: options}, wait_for_metadata=True)

    def reconfigure(self, topics, configs):
        with self.admin() as admin:
            outcome = admin.alter_configs([ConfigResource("TOPIC", topic, configs) for topic in topics])
        assert set(outcome["topic"].values()) == {"OK"}

    def start_of(self, topic):
        return self.end_of(topic, OffsetSpec.EARLIEST)

    def end_of(self, topic, which=OffsetSpec.LATEST):
        with self.admin() as admin:
            partition = TopicPartition(topic, 0)
            return admin.list_partition_offsets({partition: which})[partition].offset

    def delete_records(self, topic, before, partition=0):
        with self.admin() as admin:
            admin.delete_records({TopicPartition(topic, partition): before})

    def delete_topic(self, topic):
        """`messages` keeps what it has read, and goes on with any new topic of that name."""
        if reader := self._readers.pop(topic, None):
            reader.close()
        with self.admin() as admin:
            admin.delete_topics([topic])
            eventually(lambda: topic not in admin.list_topics(), "the topic to go")

    def commit(self, stream, offset, metadata=""):
        """Move the ingest group in partition 0, while no worker runs."""
        options = {"group_id": f"{self.name}-ingest-{stream}", "enable_auto_commit": False}
        with KafkaConsumer(**self.client_options, **options) as consumer:
            consumer.commit({TopicPartition(self.topic(stream), 0): OffsetAndMetadata(offset, metadata, -1)})

    def send(self, stream, records, partition=0, **options):
        self.produce(self.topic(stream), records, partition, **options)

    def produce(self, topic, records, partition=0, **options):
        """`partition` is a number, or a function of the record's index."""
        self._producer = self._producer or KafkaProducer(**self.client_options, linger_ms=5)
        sent = [
            self._producer.send(
                topic,
                record if record is None or isinstance(record, bytes) else json.dumps(record).encode(),
                partition=partition(index) if callable(partition) else partition,
                **options,
            )
            for index, record in enumerate(records)
        ]
        self._producer.flush()
        for future in sent:
            future.get()

    def messages(self, topic):
        """All that the topic has held so far."""
        if topic not in self._readers:
            reader = KafkaConsumer(
                **self.client_options, auto_offset_reset="earliest", fetch_max_wait_ms=50, check_crcs=False
            )
            if not (partitions := reader.partitions_for_topic(topic)):
                reader.close()
                return self._messages.get(topic, [])
            reader.assign([TopicPartition(topic, partition) for partition in partitions])
            self._readers[topic] = reader
            self._messages.setdefault(topic, [])
        reader = self._readers[topic]
        ends = reader.end_offsets(list(reader.assignment()))
        while any(reader.position(partition) < end for partition, end in ends.items()):
            self._messages[topic] += [
                each for batch in reader.poll(timeout_ms=100).values() for each in batch
            ]
        return self._messages[topic]

    def reports(self, stream):
        """Each part once, in order. One that came again must have come unchanged."""
        messages = self.messages(self.output)
        for message in messages[self._parsed :]:
            report = json.loads(message.value)
            assert (
                message.key
                == (report["stream"] + f"/{report['group']}" * (report.get("group") is not None)).encode()
            )
            assert self._reports.setdefault((report["id"], report["part"]), report) == report
        self._parsed = len(messages)
        return [report for report in self._reports.values() if report["stream"] == stream]

    def finals(self, stream):
        return [report for report in self.reports(stream) if report["final"]]

    def report_where(self, stream, condition):
        def describe():
            logs = "\n".join(worker.log[-3000:] for worker in self.workers)
            return f"a report after {[report['id'] for report in self.reports(stream)][-5:]}\n{logs}"

        return eventually(lambda: next(filter(condition, self.reports(stream)), None), describe)

    def report_of(self, stream, records):
        return self.report_where(stream, lambda report: report["window"]["records"] == records)

    def dead_letters(self, count):
        eventually(lambda: len(self.messages(self.rejected)) >= count, f"{count} dead letters")
        return [
            {"key": message.key, "value": message.value}
            | {name.removeprefix("patternstream."): value.decode() for name, value in message.headers}
            for message in self.messages(self.rejected)
        ]

    def close(self):
        for worker in self.workers:
            worker.kill()
        for client in [*self._readers.values(), *filter(None, [self._producer])]:
            client.close()


def counts(report):
    return {tuple(itemset["items"]): itemset["count"] for itemset in report["itemsets"]}
