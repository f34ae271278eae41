"""Python's collector of cycles walks every new container, and records and reports make many and no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_seldom() -> None:
    """For our own processes. A caller's keeps its settings."""
    gc.set_threshold(200_000, 10, 10)


@contextmanager
def collector_paused() -> Iterator[None]:
    if not gc.isenabled():  # whoever stopped it, perhaps another thread, starts it again
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
