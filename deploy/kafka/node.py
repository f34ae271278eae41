"""One real Apache Kafka node on loopback, for tests, benchmarks and `make broker`."""

import argparse
import base64
import hashlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Self

HOST = "127.0.0.1"
POM = Path(__file__).resolve().with_name("pom.xml")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
OLDEST_JAVA = 17
START_SECONDS = 120
STOP_SECONDS = 30
# Logged once the controller has admitted the broker and every listener takes requests.
SERVING = "Kafka Server started"
# These favour a quick start over peak speed.
JVM_FLAGS = ("-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
SINGLE_NODE = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "metadata.max.idle.interval.ms": "0",  # or an idle node writes to its metadata log twice a second
    "offsets.topic.num.partitions": "2",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "2",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "log.cleaner.dedupe.buffer.size": str(16 << 20),
}


class NodeError(RuntimeError):
    """The node cannot be started."""


def missing_tools() -> str | None:
    """Say what this machine lacks to run a node, or None if it has it all."""
    missing = []
    if _java_version() < OLDEST_JAVA:
        missing.append(f"Java {OLDEST_JAVA} or newer")
    if not shutil.which("mvn"):
        missing.append("Maven")
    return f"a local Kafka needs {' and '.join(missing)} on the PATH" if missing else None


def free_port() -> int:
    """A port that the system gives to nobody else for about a minute, so a server has time to start on it."""
    # The side that closes a connection first keeps its port in TIME_WAIT, and servers may still bind that.
    with socket.create_server((HOST, 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return int(probe.getsockname()[1])


class KafkaNode:
    """A KRaft node that keeps its data and log in `folder`, and can be started again on them.

    `properties` add to the server's properties, or override them. It loads classes from `folder`/plugins too.
    """

    def __init__(
        self, folder: Path, port: int | None = None, properties: Mapping[str, str] = MappingProxyType({})
    ) -> None:
        self.folder = folder.resolve()
        self.port = port or free_port()
        self.address = f"{HOST}:{self.port}"
        self.log = self.folder / "kafka.log"
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        controller_port = free_port()
        self.properties = {
            **SINGLE_NODE,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{HOST}:{controller_port}",
            "controller.quorum.voters": f"1@{HOST}:{controller_port}",
            "log.dirs": "data",
            **properties,
        }
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def second_broker(self, folder: Path) -> KafkaNode:
        """A broker that joins the cluster which this node formed."""
        other = KafkaNode(folder)
        other.cluster_id = self.cluster_id
        own = {"node.id": "2", "process.roles": "broker", "listeners": f"PLAINTEXT://{other.address}"}
        other.properties = self.properties | own
        return other

    def start(self) -> None:
        """Return once the node serves."""
        if missing := missing_tools():
            raise NodeError(missing)
        _require_free(self.port)
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = self.folder / "server.properties"
        settings.write_text("".join(f"{name}={value}\n" for name, value in self.properties.items()))
        try:
            if not (self.folder / self.properties["log.dirs"] / "meta.properties").exists():
                self._format(settings)
            self._serve(settings)
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        """Shut down cleanly, and by force if that hangs or is interrupted."""
        if self._process:
            try:
                self._process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(STOP_SECONDS)
            finally:
                self.kill()

    def kill(self) -> None:
        """End the node as a crash would."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def wait(self) -> None:
        """Block while the node runs, and raise if it fails."""
        if self._process and self._process.wait() not in (0, 128 + signal.SIGINT, 128 + signal.SIGTERM):
            raise self._failure("ended")

    def _format(self, settings: Path) -> None:
        tool = self._java(
            "kafka.tools.StorageTool", "format", f"--cluster-id={self.cluster_id}", "-c", settings
        )
        if tool.wait():
            raise self._failure("could not format its data folder")

    def _serve(self, settings: Path) -> None:
        server = self._java("kafka.Kafka", settings)
        deadline = time.monotonic() + START_SECONDS
        while SERVING not in self.log.read_text(errors="replace"):
            if server.poll() is not None:
                raise self._failure("ended while starting")
            if time.monotonic() > deadline:
                raise self._failure(f"did not start in {START_SECONDS} s")
            time.sleep(0.05)

    def _java(self, *arguments: str | Path) -> subprocess.Popen[bytes]:
        command = ["java", *JVM_FLAGS, "-cp", f"{jars() / '*'}{os.pathsep}plugins", *map(str, arguments)]
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return self._process

    def _failure(self, what: str) -> NodeError:
        # Stack frames and the chatter of shutting down would push the cause out of the tail.
        lines = self.log.read_text(errors="replace").splitlines()
        notable = [line for line in lines if " INFO " not in line and not line.startswith("\t")]
        tail = "\n".join((notable or lines)[-20:])
        return NodeError(f"Kafka {what}. From {self.log}:\n{tail}")


def _java_version() -> int:
    if not shutil.which("java"):
        return 0
    banner = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)', banner)
    return int(version[1]) if version else 0


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise NodeError(f"cannot listen on {HOST}:{port}: {reason}. Choose another port.") from None


def jars(pom: Path = POM) -> Path:
    """The folder of what a pom names, fetched on first use. It appears whole or not at all."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "patternstream"
    folder = cache / f"{pom.parent.name}-{hashlib.sha256(pom.read_bytes()).hexdigest()[:16]}"
    if folder.is_dir():
        return folder
    print(f"Fetching {pom.parent.name.title()} into {folder}", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        fetched = Path(scratch, "jars")
        command = ["mvn", "-q", "-B", "-f", shutil.copy(pom, scratch), COPY_JARS]
        maven = subprocess.run([*command, f"-DoutputDirectory={fetched}"], capture_output=True, text=True)
        if maven.returncode:
            raise NodeError(
                f"Maven could not fetch {pom.parent.name.title()}:\n{(maven.stdout + maven.stderr)[-3000:]}"
            )
        try:
            fetched.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another process got there first
                raise
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m deploy.kafka.node", description=__doc__)
    parser.add_argument("--port", type=int, default=9092, help="default: %(default)s")
    parser.add_argument("--folder", type=Path, help="where the data is kept; default: .cache/kafka-PORT")
    options = parser.parse_args()
    if not 0 < options.port < 65536:
        parser.error("--port must be from 1 to 65535")
    folder = options.folder or POM.parents[2] / ".cache" / f"kafka-{options.port}"
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), KafkaNode(folder, options.port) as node:
            print(f"Kafka is on {node.address}, with its data in {node.folder}. Ctrl-C stops it.", flush=True)
            node.wait()
    except NodeError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
