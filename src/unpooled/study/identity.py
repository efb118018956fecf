"""A member's identity: NAME.key stays at its machine, and the card NAME.pub goes to the others."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path

import msgspec
import tomli_w
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from unpooled.data.site_names import checked_name
from unpooled.errors import InputError
from unpooled.federation.roster import Member
from unpooled.federation.transports.nats.nkeys import key_bytes, key_text
from unpooled.study.stored import read_toml, refuse_existing, require_private, write_new

IDENTITY_FORMAT = 1


@dataclass(frozen=True)
class Identity:
    """The key with which a member signs in at the hub and signs what it says to the others."""

    name: str
    secret: Ed25519PrivateKey

    @property
    def member(self) -> Member:
        return Member(self.name, self.secret.public_key().public_bytes_raw())


class _KeyFile(msgspec.Struct, omit_defaults=True):
    format: int
    name: str
    key: str
    secret: str | None = None


def check_name(name: str, what: str) -> str:
    """Refuse a name that could not be a folder's on every system."""
    if not re.fullmatch(r"\w([\w .-]{0,58}\w)?", name):
        raise InputError(
            f"{name!r} cannot be the name of {what}. Use up to 60 letters, digits and underscores, "
            "with dots, hyphens or spaces between them."
        )
    return name


def parse_key(text: str, owner: str) -> bytes:
    """A public key from its text, whose checksum shows any typing error."""
    try:
        return key_bytes(text.strip())
    except ValueError as error:
        raise InputError(
            f"The key of {owner} is damaged. Copy it again from that member's .pub file."
        ) from error


def make_identity(name: str, folder: Path) -> tuple[Path, Path]:
    """Write a new identity, and return the paths of its secret and its card."""
    if checked_name(check_name(name, "a member")).casefold() == "hub":
        raise InputError("The hub has a key of its own, hub.key. Give this member another name.")
    secret_path, card_path = folder / f"{name}.key", folder / f"{name}.pub"
    refuse_existing(secret_path, card_path)
    secret = Ed25519PrivateKey.generate()
    key = key_text(secret.public_key().public_bytes_raw())
    card = tomli_w.dumps({"format": IDENTITY_FORMAT, "name": name, "key": key})
    hidden = tomli_w.dumps({"secret": base64.b64encode(secret.private_bytes_raw()).decode()})
    write_new(secret_path, f"# A secret. Never send this file.\n{card}{hidden}", secret=True)
    write_new(card_path, f"# A public key for unpooled. It is no secret.\n{card}")
    return secret_path, card_path


def read_identity(path: Path) -> Identity:
    """The identity in a .key file."""
    file = read_toml(path, _KeyFile, "a key from `unpooled keygen`", IDENTITY_FORMAT)
    if file.secret is None:
        raise InputError(f"{path} is a public key. Give the .key file that was made with it.")
    require_private(path)
    try:
        secret = Ed25519PrivateKey.from_private_bytes(base64.b64decode(file.secret))
    except ValueError as error:
        raise InputError(f"{path} is damaged. Restore it, or make a new key.") from error
    return Identity(file.name, secret)


def read_card(path: Path) -> Member:
    """The member that a .pub file introduces."""
    file = read_toml(path, _KeyFile, "a public key from `unpooled keygen`", IDENTITY_FORMAT)
    if file.secret is not None:
        raise InputError(
            f"{path} is a secret key. Give the .pub file instead. If the secret has left its "
            "machine, its owner should make a new key."
        )
    return Member(check_name(file.name, "a member"), parse_key(file.key, file.name))
