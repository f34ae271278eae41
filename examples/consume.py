"""Print each report's commonest sampled patterns: python consume.py [BROKERS] [TOPIC]"""

import sys

from kafka import KafkaConsumer

from patternstream import PatternReport, read_reports

brokers = sys.argv[1] if len(sys.argv) > 1 else "localhost:9092"
topic = sys.argv[2] if len(sys.argv) > 2 else "patterns.sampled"

consumer = KafkaConsumer(topic, bootstrap_servers=brokers, auto_offset_reset="earliest")
for report in read_reports(consumer):  # joins a report's parts, and drops repeats
    assert isinstance(report, PatternReport)
    for pattern in report.patterns[:5]:
        print(report.id, pattern.pattern, f"{pattern.support:.0%}", flush=True)
