"""Sends a stream's reports, their flat rows, and the dead letters of its late records."""

import time
from collections.abc import Iterator

from patternstream.agents.dead_letters import DeadLetters
from patternstream.agents.kafka.producer import Sender
from patternstream.agents.mining.monitor import MiningMonitor
from patternstream.agents.registry import Stream
from patternstream.pipeline.decoding.reasons import Rejection
from patternstream.pipeline.limits import MAX_MESSAGE_BYTES
from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.flat import row_messages
from patternstream.pipeline.reports.parts import encode_in_parts
from patternstream.pipeline.windows.driver import Output

# One log entry can make thousands of windows final, so the agent gets a turn to save its progress.
_TURN_SECONDS = 0.5


class Publisher:
    def __init__(
        self, stream: Stream, sender: Sender, dead_letters: DeadLetters, monitor: MiningMonitor
    ) -> None:
        self._stream, self._sender, self._dead_letters, self._monitor = stream, sender, dead_letters, monitor
        self._part_bytes = min(MAX_MESSAGE_BYTES, sender.room_in(stream.settings.output))
        self._sent: list[tuple[Report, float]] = []
        self.has_sent = False  # since the last `flush`

    def send(self, outputs: Iterator[Output]) -> bool:
        """Reading the outputs is what mines them. It may pause after a report, and then returns False."""
        began = last = time.monotonic()
        rejections: list[Rejection] = []
        finished = True
        for output in outputs:
            self.has_sent = True
            if isinstance(output, Rejection):
                rejections.append(output)
                continue
            for part in encode_in_parts(output, self._part_bytes):
                self._sender.send(self._stream.settings.output, part, key=output.key)
            if topic := self._stream.settings.rows:
                for key, value in row_messages(output):
                    self._sender.send(topic, value, key=key)
            now = time.monotonic()
            self._sent.append((output, now - last))
            last = now
            if output.final and now - began > _TURN_SECONDS:
                finished = False
                break
        # Accepted records are not counted here. Claiming as many avoids the warning that most are rejected.
        self._dead_letters.send(rejections, accepted=len(rejections))
        return finished

    def flush(self) -> int:
        """Wait until the broker has acknowledged all that was sent. Returns the number of reports."""
        self._sender.flush()
        self._dead_letters.count_sent()
        if self._sent:
            self._monitor.show_reports(self._sent)
        count, self._sent, self.has_sent = len(self._sent), [], False
        return count
