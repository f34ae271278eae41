"""The main job on public data and real Kafka, with the default streams and topics."""

from contextlib import closing

import pytest

from deploy.kafka.node import KafkaNode
from tests.conftest import Broker
from tests.pipeline.sequences.oracle import contains
from tests.support.deployment import Deployment


def test_retail_gives_the_reference_thresholds_with_no_configuration(data, real_kafka, tmp_path):
    with (
        KafkaNode(tmp_path / "kafka") as node,
        closing(Deployment(Broker(node.address, True), tmp_path)) as deployed,
    ):
        deployed.config.write_text(f'[kafka]\nbrokers = "{node.address}"\n')
        deployed.output = "itemsets.frequent"
        deployed.start_worker().ready()
        assert deployed.run("send", data / "itemsets/retail.dat", "--stream", "itemsets").returncode == 0

        report = deployed.report_of("itemsets", 88_162)
        assert {message.partition for message in deployed.messages("events.itemsets")} == {0, 1, 2, 3}
    assert report["thresholds"] == {"listed": 770, "certain": 1053}
    assert len(report["itemsets"]) == 207
    assert sum(itemset["certain"] for itemset in report["itemsets"]) == 126
    assert report["guarantee"] == {"precision": True, "recall": True, "reason": None}


@pytest.mark.parametrize("name", ["BMS.txt", "D10K5S2T6I.txt"])
def test_sampled_patterns_have_their_brute_force_counts(data, real_broker, deployment, name):
    file = data / "sequences" / name
    lines = file.read_text().splitlines()
    sequences = [[set(event.split()) for event in line.split("-1")[:-1]] for line in lines]
    holders = {}
    for number, sequence in enumerate(sequences):
        for item in set().union(*sequence):
            holders.setdefault(item, set()).add(number)
    deployment.configure(clicks={"kind": "sequences", "max_norm": 3})
    deployment.start_worker().ready()
    assert deployment.run("send", file, "--stream", "clicks").returncode == 0

    report = deployment.report_of("clicks", len(sequences))
    assert sum(pattern["draws"] for pattern in report["patterns"]) == 1000
    for found in report["patterns"]:
        pattern = [set(event) for event in found["pattern"]]
        candidates = set.intersection(*(holders[item] for event in pattern for item in event))
        assert found["count"] == sum(contains(sequences[number], pattern) for number in candidates)
