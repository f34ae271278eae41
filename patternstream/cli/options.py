"""The options that commands share. A setting's flag is generated from its definition."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import msgspec

from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.settings.parsing import describe
from patternstream.pipeline.sources.files import FORMATS

_JOINED = ("items", "id", "time", "order", "group_by")
_REPEATABLE = (*_JOINED, "where", "exclude", "watch", "starts_with", "ends_with")

config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, exists=True, path_type=Path),
    help="TOML file of streams and settings.",
)
brokers_option = click.option(
    "--brokers", help="host:port of Kafka, overriding the file.  [default: localhost:9092]"
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one whole report a line, and nothing else."
)


def _known_encoding(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise click.BadParameter("name one like utf-8, utf-16 or cp1252") from None
    return name


def file_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add the FILES argument, --format, --encoding and --skip-bad."""
    formats = click.Choice(list(FORMATS), case_sensitive=False)
    file_format = click.option("--format", "file_format", type=formats, help="Overrides the extension.")
    encoding = click.option(
        "--encoding", callback=_known_encoding, help="Of text files, like cp1252; recognised if unset."
    )
    skip_help = "Leave out bad rows, where they would fail the command."
    skip_bad = click.option("--skip-bad", is_flag=True, help=skip_help)
    return click.argument("files", nargs=-1, required=True)(file_format(encoding(skip_bad(command))))


def setting_options[Command: Callable[..., Any]](
    kind: type[StreamSettings], keys: Collection[str]
) -> Callable[[Command], Command]:
    """A decorator that adds a flag for each of these settings. A flag that is not given is None or ()."""

    def decorate(command: Command) -> Command:
        for field in reversed(msgspec.structs.fields(kind)):
            if field.name in keys:
                shown = field.default not in (None, (), False) and field.name != "window"
                command = click.option(
                    "--" + field.name.replace("_", "-"),
                    multiple=field.name in _REPEATABLE,
                    is_flag=field.default is False,
                    default=None,
                    metavar=None if field.default is False else "VALUE",
                    help=describe(field) + (f"  [default: {field.default}]" if shown else ""),
                )(command)
        return command

    return decorate


def given_settings(kind: type[StreamSettings], flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, with the types that they would have in a TOML file."""
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    given = {}
    for key, value in flags.items():
        if value in (None, ()):
            continue
        if key in _JOINED:
            value = ",".join(value)
        elif key == "watch":
            value = [each for text in value for each in _parse_watch(text, kind)]
        given[key] = _parse_flag(key, value, types[key]) if isinstance(value, str) else value
    return given


def _parse_watch(text: str, kind: type[StreamSettings]) -> list[Any]:
    if not text.lstrip().startswith("["):
        return [[item.strip() for item in text.split(",") if item.strip()]]
    try:
        parsed: list[Any] = msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        raise click.BadParameter(
            f"it begins like a JSON array, and is not one ({error})", param_hint="--watch"
        ) from None
    # An itemset holds no lists, so a list of lists is several of them. A pattern's steps may be lists.
    is_several = not kind.is_sequential and parsed and all(isinstance(each, list) for each in parsed)
    return parsed if is_several else [parsed]


def _parse_flag(key: str, text: str, wanted: Any) -> Any:
    """Keep text as text if the setting allows it, so `007` is not 7. But a window of digits is a count."""
    if not (key in ("window", "slide") and text.replace("_", "").isdecimal()):
        with suppress(msgspec.ValidationError):
            return msgspec.convert(text, wanted)
    if key == "utility":
        with suppress(ValueError):
            return [float(weight) for weight in text.strip("[]").split(",")]
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text
