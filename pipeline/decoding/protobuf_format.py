"""Protobuf messages, read by their descriptors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto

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

# Timestamps, durations, wrappers and structs have a plain form in JSON. An Any may have none.
_WELL_KNOWN, _ANY = "google.protobuf.", "google.protobuf.Any"
_TIMESTAMP, _EPOCH = "google.protobuf.Timestamp", datetime.fromtimestamp(0, UTC)
_INTEGERS = (
    FieldDescriptor.CPPTYPE_INT32,
    FieldDescriptor.CPPTYPE_INT64,
    FieldDescriptor.CPPTYPE_UINT32,
    FieldDescriptor.CPPTYPE_UINT64,
)


class ProtobufCodec:
    def __init__(self, files: Iterable[FileDescriptorProto], message: str | None, has_indexes: bool) -> None:
        """Each file comes after those that it imports. `message` defaults to the last file's first.

        With `has_indexes` a payload begins by saying which message it is, as a registry's producers write it.
        """
        pool, self._has_indexes = descriptor_pool.DescriptorPool(), has_indexes
        self._types: dict[tuple[int, ...], Any] = {}
        self._readers: dict[Any, tuple[Projection | None, _Read, _Read]] = {}  # by descriptor
        every: list[Any] = []
        try:
            for file in files:
                pool.Add(file)
                paths = _by_index(file.message_type, file.package, ())
                self._types = {path: pool.FindMessageTypeByName(name) for path, name in paths}
                every += self._types.values()
        except TypeError as error:
            raise SchemaError(f"its descriptors cannot be loaded ({error})") from None
        choices = list(self._types.values()) if has_indexes or message is None else every
        chosen = [each for each in choices if message in (None, each.full_name, each.name)]
        if not chosen or (len(chosen) > 1 and not has_indexes):
            raise SchemaError(
                f"set message to one of {', '.join(each.full_name for each in self._types.values())}"
            )
        self._type, self._class_of = chosen[0], cache(message_factory.GetMessageClass)

    def read(self, payload: bytes, projection: Projection | None) -> Any:
        descriptor, start = self._type, 0
        if self._has_indexes:
            indexes, start = ((0,), 1) if payload[0] == 0 else _read_indexes(payload)
            descriptor = self._types[indexes]
        if (known := self._readers.get(descriptor)) is None or known[0] is not projection:
            parse = self._class_of(descriptor).FromString
            known = self._readers[descriptor] = projection, parse, _reader(descriptor, projection)
        return known[2](known[1](payload[start:]))

    def write(self, document: dict[str, Any], settings: StreamSettings) -> bytes:
        message = self._class_of(self._type)()
        try:
            json_format.ParseDict(_fit(document, self._type, "the record", settings), message)
        except json_format.ParseError as error:
            raise Unfit(str(error).partition(":")[0]) from None
        (indexes,) = (
            [path for path, each in self._types.items() if each is self._type]
            if self._has_indexes
            else [None]
        )
        return _write_indexes(indexes) + bytes(message.SerializeToString())


def _by_index(
    messages: Sequence[Any], scope: str, path: tuple[int, ...]
) -> Iterator[tuple[tuple[int, ...], str]]:
    for index, message in enumerate(messages):
        name = f"{scope}.{message.name}".lstrip(".")
        yield (*path, index), name
        yield from _by_index(message.nested_type, name, (*path, index))


def _read_indexes(payload: bytes) -> tuple[tuple[int, ...], int]:
    """A count, then that many indexes, as zigzag varints. A count of 0 stands for the first message."""
    numbers: list[int] = []
    number = shift = 0
    for position, byte in enumerate(payload[:100]):
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            numbers.append(number >> 1)
            number = shift = 0
            if len(numbers) > numbers[0]:
                return tuple(numbers[1:]) or (0,), position + 1
    raise ValueError("the message indexes do not end")


def _write_indexes(indexes: tuple[int, ...] | None) -> bytes:
    written = bytearray()
    for number in () if indexes is None else (0,) if indexes == (0,) else (len(indexes), *indexes):
        number <<= 1
        while number > 127:
            written.append(number & 127 | 128)
            number >>= 7
        written.append(number)
    return bytes(written)


def _is_well_known(descriptor: Any) -> bool:
    return bool(descriptor.full_name.startswith(_WELL_KNOWN) and descriptor.full_name != _ANY)


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


_Read = Callable[[Any], Any]


def _reader(descriptor: Any, projection: Projection | None) -> _Read:
    """Turns a message into what JSON would hold. A field that cannot tell unset from zero has its zero."""
    if _is_well_known(descriptor):
        return _time_of if descriptor.full_name == _TIMESTAMP else json_format.MessageToDict
    if descriptor.full_name == "confluent.type.Decimal":
        return lambda message: Decimal(f"{int.from_bytes(message.value, signed=True)}e{-message.scale}")
    fields: list[tuple[str, bool, _Read | None]] = []

    def read(message: Any) -> dict[str, Any]:
        if not fields:  # only now, since a message may hold its own type
            fields.extend(
                (field.name, field.has_presence, _field_reader(field, projection and projection[field.name]))
                for field in descriptor.fields
                if projection is None or field.name in projection
            )
        found = {}
        for name, has_presence, convert in fields:
            if not has_presence or message.HasField(name):
                found[name] = convert(getattr(message, name)) if convert else getattr(message, name)
        return found

    return read


def _field_reader(field: Any, projection: Projection | None) -> _Read | None:
    """None for a value that is plain already."""
    if _is_map(field):
        inner = _field_reader(field.message_type.fields_by_name["value"], None) or (lambda same: same)
        return lambda value: {str(key): inner(each) for key, each in value.items()}
    convert: _Read | None = None
    if field.enum_type:
        names = {number: value.name for number, value in field.enum_type.values_by_number.items()}
        convert = lambda number: names.get(number, number)  # noqa: E731
    elif field.message_type:
        convert = _reader(field.message_type, projection)
    if not field.is_repeated:
        return convert
    return (lambda values: list(map(convert, values))) if convert else list


def _time_of(timestamp: Any) -> Any:
    """Protobuf's own conversion is slow, and is needed only for nanoseconds."""
    microseconds, rest = divmod(timestamp.nanos, 1000)
    return timestamp.ToJsonString() if rest else _EPOCH + timedelta(0, timestamp.seconds, microseconds)


def _fit(value: Any, descriptor: Any, name: str, settings: StreamSettings) -> dict[str, Any]:
    """In the form that `ParseDict` takes."""
    fields, fitted = descriptor.fields_by_name, dict[str, Any]()
    for key, given in as_record(value, name, list(fields)).items():
        field = fields[key]
        if _is_map(field):
            inner = field.message_type.fields_by_name["value"]
            fitted[key] = {
                each: _fit_value(one, inner, settings) for each, one in as_record(given, key).items()
            }
        elif given is not None:
            values = [
                _fit_value(each, field, settings)
                for each in (as_list(given) if field.is_repeated else [given])
            ]
            fitted[key] = values if field.is_repeated else values[0]
    return fitted


def _fit_value(value: Any, field: Any, settings: StreamSettings) -> Any:
    if field.message_type and not _is_well_known(field.message_type):
        return _fit(value, field.message_type, field.name, settings)
    value = as_scalar(value, field.name)
    value = as_boolean(value) if field.cpp_type == FieldDescriptor.CPPTYPE_BOOL else value
    try:
        return as_integer(value, settings) if field.cpp_type in _INTEGERS else value
    except ValueError:
        raise Unfit(f"a value of {field.name} is not of the schema's type, an integer") from None
