"""Notices between members, passed by hand so that they can be late, repeated or forged."""

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from unpooled.errors import InputError, MemberStoppedError, SharedInputError
from unpooled.federation.roster import Member, Roster
from unpooled.federation.transports.nats import attendance as module
from unpooled.federation.transports.nats.attendance import Attendance, Attendee
from unpooled.federation.transports.nats.notices import Standing

KEYS = {name: Ed25519PrivateKey.generate() for name in "abc"}
ROSTER = Roster(tuple(Member(name, KEYS[name].public_key().public_bytes_raw()) for name in "ab"))


class Session(Attendance):
    def __init__(self, name, session, study=b"study", key=None):
        self.name, self.posted, self.delivered = name, [], 0
        attendee = Attendee(name, key or KEYS[name], ROSTER, study)
        super().__init__(attendee, session, lambda notices: self.posted.extend(notices.values()))
        self.announce(Standing())


def talk(one, other):
    for sender, recipient in [(one, other), (other, one)] * 2:
        for notice in sender.posted[sender.delivered :]:
            recipient.hear(sender.name, notice)
        sender.delivered = len(sender.posted)


def met(**differences):
    a, b = Session("a", b"a1"), Session("b", b"b1", **differences)
    talk(a, b)
    return a, b


def test_members_agree_on_sessions_and_on_a_restart():
    a, b = met()
    assert a.sessions() == b.sessions() == {"a": b"a1", "b": b"b1"}
    talk(a, again := Session("b", b"b2"))
    assert a.sessions() == again.sessions() == {"a": b"a1", "b": b"b2"}


def test_replayed_notices_bring_no_member_back():
    _, ancient = met()
    a, b = Session("a", b"a2"), Session("b", b"b2")
    for notice in ancient.posted:
        a.hear("b", notice)
    assert a.absent() == ["b"]
    talk(a, b)
    talk(a, Session("b", b"b3"))
    for notice in [*b.posted, *ancient.posted]:
        a.hear("b", notice)
        assert a.sessions() == {"a": b"a2", "b": b"b3"}


def test_a_notice_signed_with_another_key_is_refused():
    a, _ = met(key=KEYS["c"])
    assert a.absent() == ["b"]
    assert "not signed by it" in a.describe(["b"])


def test_another_study_stops_both_but_an_old_notice_of_it_stops_nobody():
    a, b = met(study=b"other")
    for member in (a, b):
        with pytest.raises(SharedInputError, match="different study files"):
            member.check()
    later = Session("a", b"a2")
    later.hear("b", b.posted[-1])
    later.check()
    assert later.describe(later.absent()) == "b (last seen with a different study file)"


def test_another_protocol_stops_a_member(monkeypatch):
    a, b = Session("a", b"a1"), Session("b", b"b1")
    with monkeypatch.context() as patch:
        patch.setattr(module, "PROTOCOL_VERSION", 2)
        b.hear("a", a.posted[-1])
    a.hear("b", b.posted[-1])
    with pytest.raises(SharedInputError, match="b speaks protocol 2 and a speaks 1"):
        a.check()


def test_a_failure_is_told_without_its_words():
    a, b = met()
    b.stop(InputError("patient_17 has no age"))
    talk(a, b)
    with pytest.raises(MemberStoppedError) as stopped:
        a.check()
    assert stopped.value.exit_status == 2
    assert b"patient_17" not in b"".join(b.posted)


def test_a_member_that_saved_just_before_it_restarted_is_not_taken_to_lack_results():
    a, _ = met()
    again, saved = Session("b", b"b2"), {"step": b"attempt"}
    again.announce(Standing(saved=saved))
    a.announce(Standing(saved=saved))
    a.hear("b", again.posted[-1])
    assert a.all_saved("step")
    a.announce(Standing(saved=saved, finished=("step",)))
    a.check()


def test_a_step_is_done_when_all_have_saved_the_same_attempt():
    a, b = met()
    a.announce(Standing(saved={"step": b"second"}))
    for attempt, done in [(b"first", False), (b"second", True)]:
        b.announce(Standing(saved={"step": attempt}))
        talk(a, b)
        assert a.all_saved("step") == b.all_saved("step") == done
