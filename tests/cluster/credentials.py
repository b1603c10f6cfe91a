"""What nsc makes for brokers in operator mode: keys, JWTs and .creds files."""

import base64
import binascii
import json

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

UNLIMITED = dict.fromkeys(["subs", "data", "payload"], -1)


def nkey(prefix, key):
    """NATS writes a key in base 32, between letters that tell its kind and a checksum."""
    data = base64.b32decode(prefix.ljust(8, "A"))[: len(prefix)] + key
    return base64.b32encode(data + binascii.crc_hqx(data, 0).to_bytes(2, "little")).decode().rstrip("=")


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Identity:
    def __init__(self, kind):
        self.kind, self.key = kind, Ed25519PrivateKey.generate()
        letter = kind[0].upper()
        self.public = nkey(letter, self.key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw))
        self.seed = nkey("S" + letter, self.key.private_bytes(Encoding.Raw, PrivateFormat.Raw, NoEncryption()))

    def vouch_for(self, subject, **claims):
        header = {"typ": "JWT", "alg": "ed25519-nkey"}
        body = {"iss": self.public, "sub": subject.public, "nats": {"type": subject.kind, "version": 2, **claims}}
        signed = ".".join(base64url(json.dumps(part).encode()) for part in (header, body))
        return f"{signed}.{base64url(self.key.sign(signed.encode()))}"


def broker_settings(account):
    """Admits the users of that account to JetStream, which in turn demands a system account."""
    operator, system = Identity("operator"), Identity("account")
    limits = UNLIMITED | dict.fromkeys(["conn", "disk_storage", "streams", "consumer"], -1)
    known = {system.public: operator.vouch_for(system), account.public: operator.vouch_for(account, limits=limits)}
    return f"""
        operator: "{operator.vouch_for(operator)}"
        system_account: {system.public}
        resolver: MEMORY
        resolver_preload: {json.dumps(known)}
    """


def new_user(account):
    """Returns the text of a .creds file."""
    user = Identity("user")
    parts = {"NATS USER JWT": account.vouch_for(user, **UNLIMITED), "USER NKEY SEED": user.seed}
    return "\n".join(f"-----BEGIN {name}-----\n{text}\n------END {name}------\n" for name, text in parts.items())
