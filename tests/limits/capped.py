"""Code run in a process of its own, whose memory may grow only so far."""

import gc
import pickle
import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA on mmap")


class Capped:
    """Calls functions of importable modules. `warm_up` runs before the cap is set, to load the kernels."""

    def __init__(self, warm_up):
        command = [sys.executable, "-m", __name__]
        self._process = subprocess.Popen(
            command, cwd=Path(__file__).parents[2], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.call(None, warm_up)

    def call(self, megabytes, function, *arguments):
        """Its result, if it needs no more than this much on top of what the warm process had."""
        pickle.dump((megabytes, function, arguments), self._process.stdin)
        self._process.stdin.flush()
        result = pickle.load(self._process.stdout)
        if isinstance(result, Exception):
            raise result
        return result

    def close(self):
        self._process.kill()
        self._process.communicate()


def _serve():
    unlimited, warm = resource.getrlimit(resource.RLIMIT_DATA)[1], 0
    while sys.stdin.buffer.peek(1):
        megabytes, function, arguments = pickle.load(sys.stdin.buffer)
        cap = warm + megabytes * 10**6 if megabytes else unlimited
        resource.setrlimit(resource.RLIMIT_DATA, (cap, unlimited))
        try:
            result = function(*arguments)
        except Exception as error:
            result = error.with_traceback(None)
        gc.collect()  # a traceback may hold one call's memory into the next
        warm = warm or 1024 * int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1])
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
