"""The only way out of a site: a message is described, ledgered, encrypted and then sent."""

from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unpooled.errors import ProtocolError, UnpooledError, listing
from unpooled.federation import messages
from unpooled.federation.crypto.channel import Channel, Seat
from unpooled.federation.ledger import Entry, Form, Ledger
from unpooled.federation.messages import Buffer
from unpooled.federation.openings import RUN_OPENINGS, Opening, Openings
from unpooled.federation.rules import Rules


@dataclass(frozen=True)
class Terms:
    """What a member agrees to for one step. All but `rules` must be the same for everyone."""

    step: str
    openings: Openings
    rules: Rules = field(default_factory=Rules)
    vertical: bool = False
    context: bytes = b""  # the study's fingerprint and the step's settings


@dataclass(frozen=True)
class Seen:
    """A value as a member received it, after decryption."""

    sender: str
    name: str
    value: Any


class Link:
    """One member's messages in one step. If `view` is given, all that it receives is kept there."""

    def __init__(
        self, seat: Seat, terms: Terms, ledger: Ledger, view: list[Seen] | None = None
    ) -> None:
        self.name = seat.name
        self.roster = seat.roster
        self.terms = terms
        self.exchange = 0
        context = b"".join(messages.encode([terms.step, terms.vertical, terms.context]))
        self.channel = Channel(seat, context, terms.rules)
        self._openings = {**terms.openings, **RUN_OPENINGS}
        self._ledger = ledger
        self._view = view
        self._to_self: deque[Buffer] = deque()

    def connect(self) -> None:
        """Agree on keys and rules with the other members."""
        self._record(self.roster.names, {"greeting": self.channel.greeting}, Form.CLEAR)
        self.channel.connect()

    def opening(self, name: str) -> Opening:
        """What the step has declared about a name."""
        if name not in self._openings:
            raise ProtocolError(f"'{name}' is not among what this step declared it would open.")
        return self._openings[name]

    def send(
        self,
        recipients: Sequence[str],
        parts: Mapping[str, object],
        form: Form = Form.CLEAR,
        learned_by: Sequence[str] | None = None,
    ) -> None:
        """Send named values. A member may be its own recipient; that leaves no site."""
        self._record(recipients, parts, form, learned_by)
        pieces = messages.encode(parts)
        for recipient in recipients:
            if recipient == self.name:
                self._to_self.append(_joined(pieces))
            else:
                self.channel.send(recipient, pieces)

    def receive_any(self, sender: str) -> dict[str, Any]:
        """The next message from a member, whatever names it holds."""
        message = self._to_self.popleft() if sender == self.name else self.channel.receive(sender)
        if self._view is not None:
            copy = messages.decode(bytes(message))
            self._view += [Seen(sender, name, value) for name, value in copy.items()]
        parts: dict[str, Any] = messages.decode(message)
        return parts

    def receive(self, sender: str, *names: str) -> list[Any]:
        """The values of the next message from a member, which must hold just these names."""
        parts = self.receive_any(sender)
        if tuple(parts) != names:
            raise ProtocolError(
                f"{sender} sent {listing(parts)} where {listing(names)} was due. "
                "Check that every member has the same version of unpooled."
            )
        return list(parts.values())

    def stop(self, reason: str, exit_status: int) -> None:
        """Stop the other members, if there are keys to tell them with."""
        if self.channel.connected:
            parts = {"stop": [reason, exit_status]}
            try:
                self._record(self.roster.names, parts, Form.CLEAR)
            except (UnpooledError, OSError):
                # No words leave that the ledger lacks, but the others must not be left waiting.
                parts = {"stop": ["it cannot write its ledger.", 1]}
            for peer in self.channel.masks:
                with suppress(UnpooledError, OSError):
                    self.channel.send(peer, messages.encode(parts), stop=True)

    def _record(
        self,
        recipients: Sequence[str],
        parts: Mapping[str, object],
        form: Form,
        learned_by: Sequence[str] | None = None,
    ) -> None:
        openings = {name: self.opening(name) for name in parts}
        others = tuple(recipient for recipient in recipients if recipient != self.name)
        if not others:
            return
        if learned_by is None:
            learned_by = () if form is Form.SHARE else others
        entries = [
            Entry(
                step=self.terms.step,
                exchange=self.exchange,
                name=name,
                kind=openings[name].kind,
                meaning=openings[name].meaning,
                form=form,
                shape=(len(value),) if isinstance(value, list) else getattr(value, "shape", ()),
                sent_to=others,
                learned_by=tuple(member for member in learned_by if member != self.name),
                bytes=messages.size(messages.encode(value)) * len(others),
            )
            for name, value in parts.items()
        ]
        self._ledger.record(entries)


def _joined(pieces: list[Buffer]) -> Buffer:
    return np.concatenate([np.frombuffer(piece, np.uint8) for piece in pieces]).data
