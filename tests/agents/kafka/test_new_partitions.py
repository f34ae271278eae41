import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from confluent_kafka import Producer

from patternstream.agents.connections import KafkaSettings
from patternstream.agents.kafka import producer

# Many small requests, retried at once, so that some arrive just as the partition begins.
EAGER = {"linger.ms": 0, "batch.num.messages": 1, "retry.backoff.ms": 1, "retry.backoff.max.ms": 2}
EAGER |= {"topic.metadata.refresh.fast.interval.ms": 5, "log_level": 0}


def test_all_that_is_acknowledged_is_stored_while_a_topic_is_recreated(real_broker, deployment, monkeypatch):
    monkeypatch.setattr(producer, "Producer", lambda options: Producer(options | EAGER))
    kafka = KafkaSettings(brokers=real_broker.address)
    for topic in map(deployment.topic, "abcd"):
        deployment.create_topic(topic, 1)
        with ExitStack() as stack, deployment.admin() as admin, ThreadPoolExecutor(1) as pool:
            senders = [stack.enter_context(closing(producer.Sender(kafka))) for _ in range(24)]
            for sender in senders:
                sender.append(topic, 0, [b"before"])
            deployment.delete_topic(topic)
            time.sleep(0.1)
            created, sent = pool.submit(admin.create_topics, {topic: {"num_partitions": 1}}), set()
            for _ in range(30):
                for sender in senders:
                    sent.add(value := b"%d" % len(sent))
                    sender.send(topic, value)
                time.sleep(0.001)
            created.result()
            for sender in senders:
                sender.flush()
        assert sent - {message.value for message in deployment.messages(topic)} == set()
