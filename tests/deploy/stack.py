"""The Compose services, outside containers. Only their addresses and paths are changed."""

import json
import os
import shutil
import subprocess
import urllib.parse
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from deploy.kafka.node import KafkaNode, free_port
from tests.support.deployment import COMMAND, Worker

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
RULES = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"][0]["rules"]


def mounted(service, path):
    """The repository's file that a service sees at `path`."""
    for volume in SERVICES[service]["volumes"]:
        source, target = volume.split(":")[:2]
        if Path(path).is_relative_to(target):
            return ROOT / source / Path(path).relative_to(target)
    raise AssertionError(f"{service} mounts nothing at {path}")


class Stack(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.workers = folder, []
        self._ports = {port: free_port() for port in (19092, 9092, 9093, 9090)}
        self.kafka = f"127.0.0.1:{self._ports[9092]}"

    def _environment(self, service):
        def local(value):
            for port, free in self._ports.items():
                for host in ("kafka", "127.0.0.1", ""):
                    value = value.replace(f"{host}:{port}", f"127.0.0.1:{free}")
            return value

        return {name: local(value) for name, value in SERVICES[service]["environment"].items()}

    def _spawn(self, name, command, environment):
        log = self.enter_context((self.folder / f"{name}.log").open("w"))
        process = self.enter_context(
            subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        )
        self.callback(process.kill)
        return process

    def start_kafka(self):
        properties = {
            name.removeprefix("KAFKA_").lower().replace("_", "."): value
            for name, value in self._environment("kafka").items()
        }
        node = KafkaNode(self.folder / "kafka", self._ports[9092])
        node.properties = properties | {"log.dirs": "data"}
        node.start()
        self.callback(node.kill)

    def start_worker(self):
        name, _, config, _, _ = command = SERVICES["worker"]["command"]
        assert command == ["worker", "--config", config, "--http", "0.0.0.0:6066"], "as Worker runs it"
        log = self.folder / f"{name}-{len(self.workers)}.log"
        self.workers.append(worker := Worker(mounted(name, config), log, self._environment(name)))
        self.callback(worker.kill)

    def start_shop(self, *flags):
        return self._spawn(
            "shop", [*COMMAND, *SERVICES["shop"]["command"], *flags], self._environment("shop")
        )

    def start_prometheus(self):
        flags = dict(flag.split("=") for flag in SERVICES["prometheus"]["command"])
        original = mounted("prometheus", flags["--config.file"])
        copy = shutil.copytree(original.parent, self.folder / "prometheus") / original.name
        config = yaml.safe_load(copy.read_text())
        (job,) = config["scrape_configs"]
        (discovery,) = job.pop("dns_sd_configs")
        assert (discovery["names"], discovery["port"]) == (["worker"], 6066)
        job["static_configs"] = [{"targets": [f"127.0.0.1:{worker.port}" for worker in self.workers]}]
        copy.write_text(yaml.safe_dump(config))
        flags |= {
            "--config.file": copy,
            "--storage.tsdb.path": self.folder / "series",
            "--web.listen-address": f"127.0.0.1:{self._ports[9090]}",
        }
        self._spawn("prometheus", ["prometheus", *(f"{flag}={value}" for flag, value in flags.items())], {})

    def query(self, expression):
        """The values that are numbers. None if Prometheus is not up, or refuses the query."""
        url = f"http://127.0.0.1:{self._ports[9090]}/api/v1/query?query={urllib.parse.quote(expression)}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with suppress(OSError), opener.open(url, timeout=10) as response:
            values = [series["value"][1] for series in json.load(response)["data"]["result"]]
            return [float(value) for value in values if value != "NaN"]
        return None
