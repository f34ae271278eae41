"""The settings of the connections to Kafka and to a schema registry."""

import os
import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from patternstream.pipeline.errors import require
from patternstream.pipeline.settings import SettingsError
from patternstream.pipeline.settings.durations import SECOND_US, duration_us
from patternstream.pipeline.settings.records import about

ENVIRONMENT_PREFIX = "PATTERNSTREAM_KAFKA__"
REGISTRY_PREFIX = "PATTERNSTREAM_REGISTRY__"
_ADDRESS = re.compile(r"(\[[0-9A-Fa-f:]+\]|[\w.-]+)(:\d{1,5})?")
_URL = re.compile(rf"https?://{_ADDRESS.pattern}(/[!-~]*)?")
# For each way to log in, the keys that it needs and those that it may have. SCRAM's are PLAIN's.
_LOGINS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "PLAIN": (("username", "password"), ()),
    "OAUTHBEARER": (("token_url", "client_id", "client_secret"), ("scope", "sasl_extensions")),
    "AWS_MSK_IAM": (("region",), ()),
}


def _secret(description: str) -> Meta:
    return Meta(description=description, extra={"secret": True})


class KafkaSettings(Struct, kw_only=True, frozen=True):
    brokers: Annotated[str | tuple[str, ...], about("host:port of one or more brokers.")] = "localhost:9092"
    security_protocol: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], about("As Kafka names it.")
    ] = "PLAINTEXT"
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"],
        about("Used with the SASL protocols."),
    ] = "PLAIN"
    username: Annotated[str | None, about("SASL user.")] = None
    password: Annotated[str | None, _secret("SASL password. Give it in the environment.")] = None
    token_url: Annotated[str | None, _secret("OAuth token endpoint, for the client credentials grant.")] = (
        None
    )
    client_id: Annotated[str | None, about("OAuth client.")] = None
    client_secret: Annotated[str | None, _secret("Its secret. Give it in the environment.")] = None
    scope: Annotated[str | None, about("OAuth scope to ask for.")] = None
    sasl_extensions: Annotated[
        str | None, about('OAuth extensions, like "logicalCluster=lkc-1,identityPoolId=pool-2".')
    ] = None
    region: Annotated[str | None, about("AWS region of the cluster, for AWS_MSK_IAM.")] = None
    ca_file: Annotated[str | None, about("PEM file of the authorities to trust; the system's if unset.")] = (
        None
    )
    cert_file: Annotated[str | None, about("PEM certificate, for mutual TLS.")] = None
    key_file: Annotated[str | None, about("PEM private key of that certificate.")] = None
    key_password: Annotated[str | None, _secret("Password of that key. Give it in the environment.")] = None
    session_timeout: Annotated[str, about("How long a dead worker keeps its partitions.")] = "10s"

    def __repr__(self) -> str:
        return f"KafkaSettings(security_protocol={self.security_protocol!r})"

    def __post_init__(self) -> None:
        # The value is not repeated: a URL pasted here may hold a password.
        require(
            self.addresses and all(map(_ADDRESS.fullmatch, self.addresses)),
            'brokers must be host:port, or several with commas, like "kafka-1:9092,kafka-2:9092"',
        )
        require(1 <= self.session_seconds <= 300, "session_timeout must lie between 1s and 5m")
        self._check_login()
        require(bool(self.cert_file) == bool(self.key_file), "cert_file and key_file go together: set both")
        for key in ("ca_file", "cert_file", "key_file"):
            if path := getattr(self, key):
                require(self.uses_tls, f'{key} needs security_protocol = "SSL" or "SASL_SSL"')
                require(
                    os.access(path, os.R_OK), f"{key} names no readable file: give the path of a PEM file"
                )

    def _check_login(self) -> None:
        needed, optional = _LOGINS.get(self.sasl_mechanism, _LOGINS["PLAIN"]) if self.uses_sasl else ((), ())
        for mechanism, keys in _LOGINS.items():
            for key in {*keys[0], *keys[1]} - {*needed, *optional}:
                if not self.uses_sasl:
                    names = "username and password need" if mechanism == "PLAIN" else f"{key} needs"
                    require(
                        not getattr(self, key), f'{names} security_protocol = "SASL_SSL" or "SASL_PLAINTEXT"'
                    )
                require(
                    not getattr(self, key),
                    f'{key} needs sasl_mechanism = "{mechanism}": set that, or drop it',
                )
        if not all(getattr(self, key) for key in needed):
            words = [
                f"the {key} in {ENVIRONMENT_PREFIX}{key.upper()}"
                if key in ("password", "client_secret")
                else key
                for key in needed
            ]
            raise SettingsError(
                f"{self.sasl_mechanism if self.uses_tokens else self.security_protocol} "
                f"needs {', and '.join(words)}"
            )
        if self.token_url:
            scheme, host = _require_url("token_url", self.token_url)
            require(
                scheme == "https" or not self.uses_tls or host in ("localhost", "127.0.0.1", "::1"),
                "token_url must begin with https://, or client_secret would travel in the clear",
            )
        require(all(self.extensions.values()), 'sasl_extensions must be like "key=value,other=value"')

    @property
    def extensions(self) -> dict[str, str]:
        pairs = (each.partition("=") for each in (self.sasl_extensions or "").split(",") if each)
        return {key.strip(): value.strip() for key, _, value in pairs}

    @property
    def uses_tokens(self) -> bool:
        return self.uses_sasl and self.sasl_mechanism in ("OAUTHBEARER", "AWS_MSK_IAM")

    @property
    def addresses(self) -> list[str]:
        listed = self.brokers.split(",") if isinstance(self.brokers, str) else self.brokers
        return [address.strip() for address in listed if address.strip()]

    @property
    def uses_tls(self) -> bool:
        return self.security_protocol.endswith("SSL")

    @property
    def uses_sasl(self) -> bool:
        return self.security_protocol.startswith("SASL")

    @property
    def session_seconds(self) -> float:
        return duration_us("session_timeout", self.session_timeout) / SECOND_US


class RegistrySettings(Struct, kw_only=True, frozen=True):
    url: Annotated[str | None, _secret("Address of a Confluent-compatible schema registry.")] = None
    username: Annotated[str | None, about("Its user, or API key.")] = None
    password: Annotated[str | None, _secret("Its password. Give it in the environment.")] = None
    ca_file: Annotated[str | None, about("PEM file of the authorities to trust.")] = None

    def __repr__(self) -> str:
        return "RegistrySettings()"

    def __post_init__(self) -> None:
        if self.url or self.username or self.password or self.ca_file:
            _require_url("[registry] url", self.url or "")
        require(
            bool(self.username) == bool(self.password),
            f"[registry] username goes with a password in {REGISTRY_PREFIX}PASSWORD",
        )
        require(
            not self.ca_file or os.access(self.ca_file, os.R_OK), "[registry] ca_file names no readable file"
        )


def _require_url(key: str, url: str) -> tuple[str, str]:
    """Its scheme and host. The value is not repeated, as it may hold a password."""
    require(_URL.fullmatch(url), f"{key} must be like https://host:port/path, with no user or password in it")
    return urlsplit(url).scheme, urlsplit(url).hostname or ""
