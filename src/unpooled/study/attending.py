"""A member at the hub: its notices go through its ledger, and its steps are tried until done."""

from collections.abc import Callable

from unpooled.data.sites import Site
from unpooled.federation.crypto.channel import Seat
from unpooled.federation.ledger import Entry, Form, Ledger
from unpooled.federation.transports.nats.attendance import Attendance, Attendee
from unpooled.federation.transports.nats.mailbox import Mailbox
from unpooled.federation.transports.nats.meeting import Attempt, Meeting, Patience
from unpooled.federation.transports.nats.notices import Standing
from unpooled.federation.transports.nats.room import Room
from unpooled.federation.transports.nats.route import Route
from unpooled.record import Record
from unpooled.study.consent import HUB_OPENINGS
from unpooled.study.identity import Identity
from unpooled.study.member_step import run_member_step
from unpooled.study.studies import Study, StudyStep


class Attending:
    """One session at a study's hub. It must be left, as `with attending.meeting` does."""

    def __init__(
        self,
        study: Study,
        identity: Identity,
        route: Route,
        patience: Patience,
        ledger_of: Callable[[StudyStep], Ledger],
    ) -> None:
        name, roster, hub = study.member_of(identity).name, study.roster, study.meeting_place()
        self._me = Attendee(name, identity.secret, roster, study.digest)
        self._ledger_of = ledger_of
        self._step: StudyStep | None = None
        self._mailbox = Mailbox(Room(study.name), roster, name, identity.secret, hub, route)
        attendance = Attendance(self._me, self._mailbox.session, self._post)
        self.meeting = Meeting(self._mailbox, attendance, patience)

    def announce(self, step: StudyStep, standing: Standing) -> None:
        """Say how far this member has come, at a step."""
        if step is not self._step:
            self._step = step
            self._record("pulse", [n for n in self._me.roster.names if n != self._me.name], 0)
        self.meeting.attendance.announce(standing)

    def run(
        self, step: StudyStep, attempt: Attempt, site: Site | None, loaded: object = None
    ) -> Record | None:
        """Make one attempt, with keys and masks of its own."""
        seat = Seat(self._me.name, self._me.identity, self._me.roster, attempt)
        ledger, context = self._ledger_of(step), self._me.study + attempt.id
        return run_member_step(
            seat, site, step.settings, ledger, context=context, name=step.name, loaded=loaded
        )

    def _post(self, notices: dict[str, bytes]) -> None:
        self._record("notice", list(notices), sum(map(len, notices.values())))
        for recipient, notice in notices.items():
            self._mailbox.post_notice(recipient, notice)

    def _record(self, name: str, recipients: list[str], size: int) -> None:
        assert self._step is not None, "a member announces itself before anything else"
        entry = Entry(
            step=self._step.name,
            exchange=0,
            name=name,
            kind=HUB_OPENINGS[name].kind,
            meaning=HUB_OPENINGS[name].meaning,
            form=Form.CLEAR,
            shape=(),
            sent_to=tuple(recipients),
            learned_by=tuple(recipients),
            bytes=size,
        )
        self._ledger_of(self._step).record([entry])
