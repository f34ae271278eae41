"""Runs the demo in one process: the worker on the main thread, and the shop and the view on others."""

import math
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import msgspec
from rich.console import Console

from patternstream.agents.clients.tail import ReportTail
from patternstream.agents.config import Config, parse_config
from patternstream.agents.errors import FatalError
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.errors import giving_up
from patternstream.agents.kafka.mock_broker import EmbeddedBroker
from patternstream.agents.kafka.producer import Sender
from patternstream.agents.kafka.topics import SOURCE_PARTITIONS, ensure_topic
from patternstream.agents.monitoring.health import Health
from patternstream.agents.worker import run_worker
from patternstream.demo.shop import Shop
from patternstream.display.live import Show, report_view
from patternstream.pictures.server import serving_page

ORDERS, CLICKS = "demo-orders", "demo-clicks"
_RECORDS_PER_SECOND = 2000
_TICK_SECONDS = 0.05
_WEATHER_PERIOD_SECONDS = 12
_WINDOW = {"window": 4000, "slide": 2000, "baseline": 1, "lateness": "100ms", "idle": "1s"}
_STREAMS = {
    ORDERS: {"kind": "itemsets", "topic": "demo.orders", "support": 0.03, "keep": "closed", **_WINDOW},
    CLICKS: {
        "kind": "sequences",
        "topic": "demo.clicks",
        "min_norm": 2,
        "max_norm": 3,
        "watch": [["product", "cart", "checkout"]],
        **_WINDOW,
    },
}
_WEATHER = {
    False: "Sunshine: ice cream sells with sunscreen. Rain is on its way.",
    True: "The shop's habits change: it rains. Watch the reports catch it.",
}


def run_demo(seconds: float | None, brokers: str | None) -> None:
    """Run for `seconds`, or until interrupted. With no `brokers`, start the embedded broker."""
    with ExitStack() as stack:
        address = brokers or stack.enter_context(EmbeddedBroker()).address
        config = parse_config({"name": "patternstream-demo", "streams": _STREAMS}, address)
        _create_topics(config)
        health, stop = Health(config.worker.stall_seconds), threading.Event()
        try:
            page = stack.enter_context(serving_page(config, "127.0.0.1", 6067))
        except FatalError:  # the usual port is taken
            page = stack.enter_context(serving_page(config, "127.0.0.1", 0))
        show = stack.enter_context(report_view(Console(), config, f"Pictures: {page}"))
        show(f"Starting a worker on {'Kafka' if brokers else 'the embedded broker'}. Ctrl-C stops.")
        pool = stack.enter_context(ThreadPoolExecutor(1))
        shop = pool.submit(_produce_and_show, config, health, stop, seconds, show)
        try:
            run_worker(config, "127.0.0.1", 0, health, stop)
        finally:
            stop.set()
        shop.result()


@giving_up("send the shop's records")
def run_shop(seconds: float | None, brokers: str | None, show: Show) -> None:
    """Produce the shop's records only, for workers that run elsewhere."""
    config = parse_config({"streams": _STREAMS}, brokers)
    _create_topics(config)
    _produce(config, threading.Event(), seconds, show)


@giving_up("create the shop's topics")
def _create_topics(config: Config) -> None:
    cluster = Cluster(config.kafka)
    for stream in config.streams.values():
        ensure_topic(cluster, stream.topics[0], SOURCE_PARTITIONS)


def _produce_and_show(
    config: Config, health: Health, stop: threading.Event, seconds: float | None, show: Show
) -> None:
    try:
        while health.not_ready():
            if stop.wait(_TICK_SECONDS):
                return
        with closing(ReportTail(config, None, from_start=False)) as reports, ThreadPoolExecutor(1) as pool:
            producing = pool.submit(_produce, config, stop, seconds, show)
            try:
                while not producing.done():
                    for report in reports.poll():
                        if report.stream in _STREAMS:
                            show(report)
            finally:
                stop.set()
            producing.result()
    finally:
        stop.set()


def _produce(config: Config, stop: threading.Event, seconds: float | None, show: Show) -> None:
    shop = Shop(seed=1, visitor_prefix=uuid.uuid4().hex[:4] + "-")
    seconds = seconds or math.inf
    period = _WEATHER_PERIOD_SECONDS if math.isinf(seconds) else seconds / 2
    show(_WEATHER[False])
    started, sent = time.monotonic(), 0
    with closing(Sender(config.kafka, bulk=True)) as sender:
        while not stop.wait(_TICK_SECONDS) and (elapsed := time.monotonic() - started) < seconds:
            if (raining := elapsed // period % 2 == 1) != shop.raining:
                shop.raining = raining
                show(_WEATHER[raining])
            while sent < elapsed * _RECORDS_PER_SECOND:
                sent += 1
                sender.send(
                    config.streams[ORDERS].topics[0], msgspec.json.encode(shop.order()), key=str(sent)
                )
                click = shop.click()
                sender.send(config.streams[CLICKS].topics[0], msgspec.json.encode(click), key=click["id"])
        if not stop.is_set():
            sender.flush()
