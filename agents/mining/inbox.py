import threading
from collections import deque

_MAX_BYTES = 16 << 20


class Inbox:
    """Log entries from the Faust agent. It never blocks the agent: the miner fetches what did not fit."""

    def __init__(self) -> None:
        self._entries: deque[tuple[int, bytes]] = deque()
        self._bytes = 0
        self.end = 0  # past the newest entry offered, whether or not it fitted
        self._filled = threading.Condition()

    def put(self, offset: int, value: bytes) -> None:
        with self._filled:
            self.end = offset + 1
            if self._bytes < _MAX_BYTES:
                self._entries.append((offset, value))
                self._bytes += len(value)
                self._filled.notify()

    def take(self, timeout: float) -> tuple[int, bytes] | None:
        with self._filled:
            if not self._filled.wait_for(lambda: self._entries, timeout):
                return None
            offset, value = self._entries.popleft()
            self._bytes -= len(value)
            return offset, value
