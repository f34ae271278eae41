"""An event loop that ends on time. After a crash, Faust's tasks can raise, or outlast being cancelled."""

import asyncio
import logging
from collections.abc import Collection, Coroutine
from contextlib import closing
from typing import Any

log = logging.getLogger("faust")

_CANCEL_SECONDS = 1


def run_loop(main: Coroutine[Any, Any, None]) -> None:
    """As `asyncio.run`, which would wait for ever for a task that ignores its cancellation."""
    with closing(asyncio.new_event_loop()) as loop:
        try:
            loop.run_until_complete(main)
        finally:
            for task in (rest := asyncio.all_tasks(loop)):
                task.cancel()
            loop.run_until_complete(wind_down(rest, _CANCEL_SECONDS))


async def wind_down(tasks: Collection[asyncio.Future[Any]], seconds: float) -> None:
    """Their errors are only logged, so that they do not hide the reason for stopping."""
    done = (await asyncio.wait(tasks, timeout=seconds))[0] if tasks else ()
    for task in done:
        if not task.cancelled() and task.exception():
            log.error("while stopping: %r", task.exception())
