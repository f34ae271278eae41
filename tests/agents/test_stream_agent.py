import asyncio
from unittest.mock import MagicMock

import pytest

from patternstream.agents import stream_agent
from patternstream.agents.errors import Stopping


class StopsAtOnce(stream_agent.StreamAgent):
    job = "test"

    def read(self):
        return None

    async def process(self, values):
        self.stop()


def test_a_stopped_agent_asks_for_a_restart_only_once_it_is_wanted_again(monkeypatch):
    monkeypatch.setattr(stream_agent, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(stream_agent, "_PullChannel", MagicMock())

    async def run():
        agent = StopsAtOnce(MagicMock(), MagicMock(), MagicMock(), "orders", MagicMock())
        agent.follow("a stream")
        running = asyncio.ensure_future(agent._run(None))
        await asyncio.wait([running], timeout=0.5)
        assert not running.done()
        agent.follow("a stream")
        with pytest.raises(Stopping):
            await running

    asyncio.run(run())
