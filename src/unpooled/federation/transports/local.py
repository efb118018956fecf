"""The transport of a local trial: a queue for each member's thread."""

from collections.abc import Iterable
from dataclasses import dataclass
from queue import SimpleQueue

from unpooled.errors import MemberStoppedError
from unpooled.federation.messages import Buffer


class LocalNetwork:
    """The inboxes of all members."""

    def __init__(self, members: Iterable[str]) -> None:
        self.inboxes: dict[str, SimpleQueue[tuple[str, Buffer] | None]] = {
            member: SimpleQueue() for member in members
        }

    def close(self) -> None:
        """Wake every member that waits, or comes to wait, with an error."""
        for inbox in self.inboxes.values():
            inbox.put(None)


@dataclass(frozen=True)
class LocalTransport:
    """One member's end of a `LocalNetwork`."""

    network: LocalNetwork
    name: str

    def send(self, recipient: str, frame: Buffer) -> None:
        self.network.inboxes[recipient].put((self.name, frame))

    def receive(self, waiting_for: str) -> tuple[str, Buffer]:
        if (delivery := self.network.inboxes[self.name].get()) is None:
            raise MemberStoppedError("The local trial", "it was closed.")
        return delivery
