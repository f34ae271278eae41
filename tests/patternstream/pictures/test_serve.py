import subprocess
from contextlib import closing, contextmanager

from msgspec.structs import replace
from playwright.sync_api import expect

from deploy.kafka.node import KafkaNode
from patternstream import mine_itemsets
from patternstream.pipeline.reports.parts import encode_in_parts
from tests.conftest import Broker
from tests.support.deployment import COMMAND, Deployment, eventually
from tests.support.servers import ask


@contextmanager
def serving(deployment):
    command = [*COMMAND, "serve", "--config", deployment.config, "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()
    assert process.returncode == 0


def publish(deployment, stream, group, numbers, item="tea"):
    made = mine_itemsets([[item, "cake", *"abcd"]] * 30 + [["coffee"]] * 170)
    for number in numbers:
        report = replace(made, stream=stream, group=group, id=f"{stream}/run/{group}/{number}")
        deployment.produce(deployment.output, encode_in_parts(report, 6000), key=report.key.encode())
    return report.to_dict()


def test_the_live_page_and_the_api_through_an_outage(real_kafka, page, tmp_path):
    with (
        KafkaNode(tmp_path / "kafka") as node,
        closing(Deployment(Broker(node.address, real=True), tmp_path)) as deployment,
    ):
        deployment.configure(shops={"group_by": "shop"}, plain={})
        deployment.create_topic(deployment.output, 1)
        publish(deployment, "shops", "closed long ago", [1])
        plain = publish(deployment, "plain", None, range(150))
        groups = {
            name: publish(deployment, "shops", name, [1, 2], name or "none") for name in ("", "a/b <i>")
        }
        deployment.produce(deployment.output, [b"not a report", None], key=b"plain")
        with serving(deployment) as url:
            api = f"{url}/api/streams"
            eventually(
                lambda: ask(f"{api}/shops/latest?group=a/b%20%3Ci%3E")[1] == groups["a/b <i>"], "the groups"
            )
            assert (ask(f"{api}/plain/latest")[1], ask(f"{api}/shops/latest?group=")[1]) == (
                plain,
                groups[""],
            )
            assert [(each["groups"], each["stale"]) for each in ask(api)[1]] == [
                (["", "a/b <i>"], False),
                ([], False),
            ]
            assert ask(f"{api}/none/latest")[0] == ask(f"{api}/shops/latest?group=x")[0] == 404
            assert [
                ask(api, Host=name)[0] for name in ("evil.example", "localhost:1", "127.0.0.1.example")
            ] == [403, 200, 403]
            assert ask(api, "POST")[0] == 405

            page.goto(url)
            page.select_option("#group", "")
            expect(page.locator("h1")).to_have_text("shops, no value")
            page.select_option("#group", "a/b <i>")
            expect(page.locator("h1")).to_have_text("shops, a/b <i>")
            page.fill("#item", "COFFEE")
            expect(page.locator("td:first-child")).to_have_text(["coffee"])
            page.fill("#item", "")

            node.kill()
            expect(page.locator("#status")).to_contain_text("Stale: Kafka cannot be read")
            assert ask(f"{api}/plain/latest")[1] == plain
            node.start()
            publish(deployment, "shops", "a/b <i>", [3], "umbrella")
            expect(page.locator("main")).to_contain_text("umbrella")
            expect(page.locator("#status")).to_be_hidden()
            page.select_option("#window", "shops/run/a/b <i>/1")
            expect(page.locator("main")).not_to_contain_text("umbrella")
        expect(page.locator("#status")).to_contain_text("serve does not answer")
        node.kill()
