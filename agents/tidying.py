"""Gives back memory that nothing uses any more. Neither Python nor glibc would do so soon."""

import ctypes
import gc
import time

_EVERY_SECONDS = 10


class Tidying:
    def __init__(self) -> None:
        # glibc keeps the freed pages that lie between live blocks. Other C libraries have no such call.
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
        self._due = 0.0

    def run_if_due(self) -> None:
        if time.monotonic() < self._due:
            return
        gc.collect()  # it goes by the number of objects, and the client libraries' few cycles hold buffers
        if self._trim:
            self._trim(ctypes.c_size_t(0))
        self._due = time.monotonic() + _EVERY_SECONDS
