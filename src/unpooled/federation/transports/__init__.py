"""Ways to move frames between members. A transport sees only public keys and ciphertext."""

from typing import Protocol

from unpooled.errors import UnpooledError
from unpooled.federation.messages import Buffer


class TransportError(UnpooledError):
    """The others cannot be reached in this run. They are not stopped, since it can be repeated."""


class Transport(Protocol):
    """One member's connection. Frames from one sender arrive once each, in order."""

    def send(self, recipient: str, frame: Buffer) -> None:
        """Hand over a frame, without waiting for the recipient to read it."""

    def receive(self, waiting_for: str) -> tuple[str, Buffer]:
        """Wait for the next frame from any member; return its sender and the frame.

        `waiting_for` is the member that the run needs next, for progress and time-outs.
        """
