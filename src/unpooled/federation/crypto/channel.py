"""End-to-end encryption between every two members, under keys that last for one run.

Each member sends every other a signed greeting with a fresh X25519 key. The run id is a hash of
all greetings, and every key is derived from a pair's shared secret and that id. So a frame from
another run, study or sender cannot be opened, and its counter keeps it from being replayed.

    greeting   "G", Ed25519 signature (64), msgpack
    sealed     "M" (message) or "S" (stop), run id (16), counter (12), AES-256-GCM text, tag (16)
"""

import hashlib
from collections import deque
from dataclasses import dataclass

import msgspec
import numpy as np
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from unpooled.errors import MemberStoppedError, ProtocolError, SharedInputError
from unpooled.federation import messages
from unpooled.federation.crypto.keystream import Keystream
from unpooled.federation.messages import Buffer
from unpooled.federation.roster import Member, Roster
from unpooled.federation.rules import Rules, strictest
from unpooled.federation.transports import Transport

PROTOCOL_VERSION = 1

_GREETING, _MESSAGE, _STOP = b"G", b"M", b"S"
_SIGNED_AS = b"unpooled greeting\0"
_SIGNATURE_END = 1 + 64
_HEADER, _TAG = 1 + 16 + 12, 16


@dataclass(frozen=True)
class Seat:
    """One member's place in a run: who it is, who the others are, and how to reach them."""

    name: str
    identity: Ed25519PrivateKey
    roster: Roster
    transport: Transport


class _Version(msgspec.Struct, frozen=True):
    protocol: int


class _Greeting(_Version, frozen=True):
    sender: str
    context: bytes
    key: bytes
    rules: Rules


@dataclass
class _Direction:
    """The key and counter of frames that go one way between two members."""

    key: bytes
    counter: int = 0

    def next_nonce(self) -> bytes:
        self.counter += 1
        return self.counter.to_bytes(12, "big")


class Channel:
    """One member's encrypted connections. Members must share `context`, a digest of the study."""

    def __init__(self, seat: Seat, context: bytes, rules: Rules) -> None:
        self._seat = seat
        self._secret = X25519PrivateKey.generate()
        places = [[member.name, member.has_data] for member in seat.roster.members]
        digest = hashlib.sha256(msgspec.msgpack.encode([context, places])).digest()
        key = self._secret.public_key().public_bytes_raw()
        self._own = _Greeting(PROTOCOL_VERSION, seat.name, digest, key, rules)
        body = msgspec.msgpack.encode(self._own)
        self.greeting = _GREETING + seat.identity.sign(_SIGNED_AS + body) + body
        self.rules = rules
        self.masks: dict[str, Keystream] = {}
        self._run_id = b""
        self._outgoing: dict[str, _Direction] = {}
        self._incoming: dict[str, _Direction] = {}
        self._peers = {m.name: m for m in seat.roster.members if m.name != seat.name}
        self._unread: dict[str, deque[Buffer]] = {name: deque() for name in self._peers}

    @property
    def connected(self) -> bool:
        """Whether keys have been agreed."""
        return bool(self._run_id)

    def connect(self) -> None:
        """Exchange greetings, then adopt the strictest rules and derive this run's keys."""
        for peer in self._peers:
            self._seat.transport.send(peer, self.greeting)
        greetings = {self._seat.name: self._own}
        signed = {self._seat.name: self.greeting}
        early: list[tuple[str, Buffer]] = []
        while missing := [peer for peer in self._peers if peer not in greetings]:
            sender, frame = self._next_frame(missing[0])
            if sender in greetings:
                early.append((sender, frame))
            else:
                greetings[sender] = self._read_greeting(self._peers[sender], frame)
                signed[sender] = bytes(frame)
        self.rules = strictest(greetings[name].rules for name in self._seat.roster.names)
        in_order = [signed[name] for name in self._seat.roster.names]
        self._run_id = hashlib.sha256(msgspec.msgpack.encode(in_order)).digest()[:16]
        for peer in self._peers:
            self._derive_keys(peer, greetings[peer].key)
        for sender, frame in early:
            self._accept(sender, frame)

    def send(self, recipient: str, pieces: list[Buffer], *, stop: bool = False) -> None:
        """Encrypt and send a message. A stop reaches its recipient whoever it is waiting for."""
        direction = self._outgoing[recipient]
        nonce = direction.next_nonce()
        header = (_STOP if stop else _MESSAGE) + self._run_id + nonce
        encryptor = Cipher(algorithms.AES(direction.key), modes.GCM(nonce)).encryptor()
        encryptor.authenticate_additional_data(header)
        frame = _blank(_HEADER + messages.size(pieces) + _TAG)
        frame[:_HEADER] = header
        end = _HEADER
        for piece in pieces:
            end += encryptor.update_into(piece, frame[end:])
        encryptor.finalize()
        frame[end:] = encryptor.tag
        self._seat.transport.send(recipient, frame)

    def receive(self, sender: str) -> Buffer:
        """The next message from one member."""
        while not self._unread[sender]:
            self._accept(*self._next_frame(sender))
        return self._unread[sender].popleft()

    def _next_frame(self, waiting_for: str) -> tuple[str, Buffer]:
        sender, frame = self._seat.transport.receive(waiting_for)
        if sender not in self._peers:
            raise ProtocolError("A message came from someone who is not a member of the study.")
        return sender, frame

    def _read_greeting(self, member: Member, frame: Buffer) -> _Greeting:
        signature, body = bytes(frame[1:_SIGNATURE_END]), bytes(frame[_SIGNATURE_END:])
        refusal = ProtocolError(
            f"The greeting in the name of {member.name} is not signed with the key that the "
            "study lists for that member."
        )
        try:
            if member.public_key is not None:
                key = Ed25519PublicKey.from_public_bytes(member.public_key)
                key.verify(signature, _SIGNED_AS + body)
            version = msgspec.msgpack.decode(body, type=_Version).protocol
            if version != PROTOCOL_VERSION:
                raise SharedInputError(
                    f"{member.name} speaks protocol {version} and {self._seat.name} speaks "
                    f"{PROTOCOL_VERSION}. Install the same version of unpooled everywhere."
                )
            greeting = msgspec.msgpack.decode(body, type=_Greeting)
        except (InvalidSignature, msgspec.DecodeError) as error:
            raise refusal from error
        if frame[:1] != _GREETING or greeting.sender != member.name:
            raise refusal
        if greeting.context != self._own.context:
            raise SharedInputError(
                f"{member.name} and {self._seat.name} have different studies or settings. "
                "Give every member the same ones."
            )
        return greeting

    def _derive_keys(self, peer: str, public_key: bytes) -> None:
        try:
            shared = self._secret.exchange(X25519PublicKey.from_public_bytes(public_key))
        except ValueError as error:
            raise ProtocolError(f"{peer} sent a key that cannot be used.") from error

        def derive(*purpose: str) -> bytes:
            return HKDF(SHA256(), 32, self._run_id, msgspec.msgpack.encode(purpose)).derive(shared)

        name = self._seat.name
        self._outgoing[peer] = _Direction(derive("message", name, peer))
        self._incoming[peer] = _Direction(derive("message", peer, name))
        self.masks[peer] = Keystream(derive("mask", *sorted([name, peer])))

    def _accept(self, sender: str, frame: Buffer) -> None:
        direction = self._incoming[sender]
        nonce, header = direction.next_nonce(), bytes(frame[:_HEADER])
        if header[:1] == _STOP:
            # The failure may have come between numbering a message and sending it.
            nonce = header[-len(nonce) :]
        if header[1:] != self._run_id + nonce or len(frame) < _HEADER + _TAG:
            raise ProtocolError(
                f"A message from {sender} is replayed, out of order or from another run."
            )
        message = _blank(len(frame) - _HEADER - _TAG)
        try:
            AESGCM(direction.key).decrypt_into(nonce, memoryview(frame)[_HEADER:], header, message)
        except InvalidTag as error:
            raise ProtocolError(f"A message from {sender} was altered on the way.") from error
        if header[:1] == _STOP:
            raise MemberStoppedError(sender, *messages.decode(message)["stop"])
        self._unread[sender].append(message)


def _blank(length: int) -> memoryview:
    # Unlike bytearray, numpy neither zeroes nor holds the interpreter while pages are mapped.
    return np.empty(length, np.uint8).data
