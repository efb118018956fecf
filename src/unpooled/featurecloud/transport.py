"""The federation's transport over the platform, and the few signals that go beside it."""

from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress

from unpooled.errors import MemberStoppedError, UnpooledError
from unpooled.featurecloud.post import Letter, Post, Topic
from unpooled.federation.ledger import Entry, Form, Ledger
from unpooled.federation.messages import Buffer
from unpooled.federation.openings import Kind

_MEANINGS = {
    Topic.INTRODUCTION: (
        "This member's name and place in the order of sites, whether it has data, and the "
        "analysis with its settings. The platform's relay can read this too."
    ),
    Topic.SAVED: "The signal that this member's results are saved.",
    Topic.FAILED: "The signal that this member has failed, without the reason.",
}


class PlatformTransport:
    """One client's connection to its `peers`. The platform knows them by id, the run by name."""

    def __init__(self, post: Post, peers: Sequence[str], ledger: Ledger) -> None:
        self._post, self._ledger = post, ledger
        self._names = {client: client for client in peers}
        self._clients = dict(self._names)
        self.step = "featurecloud"

    def name_peers(self, names: Mapping[str, str]) -> None:
        """Adopt the names by which clients have introduced themselves."""
        self._names = {client: names[client] for client in self._names}
        self._clients = {name: client for client, name in self._names.items()}

    def send(self, recipient: str, frame: Buffer) -> None:
        self._post.send([self._clients[recipient]], Topic.FRAME, frame)

    def receive(self, waiting_for: str) -> tuple[str, Buffer]:
        def any_frame(inboxes: dict[str, deque[Letter]]) -> tuple[str, Buffer] | None:
            heads = {c: inboxes[c][0].topic for c in self._names if inboxes[c]}
            for client, topic in heads.items():
                if topic is Topic.FRAME:
                    return self._names[client], inboxes[client].popleft().body
            for client, topic in heads.items():
                if topic is Topic.FAILED:
                    raise self._stopped_by(client)
            return None

        return self._post.wait(any_frame, waiting_for)

    def signal(self, clients: Sequence[str], topic: Topic, body: bytes = b"") -> None:
        """Send something outside the encrypted channel. The ledger holds it first."""
        self.record(clients, topic, body)
        self._post.send(clients, topic, body)

    def signal_failure(self) -> None:
        """Keep the others from waiting, even if the ledger is what failed."""
        with suppress(UnpooledError):
            self.record(list(self._names), Topic.FAILED)
        self._post.send(self._names, Topic.FAILED)

    def record(self, clients: Sequence[str], topic: Topic, body: bytes = b"") -> None:
        """Enter a signal in the ledger."""
        if others := tuple(self._names[client] for client in clients):
            entry = Entry(
                step=self.step,
                exchange=0,
                name=topic.name.lower(),
                kind=Kind.PROTOCOL,
                meaning=_MEANINGS[topic],
                form=Form.CLEAR,
                shape=(),
                sent_to=others,
                learned_by=others,
                bytes=len(body) * len(others),
            )
            self._ledger.record([entry])

    def await_signal(self, topic: Topic) -> dict[str, memoryview]:
        """The signal of this topic from every peer, by id. Frames before it are of no more use."""
        found: dict[str, memoryview] = {}

        def all_signals(inboxes: dict[str, deque[Letter]]) -> dict[str, memoryview] | None:
            for client in self._names:
                while client not in found and inboxes[client]:
                    letter = inboxes[client].popleft()
                    if letter.topic is Topic.FAILED:
                        raise self._stopped_by(client)
                    if letter.topic is topic:
                        found[client] = letter.body
            return found if len(found) == len(self._names) else None

        return self._post.wait(all_signals, "another client")

    def _stopped_by(self, client: str) -> MemberStoppedError:
        return MemberStoppedError(self._names[client], "the details are shown at that site only.")
