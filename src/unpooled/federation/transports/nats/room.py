"""A study's subjects on the hub, and what each member may do there.

    unpooled.ROOM.post.TO.FROM.KIND   letters, which the hub stores until they are taken
    unpooled.ROOM.pulse.TO.FROM       signs of life, which it does not store
    unpooled.ROOM.inbox.TO.*          deliveries and the hub's replies

A room follows from the study's name and a member's tag from its key, so that a study's settings
can change while the hub runs.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

from unpooled.federation.transports.nats.chunks import LETTER_LIMIT

_SECOND = 10**9
_KEPT_SECONDS = 30 * 24 * 3600
HEARTBEAT_SECONDS = 2


def tag(public_key: bytes) -> str:
    """How subjects name a member."""
    return hashlib.sha256(public_key).hexdigest()[:16]


@dataclass(frozen=True)
class Room:
    """The subjects of the study called `study`. Members are given by their tags."""

    study: str

    @property
    def _id(self) -> str:
        return hashlib.sha256(self.study.encode()).hexdigest()[:16]

    @property
    def stream(self) -> str:
        return f"UNPOOLED_{self._id}"

    def post(self, recipient: str, sender: str, kind: str) -> str:
        return f"unpooled.{self._id}.post.{recipient}.{sender}.{kind}"

    def pulse(self, recipient: str, sender: str) -> str:
        return f"unpooled.{self._id}.pulse.{recipient}.{sender}"

    def inbox(self, member: str) -> str:
        return f"unpooled.{self._id}.inbox.{member}"

    def deliveries(self, member: str) -> str:
        return f"{self.inbox(member)}.letters"

    def create_stream(self) -> tuple[str, dict[str, Any]]:
        """The request for the room's store. Whoever comes first makes it."""
        return f"$JS.API.STREAM.CREATE.{self.stream}", {
            "name": self.stream,
            "subjects": [self.post("*", "*", "*")],
            "retention": "workqueue",
            "storage": "file",
            "discard": "new",
            "max_age": _KEPT_SECONDS * _SECOND,
            "max_msg_size": LETTER_LIMIT,
        }

    def delete_consumer(self, member: str) -> str:
        return f"$JS.API.CONSUMER.DELETE.{self.stream}.{member}"

    def create_consumer(self, member: str, window: int) -> tuple[str, dict[str, Any]]:
        """The request to be sent one's letters, with at most `window` of them not acknowledged."""
        letters = self.post(member, "*", "*")
        config = {
            "durable_name": member,
            "filter_subject": letters,
            "deliver_subject": self.deliveries(member),
            "ack_policy": "explicit",
            # Each connection makes its consumer anew, and that alone repeats deliveries.
            "ack_wait": _KEPT_SECONDS * _SECOND,
            "max_ack_pending": window,
            "idle_heartbeat": HEARTBEAT_SECONDS * _SECOND,
        }
        subject = f"$JS.API.CONSUMER.CREATE.{self.stream}.{member}.{letters}"
        return subject, {"stream_name": self.stream, "config": config}

    def permissions(self, member: str) -> dict[str, list[str]]:
        """A member writes under its own tag only, and reads only what is addressed to it."""
        return {
            "publish": [
                self.post("*", member, "*"),
                self.pulse("*", member),
                self.create_stream()[0],
                self.delete_consumer(member),
                self.create_consumer(member, 0)[0],
                f"$JS.ACK.{self.stream}.{member}.>",
                f"$JS.ACK.*.*.{self.stream}.{member}.>",
            ],
            "subscribe": [f"{self.inbox(member)}.>", self.pulse(member, "*")],
        }
