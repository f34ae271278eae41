"""/metrics, /healthz, /readyz and /livez, and nothing else."""

import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import REGISTRY, MetricsHandler
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from patternstream.agents.errors import FatalError
from patternstream.agents.monitoring.gauges import STALLED, STOPPED, Gauge, Readings
from patternstream.agents.monitoring.health import Health


class PartsCollector(Collector):
    """The gauges of the parts that a worker runs at the moment of a scrape."""

    def __init__(self, health: Health) -> None:
        self._health = health

    def collect(self) -> list[GaugeMetricFamily]:
        families: dict[Gauge, GaugeMetricFamily] = {}
        for part, status in self._health.parts().items():
            readings: Readings = {
                STOPPED: {part: float(bool(status.error))},
                STALLED: {part: float(self._health.is_stalled(status))},
                **status.readings,
            }
            for gauge, reading in readings.items():
                name = f"patternstream_{gauge.name}"
                if gauge not in families:
                    families[gauge] = GaugeMetricFamily(name, gauge.help)
                for label, value in (reading if isinstance(reading, Mapping) else {"": reading}).items():
                    own = zip(
                        gauge.label.split(), label if isinstance(label, tuple) else [label], strict=False
                    )
                    families[gauge].add_sample(name, status.labels | dict(own), value)
        return list(families.values())


@contextmanager
def serving(host: str, port: int, health: Health) -> Iterator[None]:
    checks = {"/healthz": health.problems, "/readyz": health.not_ready, "/livez": health.not_alive}

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = urlsplit(self.path).path
            if path == "/metrics":
                super().do_GET()
            elif path not in checks:
                self._answer(HTTPStatus.NOT_FOUND, ["not found"])
            elif problems := checks[path]():
                self._answer(HTTPStatus.SERVICE_UNAVAILABLE, problems)
            else:
                self._answer(HTTPStatus.OK, ["ok"])

        def _answer(self, status: HTTPStatus, lines: list[str]) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write("".join(f"{line}\n" for line in lines).encode())

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: Any) -> None:
            """A probe that hangs up early is no news."""

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise FatalError(
            f"cannot serve on {host}:{port} ({error.strerror}): choose another with --http"
        ) from None
    with server:
        REGISTRY.register(collector := PartsCollector(health))
        threading.Thread(target=server.serve_forever, args=(0.2,), name="http", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
            REGISTRY.unregister(collector)
