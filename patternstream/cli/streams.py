"""The commands for running streams: worker, tail, serve, demo and shop."""

import logging
import signal
import threading
from contextlib import closing, suppress
from pathlib import Path

import click

from patternstream.cli.logs import start_logging
from patternstream.cli.options import brokers_option, config_option, json_option
from patternstream.cli.output import announce_compiling, print_json

_ROWS_SHOWN = 20


def _address(context: click.Context, parameter: click.Parameter, text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and int(port) < 65_536):
        raise click.BadParameter("write it as HOST:PORT, like 127.0.0.1:6066")
    return host.strip("[]") or "127.0.0.1", int(port)


def _stop_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@click.command()
@config_option
@brokers_option
@click.option(
    "--http",
    default="127.0.0.1:6066",
    show_default=True,
    callback=_address,
    metavar="HOST:PORT",
    help="Where to serve /metrics, /healthz, /readyz and /livez.",
)
@click.option("--verbose", is_flag=True, help="Also log what Faust and the Kafka clients say.")
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", show_default=True)
def worker(
    config: Path | None, brokers: str | None, http: tuple[str, int], verbose: bool, log_format: str
) -> None:
    """Run the streams. Start more workers to scale."""
    from patternstream.agents.config import load_config

    configured = load_config(config, brokers)
    _stop_on_sigterm()
    with suppress(KeyboardInterrupt):
        from patternstream.agents.monitoring.health import Health
        from patternstream.agents.worker import run_worker

        start_logging(logging.INFO, verbose, as_json=log_format == "json")
        announce_compiling(logging.getLogger(__name__).info)
        run_worker(configured, *http, Health(configured.worker.stall_seconds), threading.Event())


@click.command()
@click.option("--stream", help="Show this stream alone.")
@click.option("--group", help="Show this group alone, of a stream with group_by.")
@click.option("--from-start", is_flag=True, help="Begin with the oldest report.")
@click.option("--last", is_flag=True, help="Print each stream's newest report, and exit.")
@json_option
@config_option
@brokers_option
def tail(
    stream: str | None,
    group: str | None,
    from_start: bool,
    last: bool,
    as_json: bool,
    config: Path | None,
    brokers: str | None,
) -> None:
    """Follow the reports."""
    from rich.console import Console

    from patternstream.agents.clients.tail import ReportTail, last_reports
    from patternstream.agents.config import load_config
    from patternstream.display.live import report_view
    from patternstream.display.tables import render
    from patternstream.pipeline.decoding.group_names import group_name

    start_logging(logging.WARNING)
    _stop_on_sigterm()
    configured, group = load_config(config, brokers), group and group_name(group)
    if last:
        if from_start:
            raise click.UsageError("--last and --from-start do not go together")
        for report in last_reports(configured, stream, group):
            if as_json:
                print_json(report)
            else:
                Console().print(render(report, _ROWS_SHOWN, "add --json"))
        return
    with suppress(KeyboardInterrupt), closing(ReportTail(configured, stream, from_start, group)) as reports:
        while as_json:
            for report in reports.poll():
                print_json(report)
        with report_view(Console(), configured) as show:
            while True:
                for report in reports.poll():
                    show(report)


@click.command()
@config_option
@brokers_option
@click.option(
    "--http",
    default="127.0.0.1:6067",
    show_default=True,
    callback=_address,
    metavar="HOST:PORT",
    help="Where to serve.",
)
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="Answer to this Host header and to localhost, and to no other.",
)
def serve(config: Path | None, brokers: str | None, http: tuple[str, int], hosts: tuple[str, ...]) -> None:
    """Show the reports on a live page, and give them as JSON. It writes nothing."""
    from patternstream.agents.config import load_config
    from patternstream.pictures.server import serving_page

    start_logging(logging.WARNING)
    _stop_on_sigterm()
    with suppress(KeyboardInterrupt), serving_page(load_config(config, brokers), *http, hosts) as address:
        click.echo(f"The reports are at {address}")
        threading.Event().wait()


@click.command()
@click.option(
    "--seconds", type=click.FloatRange(0, min_open=True), help="Stop this long after the shop opens."
)
@click.option("--brokers", help="host:port of a Kafka to use in place of the embedded broker.")
def demo(seconds: float | None, brokers: str | None) -> None:
    """Watch a worker mine a simulated shop whose habits change."""
    _stop_on_sigterm()
    with suppress(KeyboardInterrupt):
        from patternstream.demo.runner import run_demo

        start_logging(logging.WARNING)
        announce_compiling()
        run_demo(seconds, brokers)


@click.command()
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="Stop after this long.")
@brokers_option
def shop(seconds: float | None, brokers: str | None) -> None:
    """Send the demo's shop to the topics demo.orders and demo.clicks."""
    _stop_on_sigterm()
    with suppress(KeyboardInterrupt):
        from patternstream.demo.runner import run_shop

        run_shop(seconds, brokers, click.echo)
