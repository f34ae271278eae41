"""Figures with no peer, on real Kafka: latency, recovery, `send`, `tail`, and many small streams."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.jobs.worker import SLIDE, WINDOW, await_line, cpu_seconds, fill, local_kafka, messages
from patternstream.pipeline.jit import Floats
from patternstream.pipeline.state.formats import CheckpointPart, decode
from tests.support.deployment import COMMAND, Deployment

_LATENCY_SECONDS, _LATENCY_SLIDE, _PARTITIONS = 15, 20_000, 4


def _peak_rate(deployment: Deployment, kind: str, topic: str, records: int) -> float:
    deployment.configure(peak={"kind": kind, "topic": topic, "window": WINDOW, "slide": _LATENCY_SLIDE})
    worker = deployment.start_worker()
    # From the start, because ingest is far ahead by the time of any report.
    await_line(worker, "mining here")
    began = time.perf_counter()
    await_line(worker, f"/{records - SLIDE}: ")
    return (records - SLIDE) / (time.perf_counter() - began)


def _timings(deployment: Deployment, kind: str, values: list[bytes], rate: float) -> Floats:
    """When each full window closed, and when its report came.

    With no lateness, a window is closed by the record that takes the last partition past it.
    """
    deployment.configure(live={"kind": kind, "window": WINDOW, "slide": _LATENCY_SLIDE, "lateness": "0s"})
    deployment.create_topic(deployment.topic("live"), _PARTITIONS)
    deployment.start_worker().ready()
    options = {"bootstrap.servers": deployment.broker.address}
    producer, topic = Producer(options | {"delivery.report.only.error": True}), deployment.topic("live")
    consumer = Consumer(options | {"group.id": "bench"})
    consumer.assign([TopicPartition(deployment.output, 0, 0)])
    closed: list[float] = []
    arrived: list[float] = []
    began, sent = time.perf_counter(), 0
    while len(arrived) < (len(values) - _PARTITIONS) // _LATENCY_SLIDE:
        due = min(len(values), sent + 1000, int((time.perf_counter() - began) * rate))
        for number in range(sent, due):
            producer.produce(topic, values[number], partition=number % _PARTITIONS)
        sent = due
        closed += [time.time()] * ((sent - _PARTITIONS) // _LATENCY_SLIDE - len(closed))
        producer.poll(0)
        if consumer.poll(0 if (time.perf_counter() - began) * rate > sent + 1000 else 0.001):
            arrived.append(time.time())
    consumer.close()
    producer.flush()
    return np.array([closed, arrived])[:, WINDOW // _LATENCY_SLIDE :]


def _last_snapshot(deployment: Deployment) -> tuple[float, float]:
    """When it was being built and written. Only its writing leaves times, so half a second is added."""
    messages = deployment.messages(f"{deployment.name}-checkpoints")
    parts = [(decode(each.value, CheckpointPart), each.timestamp / 1000) for each in messages]
    writer = [part.writer for part, _ in parts if part.has_snapshot][-1]
    times = [when for part, when in parts if part.writer == writer]
    return min(times) - 0.5, max(times)


def latency() -> Iterator[str]:
    with local_kafka() as (broker, folder):
        for kind in ("itemsets", "sequences"):
            values = messages(kind, 5 * WINDOW)
            with closing(Deployment(broker, folder)) as deployment:
                peak = _peak_rate(deployment, kind, fill(broker, folder, values[: 3 * WINDOW]), 3 * WINDOW)
            with closing(Deployment(broker, folder)) as deployment:
                count = max(WINDOW + int(_LATENCY_SECONDS * peak / 2), 3 * WINDOW)  # past a snapshot
                closed, arrived = _timings(deployment, kind, values[:count], peak / 2)
                first, last = _last_snapshot(deployment)
            delays = arrived - closed
            at_snapshot = 1000 * delays[(arrived >= first) & (closed <= last)].max()
            median, worst = 1000 * np.percentile(delays, [50, 99])
            yield (
                f"latency, {kind}: median {median:.0f} ms, 99th percentile {worst:.0f} ms, "
                f"at most {at_snapshot:.0f} ms across a snapshot, "
                f"over {len(delays)} reports at {peak / 2:,.0f} records a second (half the peak)"
            )


def recovery() -> Iterator[str]:
    with local_kafka() as (broker, folder):
        values = messages("itemsets", 10 * WINDOW)
        for window, age in (
            (100_000, WINDOW),
            (100_000, 10 * WINDOW),
            (WINDOW, 10 * WINDOW),
            (10 * WINDOW, 10 * WINDOW),
        ):
            arrays = [b"[%b]" % b",".join(values[first : first + 500]) for first in range(0, age, 500)]
            with closing(Deployment(broker, folder)) as deployment:
                deployment.configure(bench={"topic": fill(broker, folder, arrays), "window": window})
                await_line(first := deployment.start_worker(), f"/{age}: ")
                time.sleep(1.5)  # for the checkpoint of that report
                first.kill()
                await_line(second := deployment.start_worker(), "mining here")
                seconds = second.metric("patternstream_recovery_duration_seconds")
            yield f"recovery: {seconds:.2f} s for a window of {window:,} baskets, after {age:,}"


def send_and_tail() -> Iterator[str]:
    with local_kafka() as (broker, folder), closing(Deployment(broker, folder)) as deployment:
        (file := folder / "baskets.jsonl").write_bytes(b"\n".join(messages("itemsets", WINDOW)))
        deployment.configure(bench={"window": 100_000, "slide": 1000, "support": 0.002})
        began = time.perf_counter()
        assert deployment.run("send", file, "--stream", "bench").returncode == 0
        yield f"send: {WINDOW / (time.perf_counter() - began):,.0f} baskets a second, as a whole process"

        await_line(worker := deployment.start_worker(), f"/{WINDOW}: ")
        worker.stop()
        command = [*COMMAND, "tail", "--from-start", "--json", "--config", deployment.config]
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as tail:
            assert tail.stdout
            size = sum(len(tail.stdout.readline()) for _ in range(1000))
            seconds = time.perf_counter() - began
            tail.terminate()
        yield f"tail --json: 1,000 reports ({size / 1e6:.0f} MB) in {seconds:.1f} s, as a whole process"


def many_streams() -> Iterator[str]:
    streams, quiet_seconds = 50, 24
    for records in (200, 20_000):
        with local_kafka() as (broker, folder), closing(Deployment(broker, folder)) as deployment:
            shared = {
                "topic": fill(broker, folder, messages("itemsets", records)),
                "window": records // 2,
            }
            deployment.configure(
                kafka={"session_timeout": "10s"}, **{f"s{n}": shared for n in range(streams)}
            )
            worker = deployment.start_worker()
            while worker.log.count(f"/{records}: ") < streams:
                time.sleep(0.05)
            time.sleep(20)
            busy = cpu_seconds(worker)
            time.sleep(quiet_seconds)
            idle = (cpu_seconds(worker) - busy) / quiet_seconds
            memory = worker.metric("process_resident_memory_bytes")
            yield f"{streams} quiet windows of {records // 2:,}: {idle:.1%} of a core, {memory / 1e6:.0f} MB"
