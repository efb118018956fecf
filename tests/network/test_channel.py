"""What members refuse, whatever the relay between them does."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from unpooled.errors import MemberStoppedError, ProtocolError, SharedInputError, UnpooledError
from unpooled.federation import Kind, Opening, Rules
from unpooled.federation.crypto import channel as module
from unpooled.federation.crypto.channel import Channel, Seat
from unpooled.federation.ledger import Ledger
from unpooled.federation.link import Link, Terms
from unpooled.federation.roster import Member, Roster
from unpooled.federation.transports.local import LocalNetwork, LocalTransport
from unpooled.federation.trial import run_trial

KEYS = {name: Ed25519PrivateKey.generate() for name in "abc"}
ROSTER = Roster(tuple(Member(n, key.public_key().public_bytes_raw()) for n, key in KEYS.items()))


def seats():
    network = LocalNetwork(KEYS)
    return [Seat(name, key, ROSTER, LocalTransport(network, name)) for name, key in KEYS.items()]


def connect(parties):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda party: party.connect(), parties))
    return parties


def run():
    """b's channel and inbox, and two frames from a that b has not got yet."""
    places = seats()
    a, b, _ = connect([Channel(seat, b"study", Rules()) for seat in places])
    inbox = places[1].transport.network.inboxes["b"]
    a.send("b", [b"first"])
    a.send("b", [b"second"])
    return b, inbox, [bytes(inbox.get()[1]) for _ in range(2)]


def test_messages_are_encrypted_and_arrive():
    b, inbox, frames = run()
    assert b"first" not in frames[0]
    inbox.put(("a", frames[0]))
    assert bytes(b.receive("a")) == b"first"


@pytest.mark.parametrize("position", [0, 5, 20, 30, -1])
def test_an_altered_message_is_refused(position):
    b, inbox, frames = run()
    altered = bytearray(frames[0])
    altered[position] ^= 1
    inbox.put(("a", altered))
    with pytest.raises(ProtocolError, match="A message from a"):
        b.receive("a")


def test_a_replayed_message_is_refused():
    b, inbox, frames = run()
    inbox.put(("a", frames[0]))
    inbox.put(("a", frames[0]))
    b.receive("a")
    with pytest.raises(ProtocolError, match="replayed"):
        b.receive("a")


@pytest.mark.parametrize("case", ["skipped", "another run", "another sender"])
def test_a_misplaced_message_is_refused(case):
    b, inbox, frames = run()
    deliveries = {
        "skipped": ("a", frames[1]),
        "another run": ("a", run()[2][0]),
        "another sender": ("c", frames[0]),
    }
    inbox.put(deliveries[case])
    with pytest.raises(ProtocolError):
        b.receive(deliveries[case][0])


def greeted_by(greeting):
    seat = seats()[1]
    seat.transport.network.inboxes["b"].put(("a", greeting))
    Channel(seat, b"study", Rules()).connect()


@pytest.mark.parametrize("key", [KEYS["c"], Ed25519PrivateKey.generate()])
def test_a_greeting_with_another_members_key_or_an_unknown_one_is_refused(key):
    posing = Channel(replace(seats()[0], identity=key), b"study", Rules())
    with pytest.raises(ProtocolError, match="in the name of a is not signed"):
        greeted_by(posing.greeting)


def test_another_study_or_protocol_is_refused(monkeypatch):
    with pytest.raises(SharedInputError, match="different studies"):
        greeted_by(Channel(seats()[0], b"other", Rules()).greeting)
    with monkeypatch.context() as patch:
        patch.setattr(module, "PROTOCOL_VERSION", 2)
        newer = Channel(seats()[0], b"study", Rules()).greeting
    with pytest.raises(SharedInputError, match="a speaks protocol 2"):
        greeted_by(newer)


def test_a_member_that_cannot_write_its_ledger_sends_no_words_but_stops_the_others(tmp_path):
    paths = [tmp_path / name for name in KEYS]
    links = [Link(s, Terms("step", {}), Ledger(p)) for s, p in zip(seats(), paths, strict=True)]
    a, b, _ = connect(links)
    paths[0].unlink()
    paths[0].mkdir()
    with pytest.raises(UnpooledError, match="nothing is sent that the ledger does not hold"):
        a.send(["b"], {"finished": True})
    a.stop("words", 1)
    with pytest.raises(MemberStoppedError, match="cannot write its ledger"):
        b.receive_any("a")


def test_a_site_that_ends_early_strands_nobody():
    def analysis(leaves, federation):
        return None if leaves else federation.sum(samples=1)

    terms = Terms("step", {"samples": Opening(Kind.COUNTS, "How many samples.")})
    with pytest.raises(ProtocolError, match="c sent 'finished' where 'samples' was due"):
        run_trial(analysis, {"a": False, "b": False, "c": True}, terms)
