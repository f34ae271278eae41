"""Which of librdkafka's errors pass, and what to tell the user about those that do not."""

from confluent_kafka import KafkaError, KafkaException

from agents.trouble import Trouble

_PERMISSION = "grant this user the permissions listed in docs/operating.md"
_REMEDIES = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: _PERMISSION,
    KafkaError.GROUP_AUTHORIZATION_FAILED: _PERMISSION,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: _PERMISSION,
    KafkaError.MSG_SIZE_TOO_LARGE: "raise the topic's max.message.bytes",
    KafkaError.INVALID_RECORD: "give the topic cleanup.policy=delete",
    KafkaError.INVALID_SESSION_TIMEOUT: "set kafka.session_timeout within the broker's limits",
    KafkaError._BAD_COMPRESSION: "the topic holds a damaged batch; rename the stream once it has expired",
}


def failure(error: KafkaError, doing: str) -> Exception:
    """Trouble if it will last, and otherwise an exception that the caller's supervisor retries."""
    if remedy := _REMEDIES.get(error.code()):
        return Trouble(f"cannot {doing} ({error.str()}): {remedy}")
    return KafkaException(error)
