import json
import os
from itertools import islice

from tests.support.deployment import eventually
from tests.support.traffic import by_group, final_reports_of_file, timed_records

SETTINGS = {"window": 200, "slide": 100, "support": 0.1, "group_by": "store", "watch": ["every"]}


def test_groups_are_the_files_with_one_shard_and_after_a_reset_to_three(real_broker, deployment, tmp_path):
    records = list(islice(timed_records(1), 3000))
    expected = by_group(final_reports_of_file(records, SETTINGS, tmp_path))
    stream = SETTINGS | {"watch": [["every"]], "metrics_top": 5}
    deployment.configure(stores=stream)
    worker = deployment.start_worker().ready()
    (file := tmp_path / "orders.csv").write_text(
        "Order;Shop;Item;ts\n"
        + "".join(
            f"{n};{each.get('store', '')};{'|'.join(each['items'])};{each['ts']}\n"
            for n, each in enumerate(records)
        )
    )
    sent = deployment.run(
        "send", file, "--stream=stores", "--items=Item", "--item-separator=|", "--group-by=Shop"
    )
    assert sent.returncode == 0, sent.stderr
    eventually(lambda: by_group(deployment.finals("stores")) == expected, lambda: worker.log)
    eventually(lambda: worker.metric("patternstream_watched_support_ratio") == 1, "the watched gauge")
    assert worker.metric("patternstream_groups") == 10 > len(expected) > 5  # one is too small for a report
    assert "store 1" not in worker.get("/metrics")[1] + worker.log
    worker.stop()

    earlier = len(deployment.finals("stores"))
    deployment.configure(stores=stream | {"shards": 3})
    assert "shards was 1" in deployment.run("check").stdout
    assert deployment.run("streams", "reset", "stores", "--yes").returncode == 0
    worker = deployment.start_worker().ready()
    eventually(lambda: by_group(deployment.finals("stores")[earlier:]) == expected, lambda: worker.log)
    eventually(lambda: worker.metric("patternstream_groups") == 10, "the groups of all shards")
    assert worker.metric("patternstream_groups", shard="2") < 10
    last = deployment.run("tail", "--last", "--json", "--group", "store 1")
    assert json.loads(last.stdout)["group"] == "store 1"
    assert "exact, like 'store " in deployment.run("tail", "--last", "--group", "Store 1").stderr
    table = deployment.run("streams", "list", env=os.environ | {"COLUMNS": "80"}).stdout
    assert "stores " in table and "running" in table and "…" not in table
    (status,) = json.loads(deployment.run("streams", "list", "--json").stdout)
    assert status["state"] == "running" and not status["is_of_earlier_run"]
