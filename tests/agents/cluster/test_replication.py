import pytest
from kafka import KafkaAdminClient

from agents.config import KafkaSettings
from agents.kafka.cluster import Cluster
from agents.kafka.topics import ensure_internal_topic
from agents.trouble import Trouble
from deploy.kafka.node import KafkaNode


def test_internal_topics_take_the_replication_of_the_cluster(real_kafka, tmp_path):
    with KafkaNode(tmp_path / "first", properties={"default.replication.factor": "2"}) as first:
        cluster = Cluster(KafkaSettings(brokers=first.address))
        with pytest.raises(Trouble, match=r"create topic log.*start more brokers"):
            ensure_internal_topic(cluster, "log", 1)

        with first.second_broker(tmp_path / "second") as second:
            ensure_internal_topic(cluster, "log", 1)
            ensure_internal_topic(cluster, "log", 4)
            with KafkaAdminClient(bootstrap_servers=first.address) as admin:
                (topic,) = admin.describe_topics(["log"])
            assert [sorted(partition["replica_nodes"]) for partition in topic["partitions"]] == [[1, 2]] * 4
            second.kill()  # their data is thrown away
        first.kill()
