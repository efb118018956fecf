"""A member's signed word of where it stands. The hub can read it, so it holds no data.

notice   Ed25519 signature (64), msgpack
"""

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from unpooled.federation.messages import Buffer

_SIGNED_AS = b"unpooled notice\0"


class Standing(msgspec.Struct, frozen=True):
    """How far a member has come."""

    inputs: bytes = b""  # changes with its data; keyed, so that it says nothing else about them
    saved: dict[str, bytes] = {}  # for each step, the attempt whose results it has on disk
    finished: tuple[str, ...] = ()  # the steps that it knows everyone to have saved


class Notice(msgspec.Struct, frozen=True):
    """Every version of the protocol must keep the fields that have no default."""

    protocol: int
    study: bytes
    sender: str
    recipient: str
    session: bytes  # fresh at each start of the sender
    revision: int
    answers: list[bytes]  # the recipient's sessions that the sender has heard: no replay has them
    standing: Standing = Standing()
    stopped: tuple[str, int] | None = None  # a reason and an exit status


def sign(notice: Notice, identity: Ed25519PrivateKey) -> bytes:
    """A notice as it is posted."""
    body = msgspec.msgpack.encode(notice)
    return identity.sign(_SIGNED_AS + body) + body


def verified(posted: Buffer, public_key: bytes) -> Notice | None:
    """The notice that was posted, unless this key did not sign it."""
    signature, body = bytes(posted[:64]), bytes(posted[64:])
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, _SIGNED_AS + body)
        return msgspec.msgpack.decode(body, type=Notice)
    except (InvalidSignature, msgspec.DecodeError):
        return None
