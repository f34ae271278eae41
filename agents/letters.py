"""Dead letters: each bad record, with where it came from and why it was rejected."""

import logging
import time
from collections import Counter
from collections.abc import Sequence

from agents.claims import Stream
from agents.kafka.sending import Sender
from agents.monitoring import metrics
from pipeline.decoding.reasons import Rejection
from pipeline.limits import MAX_KEY_BYTES, MAX_MESSAGE_BYTES

log = logging.getLogger(__name__)

_LOG_EVERY_SECONDS = 600


class DeadLetters:
    def __init__(self, stream: Stream, topic: str, sender: Sender) -> None:
        self._stream, self._topic, self._sender = stream, topic, sender
        self._logged_at: dict[str, float] = {}

    def send(self, rejections: Sequence[Rejection]) -> None:
        """The caller flushes the sender before it counts these records as dealt with."""
        for reason, partition, offset, place, value, key in rejections:
            headers = {
                "patternstream.stream": self._stream.name,
                "patternstream.topic": self._stream.settings.topic,
                "patternstream.partition": str(partition),
                "patternstream.offset": str(offset),
                "patternstream.index": str(place),
                "patternstream.reason": f"{reason.label}: {reason.explanation}",
            }
            if len(value) > MAX_MESSAGE_BYTES or len(key or b"") > MAX_KEY_BYTES:
                headers["patternstream.truncated"] = "true"
                value, key = value[:MAX_MESSAGE_BYTES], key and key[:MAX_KEY_BYTES]
            self._sender.send(self._topic, value, key=key, headers=headers)
        for reason, count in Counter(rejection.reason for rejection in rejections).items():
            metrics.REJECTED.labels(self._stream.name, reason.label).inc(count)
            if time.monotonic() >= self._logged_at.get(reason.label, 0):
                self._logged_at[reason.label] = time.monotonic() + _LOG_EVERY_SECONDS
                log.warning(
                    "%s: sending records to %s: %s", self._stream.name, self._topic, reason.explanation
                )
