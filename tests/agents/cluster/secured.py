"""One node with a listener for each way of connecting, and the authorizer on."""

import trustme
from cryptography.hazmat.primitives import serialization
from kafka import KafkaAdminClient, admin

from deploy.kafka.node import HOST, KafkaNode, free_port
from tests.support.deployment import eventually

PASSWORD = 'hunter2 =,"é'  # with all that SCRAM and JAAS treat specially
KEY_PASSWORD = "opensesame"
PLAIN_USER = "plain"
CERTIFIED_USER = "certified"
LISTENERS = {
    "TLS": "SSL",
    "MUTUAL": "SSL",
    "MISNAMED": "SSL",
    "LOGIN": "SASL_SSL",
    "BARE": "SASL_PLAINTEXT",
    "BRIEF": "SASL_PLAINTEXT",  # asks for the password again every second
}
_JAAS = "org.apache.kafka.common.security"


class SecuredKafka:
    """Clients with no identity may do anything: they set the tests up, on the plaintext listener."""

    real = True

    def __init__(self, folder):
        self.folder = folder
        self._write_certificates()
        self.node = KafkaNode(folder)
        self.address = self.node.address
        self.addresses = {}
        for name in LISTENERS:
            port = free_port()
            self.addresses[name] = f"{HOST}:{port}"
            self.node.properties["listeners"] += f",{name}://{HOST}:{port}"
        self.node.properties |= self._properties()

    def file(self, name):
        return str(self.folder / f"{name}.pem")

    def _write_certificates(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.file("ca"))
        trustme.CA().cert_pem.write_to_path(self.file("other-ca"))
        for file, host in {"broker": HOST, "misnamed": "elsewhere.invalid"}.items():
            self._write_key(file, leaf := authority.issue_cert(host), serialization.NoEncryption())
            leaf.cert_chain_pems[0].write_to_path(self.file(file), append=True)
        client = authority.issue_cert("client.invalid", common_name=CERTIFIED_USER)
        client.cert_chain_pems[0].write_to_path(self.file("client"))
        self._write_key("client-key", client, serialization.BestAvailableEncryption(KEY_PASSWORD.encode()))

    def _write_key(self, file, leaf, encryption):
        """Kafka reads only PKCS #8."""
        key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
        pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)
        trustme.Blob(pem).write_to_path(self.file(file))

    def _properties(self):
        protocols = LISTENERS | {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
        escaped = PASSWORD.replace('"', r"\\\"").replace("é", r"\u00e9")
        plain = f'{_JAAS}.plain.PlainLoginModule required user_{PLAIN_USER}="{escaped}";'
        scram = f"{_JAAS}.scram.ScramLoginModule required;"
        modules = {"plain": plain, "scram-sha-256": scram, "scram-sha-512": scram}
        return {
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.file("broker"),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.file("ca"),
            "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/,DEFAULT",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.misnamed.ssl.keystore.location": self.file("misnamed"),
            "listener.name.brief.scram-sha-256.connections.max.reauth.ms": "1000",
            "sasl.enabled.mechanisms": ",".join(modules).upper(),
        } | {
            f"listener.name.{listener}.{mechanism}.sasl.jaas.config": module
            for listener in ("login", "bare", "brief")
            for mechanism, module in modules.items()
        }

    def settings(self, listener, **more):
        """The [kafka] table for a listener."""
        protocol = LISTENERS[listener]
        trust = {"ca_file": self.file("ca")} if protocol.endswith("SSL") else {}
        return {"brokers": self.addresses[listener], "security_protocol": protocol} | trust | more

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.address)

    def add_user(self, user, mechanism, password=PASSWORD):
        with self.admin() as client:
            client.alter_user_scram_credentials(
                [admin.UserScramCredentialUpsertion(user, mechanism, password)]
            )

    def allow(self, user, grants):
        """Each grant is (operation, resource type, name). A name that ends in * is a prefix."""
        acls = [admin.ACL(f"User:{user}", "*", *_parts(*grant)) for grant in grants]
        with self.admin() as client:
            assert not client.create_acls(acls)["failed"]
            # The broker learns of them after the controller has answered, and of a new user before them.
            eventually(lambda: client.describe_acls(acls[-1])[0], "the broker to apply the grants")

    def revoke(self, user, grant):
        with self.admin() as client:
            client.delete_acls([admin.ACLFilter(f"User:{user}", "*", *_parts(*grant))])


def _parts(operation, kind, name):
    match = admin.ACLResourcePatternType["PREFIXED" if name.endswith("*") else "LITERAL"]
    pattern = admin.ResourcePattern(admin.ResourceType[kind], name.removesuffix("*"), match)
    return admin.ACLOperation[operation], admin.ACLPermissionType.ALLOW, pattern
