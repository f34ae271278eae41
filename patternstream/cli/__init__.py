"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import os
from typing import Any

import click

from patternstream.agents.errors import FatalError
from patternstream.cli import files, lifecycle, streams
from patternstream.cli.output import Failure
from patternstream.pipeline.errors import InputError, SettingsError
from patternstream.pipeline.garbage import collect_seldom


class _Group(click.Group):
    """Lists commands in the order of `_COMMANDS`, and shows expected errors with no traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)  # so that an error can give the whole command to run instead
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SettingsError as error:
            raise Failure(str(error), 2) from None
        except (InputError, FatalError) as error:
            raise Failure(str(error)) from None
        except MemoryError:
            raise Failure("out of memory: use a shorter window, or a lower max_itemsets") from None


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="patternstream")
def main() -> None:
    """Frequent itemsets with guarantees, and exactly sampled sequential patterns, from Kafka or files."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads go unused, yet busy-wait at start-up
    collect_seldom()


_COMMANDS = (
    streams.demo,
    lifecycle.check,
    streams.worker,
    files.send,
    streams.tail,
    streams.serve,
    files.itemsets,
    files.sample,
    lifecycle.streams,
    streams.shop,
)
for command in _COMMANDS:
    main.add_command(command)
