"""Send some visits with kafka-python: python produce.py [BROKERS] [TOPIC]"""

import json
import sys

from kafka import KafkaProducer

brokers = sys.argv[1] if len(sys.argv) > 1 else "localhost:9092"
topic = sys.argv[2] if len(sys.argv) > 2 else "events.sequences"

producer = KafkaProducer(bootstrap_servers=brokers)
for visitor in range(100):
    for page in ["home", "search", "cart"] if visitor % 4 else ["home", "offers"]:
        # The key is the sequence's id. It also keeps a visitor's events in order.
        producer.send(topic, key=f"visitor {visitor}".encode(), value=json.dumps({"items": [page]}).encode())
producer.close()
