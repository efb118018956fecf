"""Ed25519 public keys as NATS writes a user's: base32 of a type byte, the key and a checksum."""

import base64
import binascii

_USER = bytes([20 << 3])


def key_text(public_key: bytes) -> str:
    """The key as 56 letters and digits, starting with U."""
    body = _USER + public_key
    return base64.b32encode(body + binascii.crc_hqx(body, 0).to_bytes(2, "little")).decode()


def key_bytes(text: str) -> bytes:
    """The key in such a text. A typing error raises ValueError."""
    public_key = base64.b32decode(text)[1:-2]
    if len(public_key) != 32 or key_text(public_key) != text:
        raise ValueError("not a public key")
    return public_key
