"""One set of connection settings, as each client library wants them."""

import logging
import ssl
from typing import Any

from patternstream.agents.connections import KafkaSettings
from patternstream.agents.kafka.tokens import tokens_for
from patternstream.pipeline.settings import SettingsError

CLIENT_ID = "patternstream"
# Azure drops a connection that is idle for 240 s, and tells neither end.
IDLE_MS = 180_000
# The broker answers as soon as there is a message, so this delays only a seek. Short polls cost CPU all day.
LONG_POLL = {"fetch.wait.max.ms": 5000}


def tls_context(kafka: KafkaSettings) -> ssl.SSLContext | None:
    if not kafka.uses_tls:
        return None
    try:
        context = ssl.create_default_context(cafile=kafka.ca_file)
        # By default Python refuses authorities that librdkafka and Kafka's own clients accept.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if kafka.cert_file:
            # With no password given, OpenSSL would prompt for one.
            context.load_cert_chain(kafka.cert_file, kafka.key_file, kafka.key_password or "")
    except OSError as error:
        raise SettingsError(
            f"cannot load the TLS files ({error}): check ca_file, cert_file, key_file and key_password"
        ) from None
    return context


def _mechanism(kafka: KafkaSettings) -> str | None:
    """MSK takes its signed tokens by OAUTHBEARER."""
    return "OAUTHBEARER" if kafka.uses_tokens else kafka.sasl_mechanism if kafka.uses_sasl else None


def librdkafka_options(kafka: KafkaSettings) -> dict[str, Any]:
    options = {
        "bootstrap.servers": ",".join(kafka.addresses),
        "client.id": CLIENT_ID,
        "logger": logging.getLogger("librdkafka"),
        "security.protocol": kafka.security_protocol,
        "sasl.mechanism": _mechanism(kafka),
        "oauth_cb": (tokens := tokens_for(kafka)) and tokens.for_librdkafka,
        "socket.keepalive.enable": True,
        "connections.max.idle.ms": IDLE_MS,
        "sasl.username": kafka.username,
        "sasl.password": kafka.password,
        # Left to itself, librdkafka would ignore SSL_CERT_FILE, which the other clients follow.
        "ssl.ca.location": kafka.ca_file or ssl.get_default_verify_paths().cafile,
        "ssl.certificate.location": kafka.cert_file,
        "ssl.key.location": kafka.key_file,
        "ssl.key.password": kafka.key_password,
        "reconnect.backoff.max.ms": 1000,
        "enable.metrics.push": False,
    }
    return {key: value for key, value in options.items() if value is not None}


def consumer_options(kafka: KafkaSettings, group: str) -> dict[str, Any]:
    """For a librdkafka consumer that is told where to read, and stores no position of its own."""
    return librdkafka_options(kafka) | {
        "group.id": group,
        "group.protocol": "classic",  # the default is to change, and the other refuses our session settings
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "auto.offset.reset": "error",
        "isolation.level": "read_committed",
        "check.crcs": True,
        "fetch.wait.max.ms": 100,
        "fetch.error.backoff.ms": 100,
        "fetch.queue.backoff.ms": 10,  # the default idles for a second whenever the queue has filled
        "queued.max.messages.kbytes": 16_384,
    }


def kafka_python_options(kafka: KafkaSettings) -> dict[str, Any]:
    return {
        "bootstrap_servers": kafka.addresses,
        "reconnect_backoff_max_ms": 1000,
        "client_id": CLIENT_ID,
        "security_protocol": kafka.security_protocol,
        "ssl_context": tls_context(kafka),
        "sasl_mechanism": _mechanism(kafka),
        "sasl_oauth_token_provider": tokens_for(kafka),
        "connections_max_idle_ms": IDLE_MS,
        "sasl_plain_username": kafka.username,
        "sasl_plain_password": kafka.password,
    }
