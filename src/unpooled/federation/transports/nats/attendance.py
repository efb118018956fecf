"""Who is there, with which study, and how far they have come. Nothing here touches a socket."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from unpooled.errors import MemberStoppedError, SharedInputError
from unpooled.federation.crypto.channel import PROTOCOL_VERSION
from unpooled.federation.messages import Buffer
from unpooled.federation.roster import Roster
from unpooled.federation.transports.nats.notices import Notice, Standing, sign, verified


class DisagreementError(SharedInputError):
    """Members are not in the same study. The message names only members and steps."""


@dataclass(frozen=True)
class Attendee:
    """Who attends which study. `study` is a digest of all that members must agree on."""

    name: str
    identity: Ed25519PrivateKey
    roster: Roster
    study: bytes


class Attendance:
    """One session's view of the others. `post` sends notices, given by recipient."""

    def __init__(
        self, attendee: Attendee, session: bytes, post: Callable[[dict[str, bytes]], None]
    ) -> None:
        self._me, self._session, self._post = attendee, session, post
        members = attendee.roster.members
        self._keys = {m.name: m.public_key or b"" for m in members if m.name != attendee.name}
        self._standing = Standing()
        self._stopped: tuple[str, int] | None = None
        self._revision = 0
        self._latest: dict[str, Notice] = {}
        self._heard: dict[str, list[bytes]] = {name: [] for name in self._keys}  # sessions
        self._saved: dict[str, set[bytes]] = {name: set() for name in self._keys}  # attempts
        self._ended: set[bytes] = set()
        self._forged: set[str] = set()

    def announce(self, standing: Standing) -> None:
        """Tell everyone how far this member has come."""
        self._standing = standing
        self._tell(list(self._keys))

    def stop(self, error: BaseException) -> None:
        """Tell everyone that this member has failed, in words that the hub may read."""
        public = isinstance(error, DisagreementError)
        reason = str(error) if public else "it failed or left. The details are shown there."
        self._stopped = reason, getattr(error, "exit_status", 1)
        self._tell(list(self._keys))

    def hear(self, sender: str, posted: Buffer) -> None:
        """Take in a notice, and answer it if it is the first of a session."""
        notice = verified(posted, self._keys[sender])
        if notice is None or (notice.sender, notice.recipient) != (sender, self._me.name):
            self._forged.add(sender)
            return
        self._saved[sender].update(notice.standing.saved.values())
        known = self._latest.get(sender)
        if known is None or self._supersedes(notice, known):
            self._latest[sender] = notice
        if notice.session not in self._heard[sender]:
            self._heard[sender].append(notice.session)
            self._tell([sender])

    def check(self) -> None:
        """Stop if a member that is there disagrees or has stopped. Old notices stop nobody."""
        present = self._present()
        for name, notice in present.items():
            if disagreement := self._disagreement(name, notice):
                raise DisagreementError(disagreement)
        for name, notice in present.items():
            if notice.stopped is not None:
                raise MemberStoppedError(name, *notice.stopped)

    def sessions(self) -> dict[str, bytes] | None:
        """Every member's session, once all have answered this one."""
        if self.absent():
            return None
        return {self._me.name: self._session} | {n: v.session for n, v in self._latest.items()}

    def inputs(self) -> dict[str, bytes]:
        """What each other member has said of its data."""
        return {name: notice.standing.inputs for name, notice in self._latest.items()}

    def absent(self) -> list[str]:
        present = self._present()
        return [name for name in self._keys if name not in present]

    def saved(self, step: str) -> bytes | None:
        """The attempt whose results this member has."""
        return self._standing.saved.get(step)

    def unsaved(self, step: str) -> list[str]:
        """The members that do not have the results of that attempt."""
        return [name for name, saved in self._saved.items() if self.saved(step) not in saved]

    def all_saved(self, step: str) -> bool:
        """Old notices count here: their senders may have finished and left."""
        return self.saved(step) is not None and not self.unsaved(step)

    def describe(self, names: Sequence[str]) -> str:
        """Members by name, with what is known of why they are not there."""

        def remark(name: str) -> str:
            notice = self._latest.get(name)
            if notice is not None and notice.study != self._me.study:
                return " (last seen with a different study file)"
            if notice is not None and notice.protocol != PROTOCOL_VERSION:
                return " (last seen with a different version of unpooled)"
            return " (a notice in its name was not signed by it)" if name in self._forged else ""

        return ", ".join(name + remark(name) for name in names)

    def _supersedes(self, notice: Notice, known: Notice) -> bool:
        """A session that has answered this one gives way only to another that has, and for good."""
        if notice.session == known.session:
            return notice.revision > known.revision
        if self._session not in known.answers:
            return True
        if self._session not in notice.answers or notice.session in self._ended:
            return False
        self._ended.add(known.session)
        return True

    def _present(self) -> dict[str, Notice]:
        return {name: each for name, each in self._latest.items() if self._session in each.answers}

    def _disagreement(self, name: str, notice: Notice) -> str | None:
        me = self._me.name
        if notice.protocol != PROTOCOL_VERSION:
            return (
                f"{name} speaks protocol {notice.protocol} and {me} speaks {PROTOCOL_VERSION}. "
                "Install the same version of unpooled everywhere."
            )
        if notice.study != self._me.study:
            return (
                f"{name} and {me} have different study files. Compare their fingerprints, and "
                "give every member the same file."
            )
        # Only the member that lacks results can be sure of it: its notices may lag behind.
        for step in notice.standing.finished:
            if self.saved(step) != notice.standing.saved.get(step):
                return (
                    f"{name} has finished the step '{step}', and {me} lacks those results. "
                    f"{me} must join with its earlier folder, or everyone with a new one."
                )
        return None

    def _tell(self, recipients: list[str]) -> None:
        self._revision += 1
        me, notices = self._me, {}
        for name in recipients:
            head = PROTOCOL_VERSION, me.study, me.name, name, self._session, self._revision
            notice = Notice(*head, self._heard[name], self._standing, self._stopped)
            notices[name] = sign(notice, me.identity)
        self._post(notices)
