import os
import re
import signal
import subprocess

import pytest

from tests.support.deployment import COMMAND, eventually
from tests.support.servers import ask


def children_of(parent):
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True)
    return [int(pid) for pid, ppid in map(str.split, listing.splitlines()) if int(ppid) == parent]


@pytest.mark.slow
def test_the_demo_shows_both_kinds_of_report_and_then_the_planted_change():
    done = subprocess.run([*COMMAND, "demo", "--seconds", "12"], capture_output=True, text=True, check=True)
    before, after = done.stdout.split("The shop's habits change")
    assert "itemsets in" in before and "patterns in" in before and "umbrella" not in before
    assert re.search(r"What changed\n(.+\n)*?raincoat, umbrella .*up.*new", after)
    assert re.search("emerged: .*raincoat, umbrella", after)
    assert "Traceback" not in done.stderr and "ERROR" not in done.stderr


@pytest.mark.slow
def test_ctrl_c_leaves_nothing_running():
    with subprocess.Popen(
        [*COMMAND, "demo"], stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as demo:
        address = demo.stdout.readline().removeprefix("Pictures: ").strip()
        assert any("itemsets in" in line for line in demo.stdout)
        eventually(lambda: ask(f"{address}/api/streams/demo-orders/latest")[0] == 200, "the page's report")
        (broker,) = children_of(demo.pid)
        os.killpg(demo.pid, signal.SIGINT)
        demo.communicate(timeout=30)
    assert demo.returncode == 0
    with pytest.raises(ProcessLookupError):
        os.kill(broker, 0)
