"""Your own Faust agent on the sampled patterns: python faust_agent.py worker --without-web

BROKERS and TOPIC in the environment override the defaults.
"""

import logging
import os

import faust

from patternstream import PatternReport, ReportReader

app = faust.App(
    "journey-alerts",
    broker=f"kafka://{os.environ.get('BROKERS', 'localhost:9092')}",
    value_serializer="raw",
)
reports = app.topic(os.environ.get("TOPIC", "patterns.sampled"))


@app.agent(reports)
async def announce_journeys(messages: faust.StreamT[bytes]) -> None:
    reader = ReportReader()
    async for message in messages:
        if isinstance(report := reader.add(message), PatternReport):
            for pattern in report.patterns:
                if pattern.norm > 1 and pattern.support >= 0.5:
                    logging.warning("%.0f%% of visits go %s", 100 * pattern.support, pattern.pattern)


if __name__ == "__main__":
    app.main()
