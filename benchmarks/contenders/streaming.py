"""Bytewax, Quix Streams and Pathway on a topic: decoding and counting it, or also re-mining a window.

The CPU time runs from the first record to the last, so start-up is free for them.
"""

import gc
import os
import time
import uuid
from typing import Any

from benchmarks.contenders.turns import answer, task

job = task()
# The same fetch settings as ours. librdkafka's default would leave them idle, though that costs no CPU.
CONSUMER = {"fetch.queue.backoff.ms": "10", "log_level": "3"}


class Tally:
    def __init__(self) -> None:
        self.records, self.began = 0, 0.0
        if job["mine"]:
            from benchmarks.contenders.miners import Reminer

            self.window = Reminer(job["mine"], job["window"] // job["slide"], job["support"])
        self.filling: list[Any] = []
        self.summaries: list[list[int]] = []

    def count(self, records: int) -> None:
        self.began = self.began or time.process_time()
        self.records += records
        if self.records >= job["records"]:
            answer(time.process_time() - self.began, self.summaries or self.records)
            os._exit(0)

    def keep(self, baskets: list[Any]) -> None:
        self.began = self.began or time.process_time()
        self.filling += baskets
        while len(self.filling) >= job["slide"]:
            self.summaries.append(self.window.slide(self.filling[: job["slide"]]))
            del self.filling[: job["slide"]]
        self.count(len(baskets))


def bytewax(tally: Tally) -> None:
    import bytewax.operators as op
    import msgspec
    from bytewax.connectors.kafka import KafkaSource
    from bytewax.dataflow import Dataflow
    from bytewax.testing import run_main

    def decode_batch(messages: list[Any]) -> list[Any]:
        records = [msgspec.json.decode(message.value) for message in messages]
        if job["mine"]:
            tally.keep([record["items"] for record in records])
        else:
            tally.count(len(records))
        return []

    flow = Dataflow("bench")
    source = KafkaSource([job["brokers"]], [job["topic"]], add_config=CONSUMER)
    op.inspect("end", op.flat_map_batch("decode", op.input("read", flow, source), decode_batch))
    run_main(flow)


def quixstreams(tally: Tally) -> None:
    from quixstreams import Application

    app = Application(
        job["brokers"],
        consumer_group=uuid.uuid4().hex,
        auto_offset_reset="earliest",
        consumer_extra_config=CONSUMER,
        loglevel="ERROR",
        state_dir=".cache/bench/quixstreams-state",
    )
    frame = app.dataframe(app.topic(job["topic"], value_deserializer="json", key_deserializer="bytes"))
    frame.update((lambda record: tally.keep([record["items"]])) if job["mine"] else lambda _: tally.count(1))
    app.run()


def pathway(tally: Tally) -> None:
    import pathway as pw

    pw.set_license_key(None)
    columns = {"items": list[str], "ts": int} | ({"id_": str | None} if job["kind"] == "sequences" else {})
    settings = {
        "bootstrap.servers": job["brokers"],
        "group.id": uuid.uuid4().hex,
        "auto.offset.reset": "earliest",
    }
    table = pw.io.kafka.read(
        settings | CONSUMER,
        job["topic"],
        format="json",
        schema=pw.schema_from_types(**columns),
        json_field_paths={"id_": "/id"} if job["kind"] == "sequences" else None,
        autocommit_duration_ms=100,
    )
    arrived: list[Any] = []

    def keep_in_order(_: int) -> None:
        arrived.sort(key=lambda row: row["ts"])
        tally.keep([row["items"] for row in arrived])
        arrived.clear()

    if job["mine"]:
        pw.io.subscribe(
            table, lambda key, row, time, is_addition: arrived.append(row), on_time_end=keep_in_order
        )
    else:
        pw.io.subscribe(
            table.reduce(total=pw.reducers.count()),
            lambda key, row, time, is_addition: is_addition and tally.count(row["total"] - tally.records),
        )
    pw.run(monitoring_level=pw.MonitoringLevel.NONE, default_logging=False)


tally = Tally()
gc.freeze()  # as our worker does, which spares them the cost of collections too
gc.set_threshold(200_000, 10, 10)
{"bytewax": bytewax, "quixstreams": quixstreams, "pathway": pathway}[job["peer"]](tally)
