"""Bytewax and Quix Streams on a topic, only decoding and counting it.

The CPU time runs from the first record to the last, so start-up is free for them.
"""

import gc
import os
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.contenders.turns import answer, task

job = task()
# The same fetch settings as ours. librdkafka's default would leave them idle, though that costs no CPU.
CONSUMER = {"fetch.queue.backoff.ms": "10", "log_level": "3"}


class Tally:
    records, began = 0, 0.0

    def count(self, records: int) -> None:
        self.began = self.began or time.process_time()
        self.records += records
        if self.records >= job["records"]:
            answer(time.process_time() - self.began, self.records)
            os._exit(0)


def _protobuf_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory

    files = descriptor_pb2.FileDescriptorSet.FromString(Path(job["folder"], "event.desc").read_bytes()).file
    return message_factory.GetMessages(list(files))["Event"]


def _bytewax_decoder() -> Callable[[bytes], Any]:
    """msgspec for JSON, and otherwise confluent-kafka's deserializers, as Bytewax's guide has it."""
    import msgspec
    from confluent_kafka.schema_registry import SchemaRegistryClient
    from confluent_kafka.schema_registry.avro import AvroDeserializer
    from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
    from confluent_kafka.serialization import SerializationContext

    if job["form"].startswith("JSON"):
        return msgspec.json.decode if job["form"] == "JSON" else lambda value: msgspec.json.decode(value[5:])
    client, context = (
        SchemaRegistryClient({"url": job["registry"]}),
        SerializationContext(job["topic"], "value"),
    )
    decode = AvroDeserializer(client) if job["form"] == "Avro" else ProtobufDeserializer(_protobuf_class())
    return lambda value: decode(value, context)


def bytewax(tally: Tally) -> None:
    import bytewax.operators as op
    from bytewax.connectors.kafka import KafkaSource
    from bytewax.dataflow import Dataflow
    from bytewax.testing import run_main

    decode = _bytewax_decoder()

    def decode_batch(messages: list[Any]) -> list[Any]:
        tally.count(len([decode(message.value) for message in messages]))
        return []

    flow = Dataflow("bench")
    source = KafkaSource([job["brokers"]], [job["topic"]], add_config=CONSUMER)
    op.inspect("end", op.flat_map_batch("decode", op.input("read", flow, source), decode_batch))
    run_main(flow)


def quixstreams(tally: Tally) -> None:
    from quixstreams import Application
    from quixstreams.models import SchemaRegistryClientConfig
    from quixstreams.models.serializers.avro import AvroDeserializer
    from quixstreams.models.serializers.protobuf import ProtobufDeserializer

    registry = {"schema_registry_client_config": SchemaRegistryClientConfig(url=job["registry"])}
    if job["form"] == "Avro":
        decode = AvroDeserializer(**registry)
    else:
        decode = ProtobufDeserializer(_protobuf_class(), to_dict=False, **registry)
    app = Application(
        job["brokers"],
        consumer_group=uuid.uuid4().hex,
        auto_offset_reset="earliest",
        consumer_extra_config=CONSUMER,
        loglevel="ERROR",
        state_dir=job["folder"],
    )
    topic = app.topic(job["topic"], value_deserializer=decode, key_deserializer="bytes")
    app.dataframe(topic).update(lambda _: tally.count(1))
    app.run()


gc.freeze()  # as our worker does, which spares them the cost of collections too
gc.set_threshold(200_000, 10, 10)
{"bytewax": bytewax, "quixstreams": quixstreams}[job["peer"]](Tally())
