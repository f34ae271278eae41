import io
import json
import random

import fastavro
import pytest
from google.protobuf import json_format

from patternstream.agents.schemas.proto_files import from_descriptor_set, from_registry
from patternstream.pipeline.decoding.avro_format import AvroCodec
from patternstream.pipeline.decoding.documents import DocumentDecoder, deserializer_for
from patternstream.pipeline.decoding.fitting import Unfit
from patternstream.pipeline.decoding.json_schema_format import JsonSchemaWriter
from patternstream.pipeline.decoding.protobuf_format import ProtobufCodec
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.errors import SchemaError
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.settings import ItemsetSettings
from tests.support.orders import FIELDS, avro_order, compiled, for_avro, orders


def record(**fields):
    return json.dumps(
        {"type": "record", "name": "R", "fields": [{"name": k, "type": v} for k, v in fields.items()]}
    )


def faults_of(codec, values, **fields):
    settings = ItemsetSettings(**fields)
    return (
        DocumentDecoder(settings, deserializer_for(settings, None, codec))
        .decode(values, Dictionary.empty())
        .rows.faults
    )


@pytest.mark.parametrize("kind", ["avro", "protobuf"])
def test_a_damaged_message_costs_no_other(kind, tmp_path):
    rng, good = random.Random(1), []
    for order in orders(1500):
        if kind == "avro":
            fastavro.schemaless_writer(target := io.BytesIO(), avro_order(), for_avro(order))
            good.append(target.getvalue())
        else:
            good.append(json_format.ParseDict(order, compiled(tmp_path)[1]()).SerializeToString())
    codec = (
        AvroCodec(json.dumps(avro_order()))
        if kind == "avro"
        else ProtobufCodec(from_descriptor_set(compiled(tmp_path)[0].read_bytes()), "Order", False)
    )
    cuts = [rng.randrange(len(value)) for value in good]
    damaged = [
        value[:cut] + rng.randbytes(rng.randrange(12)) + value[cut + 2 :]
        for value, cut in zip(good, cuts, strict=True)
    ]
    faults = faults_of(codec, [value for pair in zip(good, damaged, strict=True) for value in pair], **FIELDS)
    assert (
        len(faults) == 3000 and not faults[::2].any() and (faults[1::2] == Reason.NOT_AS_SCHEMA).sum() > 500
    )


def test_a_message_cannot_take_unbounded_work():
    nested = AvroCodec(record(items="string", next=["null", "R"]))
    assert faults_of(nested, [b"\0\2" * 200_000 + b"\0\0", b"\2a\0"]).tolist() == [Reason.TOO_DEEP, 0]
    for nothing in ("null", {"type": "record", "name": "Empty", "fields": []}):
        with pytest.raises(SchemaError, match="take no bytes"):
            AvroCodec(record(items=["null", {"type": "array", "items": nothing}]))


def test_logical_types_read_as_json_would_spell_them():
    day, price = (
        {"type": "int", "logicalType": "date"},
        {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
    )
    codec = AvroCodec(record(items="string", day=day, price=price))
    value = codec.write({"items": ["a"], "day": "2026-03-01T00:00:00Z", "price": "12.50"}, ItemsetSettings())
    settings = ItemsetSettings(time="day", where="price > 12.49")
    rows = (
        DocumentDecoder(settings, deserializer_for(settings, None, codec))
        .decode([value], Dictionary.empty())
        .rows
    )
    assert rows.accepted().time.tolist() == [1_772_323_200 * 10**6]


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ({"sku": "007", "n": 1}, "sku is not of the schema's type, long"),
        ({"sku": ["1", "2"], "n": 1}, "one plain value in sku"),
        ({"sku": "1"}, "needs a value for n"),
        ({"sku": "1", "n": 1, "ts": 1}, "no field ts in the record, only sku, n"),
    ],
)
def test_send_changes_no_value_to_fit_a_schema(document, said):
    with pytest.raises(Unfit, match=said):
        AvroCodec(record(sku="long", n="int")).write(document, ItemsetSettings())


def test_a_registry_s_built_in_imports_need_no_reference_and_others_do():
    text = 'syntax = "proto3"; import "{}"; message M {{ {} field = 1; }}'
    for name, kind in (
        ("google/type/date.proto", "google.type.Date"),
        ("confluent/type/decimal.proto", "confluent.type.Decimal"),
    ):
        assert (
            ProtobufCodec(from_registry([("m.proto", text.format(name, kind))]), None, True).read(b"\0", None)
            == {}
        )
    with pytest.raises(SchemaError, match=r"other\.proto"):
        from_registry([("m.proto", text.format("other.proto", "Other"))])


def test_a_logical_value_that_python_cannot_hold_spoils_no_record():
    plain = {"items": "string", "until": "long", "key": "string"}
    fastavro.schemaless_writer(
        target := io.BytesIO(), json.loads(record(**plain)), {"items": "a", "until": 2**63 - 1, "key": ""}
    )
    logical = {
        "until": {"type": "long", "logicalType": "timestamp-millis"},
        "key": {"type": "string", "logicalType": "uuid"},
    }
    assert faults_of(AvroCodec(record(**plain | logical)), [target.getvalue()]).tolist() == [0]


@pytest.mark.parametrize(
    ("kind", "logical"),
    [("int", "date"), ("long", "local-timestamp-millis"), ("long", "timestamp-micros"), ("long", None)],
)
def test_a_time_that_send_writes_reads_back_in_any_zone(kind, logical):
    codec = AvroCodec(
        record(
            items="string", paid="boolean", ts={"type": kind} | ({"logicalType": logical} if logical else {})
        )
    )
    settings = ItemsetSettings(timezone="Europe/Paris", where="paid == true")
    value = codec.write({"items": ["a"], "paid": "TRUE", "ts": "2026-06-09T22:00:00Z"}, settings)
    rows = (
        DocumentDecoder(settings, deserializer_for(settings, None, codec))
        .decode([value], Dictionary.empty())
        .rows
    )
    assert rows.accepted().time.tolist() == [1_781_042_400 * 10**6]


def test_send_fits_a_json_schema_or_refuses():
    lines = {"type": "array", "items": {"$ref": "line.json"}}
    schema = {"properties": {"lines": lines, "order": {"type": "integer"}}, "required": ["order"]}
    writer = JsonSchemaWriter(
        json.dumps(schema), {"line.json": '{"properties": {"sku": {"type": "string"}}}'}
    )
    written = writer.write({"lines": {"sku": ["a", "b"]}, "order": "1"}, ItemsetSettings())
    assert json.loads(written) == {"lines": [{"sku": "a"}, {"sku": "b"}], "order": 1}
    with pytest.raises(Unfit, match="'order' is a required"):
        writer.write({"lines": {"sku": ["a"]}}, ItemsetSettings())


def test_debezium_s_json_key_is_its_column():
    read_key = deserializer_for(ItemsetSettings(envelope="debezium")).read_key
    assert (
        read_key(b'{"schema": {}, "payload": {"id": 7}}') == read_key(b'{"id": 7}') == read_key(b"7") == b"7"
    )


@pytest.mark.parametrize("kind", ["avro", "protobuf"])
def test_debezium_s_envelope_under_a_schema(kind):
    events = [{"op": op, "after": {"sku": op, "note": "unread"}, "ts_ms": 5} for op in "cur"]
    events += [{"op": op, "after": None, "ts_ms": 5} for op in "dc"]
    if kind == "avro":
        row = json.loads(record(sku="string", note="string")) | {"name": "Row"}
        codec = AvroCodec(record(op="string", after=["null", row], ts_ms="long"))
    else:
        schema = """syntax = "proto3";
            message Envelope { string op = 1; Row after = 2; int64 ts_ms = 3; }
            message Row { string sku = 1; string note = 2; }"""
        codec = ProtobufCodec(from_registry([("event.proto", schema)]), "Envelope", False)
    settings = ItemsetSettings(items="sku", time="ts_ms", envelope="debezium")
    values = [codec.write({k: v for k, v in each.items() if v}, ItemsetSettings()) for each in events]
    rows = deserializer_for(settings, None, codec).deserialize(values)
    assert (list(rows.fields("sku")), list(rows.fields("ts_ms"))) == (["c", "r", None], [5, 5, 5])
    assert (rows.skipped, rows.faults) == (2, {2: Reason.NOT_DEBEZIUM})
