"""`patternstream serve`: the page and the JSON API, read-only."""

import asyncio
import hashlib
import ipaddress
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Any

import msgspec
from aiohttp import web

from patternstream.agents.clients.recent import RecentReports
from patternstream.agents.config import Config
from patternstream.agents.errors import FatalError
from patternstream.display.sections import duration
from patternstream.pictures.history import Entry, History, Key
from patternstream.pictures.page import page_html
from patternstream.pictures.views import view_of, window_choices
from patternstream.pipeline.decoding.group_names import group_name

_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# A stream is stale once it has had no report for this many of its usual intervals, and at least this long.
_INTERVALS_MISSED, _FEWEST_SECONDS = 3, 120


def _json(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


class _Site:
    def __init__(self, config: Config, history: History, reports: RecentReports) -> None:
        self._config, self._history, self._reports = config, history, reports
        self._page = page_html().encode()

    async def page(self, request: web.Request) -> web.Response:
        return web.Response(body=self._page, content_type="text/html", charset="utf-8")

    async def streams(self, request: web.Request) -> web.Response:
        keys: dict[str, list[Key]] = {name: [] for name in self._config.streams}
        newest = self._history.newest()
        for key in newest:
            keys.setdefault(key[0], []).append(key)
        found = []
        for name, own in keys.items():
            last, reason = newest[own[-1]] if own else None, self._why_stale(own[-1] if own else None)
            found.append(
                {
                    "name": name,
                    "groups": sorted(group for _, group in own if group is not None),
                    "last_report": last and last.id,
                    "published": last and datetime.fromtimestamp(last.published, UTC),
                    "stale": reason is not None,
                    "reason": reason,
                }
            )
        return _json(found)

    def _why_stale(self, key: Key | None) -> str | None:
        if self._reports.problem or not (key and (entries := self._history.of(key))):
            return self._reports.problem
        settings, age = self._config.streams.get(key[0]), time.time() - entries[-1].published
        interval = (entries[-1].published - entries[0].published) / max(1, len(entries) - 1)
        if settings and settings.extent.timed:
            interval = settings.extent.slide / 1e6
        is_overdue = age > max(_FEWEST_SECONDS, _INTERVALS_MISSED * interval)
        return (
            f"no report for {duration(age)}. The topic is quiet, or no worker runs." if is_overdue else None
        )

    def _find(self, request: web.Request) -> tuple[Key, list[Entry]]:
        """With no `group`, the one that reported last."""
        name, group = request.match_info["name"], request.query.get("group")
        if group is None:
            group = next((each for stream, each in reversed(self._history.newest()) if stream == name), None)
        else:
            group = group_name(group)
        if not (entries := self._history.of((name, group))):
            problem = {
                "error": "there is no report of this stream or group yet: /api/streams lists those with one"
            }
            raise web.HTTPNotFound(
                text=msgspec.json.encode(problem).decode(), content_type="application/json"
            )
        return (name, group), entries

    async def latest(self, request: web.Request) -> web.Response:
        key, entries = self._find(request)
        headers = {"Patternstream-Stale": str(self._why_stale(key) is not None).lower()}
        return web.Response(body=entries[-1].to_json(), content_type="application/json", headers=headers)

    async def view(self, request: web.Request) -> web.Response:
        """For the page alone. It leaves out a view that the page says it has."""
        _, entries = self._find(request)
        ids, item = [entry.id for entry in entries], request.query.get("item", "")
        shown = (
            entries[: ids.index(chosen) + 1] if (chosen := request.query.get("window")) in ids else entries
        )
        answer: dict[str, Any] = {"windows": window_choices(entries)}
        if (
            key := hashlib.sha256(f"{shown[-1].id}\n{item}".encode(errors="replace")).hexdigest()
        ) != request.query.get("known"):
            view = await asyncio.to_thread(lambda: view_of([entry.report() for entry in shown], item))
            answer["view"] = view | {"key": key}
        return _json(answer)


def _application(site: _Site, hosts: Collection[str]) -> web.Application:
    @web.middleware
    async def check_host(
        request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        """Any web site can point a name of its own at 127.0.0.1, and then read what answers to that name."""
        if hosts and _host_in(request.headers.get("Host", "")) not in hosts:
            raise web.HTTPForbidden(text="this server does not answer to that host name: see --allow-host\n")
        return await handler(request)

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    application = web.Application(middlewares=[check_host])
    application.on_response_prepare.append(add_headers)
    application.add_routes(
        [
            web.get("/", site.page),
            web.get("/api/streams", site.streams),
            web.get("/api/streams/{name}/latest", site.latest),
            web.get("/api/streams/{name}/view", site.view),
        ]
    )
    return application


def _host_in(header: str) -> str:
    host, colon, port = header.lower().rpartition(":")
    return (host if colon and port.isdecimal() else header.lower()).strip("[]")


@contextmanager
def serving_page(config: Config, host: str, port: int, more_hosts: Collection[str] = ()) -> Iterator[str]:
    """Serves on other threads, and yields the page's address. Raises FatalError if the port is taken."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise FatalError(
            f"cannot serve on {host}:{port} ({error.strerror}): choose another with --http"
        ) from None
    address, port = listener.getsockname()[:2]
    is_checked = more_hosts or ipaddress.ip_address(address).is_loopback
    hosts = {*_LOOPBACK_NAMES, host.lower(), *map(_host_in, more_hosts)} if is_checked else set()
    history, stop = History(config.streams), threading.Event()

    async def run(site: _Site) -> None:
        await (
            runner := web.AppRunner(_application(site, hosts), access_log=None, shutdown_timeout=1)
        ).setup()
        await web.SockSite(runner, listener).start()
        await asyncio.to_thread(stop.wait)
        await runner.cleanup()

    with listener, closing(RecentReports(config, history.add)) as reports, ThreadPoolExecutor(1) as pool:
        running = pool.submit(asyncio.run, run(_Site(config, history, reports)))
        try:
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        finally:
            stop.set()
        running.result()
