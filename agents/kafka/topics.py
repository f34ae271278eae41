"""Creating, checking and trimming topics."""

import logging
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import chain, combinations

from confluent_kafka import KafkaError, KafkaException
from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource

from patternstream.agents.config import WorkerSettings
from patternstream.agents.errors import FatalError
from patternstream.agents.kafka.cluster import Cluster, TopicInfo
from patternstream.agents.kafka.errors import failure, giving_up

log = logging.getLogger(__name__)

SOURCE_PARTITIONS = 4
# The workers delete what they no longer need. Anything else that deletes would lose a window.
_KEEP_EVERYTHING = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
# Disk is freed a segment at a time, and Confluent Cloud allows none smaller. One record at the limits can
# pack to over a megabyte.
INTERNAL_CONFIG = _KEEP_EVERYTHING | {"segment.bytes": str(50 << 20), "max.message.bytes": str(4 << 20)}
# A service may refuse these. What it sets in their place is checked afterwards.
_OPTIONAL = ("segment.bytes", "max.message.bytes", "retention.bytes", "cleanup.policy")
_REFUSED_SETTING = (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG, KafkaError.INVALID_REQUEST)
_NOT_ALLOWED = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.CLUSTER_AUTHORIZATION_FAILED)
_DENIED = (
    errors.TopicAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.PolicyViolationError,
)
_READY_SECONDS = 30
_DELETE_RECORDS = 21  # the request's key in Kafka's protocol


@contextmanager
def _admin(cluster: Cluster, doing: str) -> Iterator[KafkaAdminClient]:
    with giving_up(doing), closing(cluster.connect_kafka_python_admin()) as admin:
        yield admin


def ensure_topic(
    cluster: Cluster, topic: str, partitions: int, config: Mapping[str, str] | None = None
) -> TopicInfo:
    if info := cluster.describe(topic):
        return info
    create_topic(cluster, topic, partitions, config or {})
    log.info("created topic %s", topic)
    return _await_partitions(cluster, topic, 1)


def create_topic(
    cluster: Cluster, topic: str, partitions: int, config: Mapping[str, str], only_ask: bool = False
) -> None:
    """It goes without as few of the optional settings as the broker allows. Raises FatalError."""
    optional, first = [key for key in _OPTIONAL if key in config], None
    for dropped in chain.from_iterable(combinations(optional, size) for size in range(len(optional) + 1)):
        kept = {key: value for key, value in config.items() if key not in dropped}
        if not (refusal := cluster.create(topic, partitions, kept, only_ask)):
            if first:
                log.warning(
                    "topic %s goes without %s, as the broker says: %s",
                    topic,
                    " and ".join(dropped),
                    first.str(),
                )
            return
        first = first or refusal
        if refusal.code() not in _REFUSED_SETTING:
            break
    assert refusal
    if refusal.code() in _NOT_ALLOWED:
        raise FatalError(
            f"topic {topic} is missing and this user may not create it ({refusal.str()}): "
            f"create it with {partitions} partition(s){f' and {_listed(config)}' if config else ''}"
        )
    if refusal.code() in _REFUSED_SETTING:
        needs = f" and {_listed(kept)}, without which windows would be lost" if kept else ""
        raise FatalError(
            f"the broker will not create topic {topic} ({refusal.str()}): create it yourself, with at least "
            f"{partitions} partition(s){needs}"
        )
    with giving_up(f"create topic {topic}"):
        raise failure(refusal, f"create topic {topic}")


def ensure_stream_partitions(cluster: Cluster, worker: WorkerSettings, partitions: int) -> None:
    for topic in (worker.log_topic, worker.checkpoint_topic):
        ensure_internal_topic(cluster, topic, partitions)


def ensure_internal_topic(cluster: Cluster, topic: str, partitions: int) -> None:
    info = ensure_topic(cluster, topic, partitions, INTERNAL_CONFIG)
    if cluster.embedded:
        if info.partitions < partitions:
            raise FatalError(f"the embedded broker holds at most {info.partitions} streams: use a real Kafka")
        return
    check_internal_topic(cluster, topic)
    if info.partitions < partitions:
        with _admin(cluster, f"prepare topic {topic}") as admin:
            try:
                with suppress(errors.InvalidPartitionsError):  # another worker has added them
                    admin.create_partitions({topic: partitions})
            except _DENIED as error:
                raise FatalError(
                    f"topic {topic} needs a partition for each shard of each stream ever named or reset, "
                    f"and the broker adds none ({_said(error)}): raise it to {partitions}"
                ) from None
    _await_partitions(cluster, topic, partitions)


def _said(error: Exception) -> str:
    """kafka-python prints the whole request and response around the broker's message."""
    found = re.search(r"error_message=(['\"])(.+?)\1[,)]", str(error))
    return found[2] if found else type(error).__name__


def check_internal_topic(cluster: Cluster, topic: str) -> None:
    """Raises FatalError if the topic would lose windows, or could never be trimmed. It changes nothing."""
    with _admin(cluster, f"check topic {topic}") as admin:
        _check_retention(admin, topic)
        # Not `api_versions`, which raises at any request that kafka-python does not know.
        offered = admin.get_broker_version_data(
            admin.describe_cluster()["brokers"][0]["broker_id"]
        ).api_versions
        if _DELETE_RECORDS not in offered:
            raise FatalError(
                f"this cluster lacks DeleteRecords, so {topic} would grow without bound: use one that has it"
            )


def _check_retention(admin: KafkaAdminClient, topic: str) -> None:
    described = admin.describe_configs([ConfigResource("TOPIC", topic)], config_filter="all")
    config = described.get("topic", {}).get(topic)
    if not config:
        # kafka-python drops the broker's error, so a refusal looks like a topic with no configuration.
        log.warning(
            "cannot check the retention of %s: grant this user DescribeConfigs on it, or see that it has %s",
            topic,
            _listed(_KEEP_EVERYTHING),
        )
        return
    for key, wanted in _KEEP_EVERYTHING.items():
        # A hosted service may leave out a setting that it does not have.
        if (found := config.get(key, {}).get("value")) not in (wanted, None):
            raise FatalError(f"topic {topic} has {key}={found}, which would lose windows: set {key}={wanted}")


def _listed(config: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in config.items())


def _await_partitions(cluster: Cluster, topic: str, partitions: int) -> TopicInfo:
    deadline = time.monotonic() + _READY_SECONDS
    while time.monotonic() < deadline:
        with suppress(KafkaException):  # no leader yet
            if (info := cluster.describe(topic)) and info.partitions >= partitions:
                cluster.ends(topic, list(range(info.partitions)))
                return info
        time.sleep(0.05)
    raise FatalError(f"topic {topic} has no leader after {_READY_SECONDS} s: check the cluster's health")


def delete_before(cluster: Cluster, partition: int, offsets: Mapping[str, int]) -> None:
    """A failure costs only disk, until the next call."""
    if cluster.embedded:
        return
    try:
        with _admin(cluster, f"trim {' and '.join(offsets)}") as admin:
            admin.delete_records(
                {TopicPartition(topic, partition): offset for topic, offset in offsets.items()}
            )
    except FatalError as error:
        log.warning("%s. Until then they grow", error)
