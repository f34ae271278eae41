import socket
import subprocess
import sys

import pytest
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from deploy.kafka.node import HOST, POM, KafkaNode, NodeError, free_port, missing_tools
from patternstream.agents.kafka.mock_broker import is_embedded

pytestmark = pytest.mark.slow


def create(address, topic):
    admin = AdminClient({"bootstrap.servers": address})
    admin.create_topics([NewTopic(topic, 1)])[topic].result(30)


def first_value(address, topic):
    consumer = Consumer({"bootstrap.servers": address, "group.id": topic, "enable.auto.commit": False})
    try:
        consumer.assign([TopicPartition(topic, 0, 0)])
        return consumer.poll(30).value()
    finally:
        consumer.close()


def test_the_node_is_not_taken_for_the_embedded_broker(real_broker):
    cluster_id = Producer({"bootstrap.servers": real_broker.address}).list_topics(timeout=30).cluster_id
    assert cluster_id
    assert not is_embedded(cluster_id)


def test_asking_for_a_topic_does_not_create_it(real_broker):
    metadata = Producer({"bootstrap.servers": real_broker.address}).list_topics("node-absent", timeout=30)
    assert metadata.topics["node-absent"].error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART


def test_an_aborted_transaction_is_not_read(real_broker):
    create(real_broker.address, "node-transactions")
    producer = Producer({"bootstrap.servers": real_broker.address, "transactional.id": "node"})
    producer.init_transactions(30)
    for value, end in [(b"aborted", producer.abort_transaction), (b"kept", producer.commit_transaction)]:
        producer.begin_transaction()
        producer.produce("node-transactions", value)
        assert producer.flush(30) == 0
        end(30)
    assert first_value(real_broker.address, "node-transactions") == b"kept"


def test_a_killed_node_starts_again_with_its_data(real_kafka, tmp_path):
    with KafkaNode(tmp_path) as node:
        create(node.address, "kept")
        producer = Producer({"bootstrap.servers": node.address, "log_level": 0})
        producer.produce("kept", b"milk")
        assert producer.flush(30) == 0
        node.kill()
        node.start()
        assert first_value(node.address, "kept") == b"milk"


def test_a_failed_start_quotes_the_log(real_kafka, tmp_path):
    with pytest.raises(NodeError, match=r"Invalid value many for configuration num\.partitions"):
        KafkaNode(tmp_path, properties={"num.partitions": "many"}).start()


def test_a_busy_port_is_named(real_kafka, tmp_path):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(NodeError, match=f"cannot listen on {HOST}:{port}"):
            KafkaNode(tmp_path, port).start()


def test_terminating_the_command_ends_its_node(real_kafka, tmp_path):
    port = free_port()
    command = [sys.executable, POM.with_name("node.py"), "--port", str(port), "--folder", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert f"{HOST}:{port}" in process.stdout.readline()
            socket.create_connection((HOST, port)).close()
        finally:
            process.terminate()
    assert process.returncode == 0
    socket.create_server((HOST, port)).close()  # raises while anything listens there


def test_an_old_java_and_an_absent_maven_are_both_named(tmp_path, monkeypatch):
    java = tmp_path / "java"
    java.write_text("#!/bin/sh\necho 'openjdk version \"11.0.2\"' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert missing_tools() == "a local Kafka needs Java 17 or newer and Maven on the PATH"


def test_a_free_port_is_kept_for_its_server():
    ports = [free_port() for _ in range(600)]  # so many that chance would repeat one
    assert len(set(ports)) == len(ports)
    socket.create_server((HOST, ports[0])).close()
