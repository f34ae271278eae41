"""The generated events in Avro and Protobuf, each with a schema made from its first record."""

import io
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fastavro
import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from google.protobuf import descriptor_pb2, message_factory

_AVRO = {str: "string", int: "long", float: "double", bool: "boolean"}
_PROTO = {str: "string", int: "int64", float: "double", bool: "bool"}


def _avro(value: Any, name: str) -> Any:
    if isinstance(value, list):
        return {"type": "array", "items": _avro(value[0], name)}
    if isinstance(value, dict):
        fields = [{"name": key, "type": _avro(inner, key)} for key, inner in value.items()]
        return {"type": "record", "name": name.title(), "fields": fields}
    return _AVRO[type(value)]


def _proto(record: dict[str, Any], name: str) -> str:
    parts = []
    for number, (key, value) in enumerate(record.items(), 1):
        repeated, value = ("repeated ", value[0]) if isinstance(value, list) else ("", value)
        parts += [_proto(value, key.title())] if isinstance(value, dict) else []
        parts.append(f"{repeated}{_PROTO.get(type(value), key.title())} {key} = {number};")
    return f"message {name} {{ {' '.join(parts)} }}"


def writer(form: str, record: dict[str, Any], url: str, subject: str, folder: Path) -> Callable[[Any], bytes]:
    """Registers the schema. For Protobuf it leaves event.desc in the folder, for the peers."""
    if form == "JSON":
        return msgspec.json.encode

    def prefix(text: str, kind: str) -> bytes:
        return int(SchemaRegistryClient({"url": url}).register_schema(subject, Schema(text, kind))).to_bytes(
            5
        )

    if form == "JSON with a prefix":
        first = prefix('{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}', "JSON")
        return lambda each: first + msgspec.json.encode(each)
    if form == "Avro":
        first, parsed = (
            prefix(json.dumps(schema := _avro(record, "event")), "AVRO"),
            fastavro.parse_schema(schema),
        )

        def write(each: Any) -> bytes:
            fastavro.schemaless_writer(target := io.BytesIO(), parsed, each)
            return first + target.getvalue()

        return write
    (folder / "event.proto").write_text(text := f'syntax = "proto3"; {_proto(record, "Event")}')
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-I.", "-oevent.desc", "event.proto"],
        cwd=folder,
        check=True,
    )
    files = descriptor_pb2.FileDescriptorSet.FromString((folder / "event.desc").read_bytes()).file
    first, kind = prefix(text, "PROTOBUF") + b"\0", message_factory.GetMessages(list(files))["Event"]
    return lambda each: first + bytes(kind(**each).SerializeToString())
