"""Avro's binary encoding, through fastavro."""

import io
import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

import fastavro
from fastavro.read import LOGICAL_READERS
from fastavro.write import LOGICAL_WRITERS

from patternstream.pipeline.decoding.fitting import (
    Unfit,
    as_boolean,
    as_integer,
    as_list,
    as_record,
    as_scalar,
)
from patternstream.pipeline.decoding.paths import Projection
from patternstream.pipeline.errors import SchemaError
from patternstream.pipeline.settings import StreamSettings

_NANOSECONDS = {"millis": 1_000_000, "micros": 1000, "nanos": 1}
_CONVERSIONS: dict[str, Any] = {"string": str, "float": float, "double": float, "boolean": as_boolean}
_LENIENT = "patternstream:"


def _read_leniently(reader: Any, value: Any, *schemas: Any) -> Any:
    try:
        return reader(value, *schemas)
    except ArithmeticError, ValueError:
        return value


# fastavro would fail a whole record for one value that Python cannot hold, such as the largest long for
# "never". So our schemas name logical types of their own, which keep such a value as it is.
for _key, _reader in list(LOGICAL_READERS.items()):
    LOGICAL_READERS[_key.replace("-", f"-{_LENIENT}", 1)] = partial(_read_leniently, _reader)
for _key in ("bytes-decimal", "fixed-decimal"):
    LOGICAL_WRITERS[_key.replace("-", f"-{_LENIENT}", 1)] = LOGICAL_WRITERS[_key]


def _load(text: str) -> Any:
    def rename(node: dict[str, Any]) -> dict[str, Any]:
        return node | {"logicalType": f"{_LENIENT}{node['logicalType']}"} if "logicalType" in node else node

    return json.loads(text, object_hook=rename)


class AvroCodec:
    def __init__(self, text: str, references: Sequence[str] = ()) -> None:
        """`references` define the named types that it uses, each after those that it uses itself."""
        self._named: dict[str, Any] = {}
        try:
            for each in references:
                fastavro.parse_schema(_load(each), self._named)
            self._schema = fastavro.parse_schema(_load(text), self._named)
            self._check(self._schema, {})
        except SchemaError:
            raise
        except Exception as error:  # fastavro has no common class for them
            raise SchemaError(f"it is not an Avro schema ({type(error).__name__}: {error})") from None

    def _check(self, schema: Any, known: dict[str, bool]) -> bool:
        """Whether a value takes any bytes. A list of values that take none could claim any length."""
        if isinstance(schema, str):
            return (
                known.get(schema, schema != "null")
                if schema in known or schema not in self._named
                else self._check(self._named[schema], known)
            )
        if isinstance(schema, list):
            return bool([self._check(each, known) for each in schema])
        if "fields" in schema:
            known[schema["name"]] = True  # where it holds itself
            known[schema["name"]] = sum(self._check(each["type"], known) for each in schema["fields"]) > 0
            return known[schema["name"]]
        if not self._check(schema.get("items") or schema.get("values") or "int", known) and "items" in schema:
            raise SchemaError("it has an array of values that take no bytes")
        return bool(schema["type"] != "null" and schema.get("size") != 0)

    def read(self, payload: bytes, projection: Projection | None) -> Any:
        source = io.BytesIO(payload)
        value = fastavro.schemaless_reader(source, self._schema)
        if source.tell() != len(payload):
            raise ValueError("bytes are left over")
        if projection and isinstance(value, dict):
            return {key: value[key] for key in projection if key in value}
        return value

    def write(self, document: dict[str, Any], settings: StreamSettings) -> bytes:
        target = io.BytesIO()
        fastavro.schemaless_writer(
            target, self._schema, self._fit(document, self._schema, "the record", settings)
        )
        return target.getvalue()

    def _fit(self, value: Any, schema: Any, name: str, settings: StreamSettings) -> Any:
        """The value in the types that the schema asks for."""
        if isinstance(schema, list):
            return self._fit_union(value, schema, name, settings)
        schema = self._named.get(schema, {"type": schema}) if isinstance(schema, str) else schema
        kind, logical = schema["type"], schema.get("logicalType", "").removeprefix(_LENIENT)
        if kind == "null" or value is None:
            if kind != "null" or value is not None:
                raise Unfit(f"the schema needs a value for {name}")
            return None
        if kind == "array":
            return [self._fit(each, schema["items"], name, settings) for each in as_list(value)]
        if kind == "map":
            return {
                key: self._fit(each, schema["values"], key, settings)
                for key, each in as_record(value, name).items()
            }
        if kind == "record":
            fields = {each["name"]: each for each in schema["fields"]}
            given = as_record(value, name, fields)
            return {
                key: self._fit(given.get(key), each["type"], key, settings)
                for key, each in fields.items()
                if key in given or "default" not in each
            }
        value = as_scalar(value, name)
        try:
            if "timestamp" in logical or logical == "date":
                moment = datetime.fromisoformat(value)
                if not logical.startswith("timestamp"):  # these have no zone, and are read in the stream's
                    moment = moment.astimezone(settings.zone).replace(tzinfo=UTC)
                elapsed, unit = moment - datetime.fromtimestamp(0, UTC), logical.rpartition("-")[2]
                return (
                    elapsed.days
                    if unit == "date"
                    else elapsed // timedelta(microseconds=1) * 1000 // _NANOSECONDS[unit]
                )
            if logical == "decimal":
                return Decimal(str(value))
            value = _CONVERSIONS.get(kind, lambda same: same)(value)
            value = as_integer(value, settings) if kind in ("int", "long") else value
            if fastavro.validate(value, schema if kind in ("enum", "fixed") else kind, raise_errors=False):
                return value
        except ArithmeticError, TypeError, ValueError:
            pass
        raise Unfit(f"a value of {name} is not of the schema's type, {logical or kind}")

    def _fit_union(self, value: Any, branches: list[Any], name: str, settings: StreamSettings) -> Any:
        problem = Unfit(f"the schema has no type for {name}")
        for branch in sorted(branches, key=lambda branch: branch != "null"):
            try:
                return self._fit(value, branch, name, settings)
            except Unfit as error:
                problem = error
        raise problem
