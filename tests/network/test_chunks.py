import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unpooled.errors import ProtocolError
from unpooled.federation.transports.nats.chunks import CHUNK, FRAME_LIMIT, Inbox, Outbox

SESSION, ATTEMPT = b"s" * 8, b"a" * 16


def chunks_of(*frames, session=SESSION, outbox=None):
    outbox = outbox or Outbox()
    for frame in frames:
        outbox.add_frame("b", session + ATTEMPT, frame)
    return [letter.header + letter.body for letter in outbox.unsent]


@given(
    st.lists(st.sampled_from([0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 3 * CHUNK]), max_size=5),
    st.integers(0, 1000),
)
def test_frames_arrive_once_and_in_order_however_chunks_are_repeated_and_mixed(sizes, seed):
    rng = random.Random(seed)
    frames = [rng.randbytes(size) for size in sizes]
    chunks = 2 * chunks_of(*frames) + chunks_of(b"stale", session=b"old" * 2 + b"..")
    rng.shuffle(chunks)
    inbox = Inbox(SESSION)
    arrived = [(attempt, bytes(frame)) for c in chunks for attempt, frame in inbox.add("a", c)]
    assert arrived == [(ATTEMPT, frame) for frame in frames]


def test_only_unconfirmed_chunks_and_the_latest_notice_are_sent_again():
    outbox, inbox = Outbox(), Inbox(SESSION)
    first, _ = chunks_of(b"one", b"two", outbox=outbox)
    outbox.add_notice("b", b"earlier")
    outbox.add_notice("b", b"later")
    inbox.add("a", first)
    outbox.confirm("b", inbox.latest["a"])
    outbox.rewind()
    assert [bytes(letter.body) for letter in outbox.unsent] == [b"later", b"two"]
    assert inbox.lacks("a", outbox.unsent[-1].mark)


@pytest.mark.parametrize(
    ("size", "body", "complaint"),
    [
        (FRAME_LIMIT + 1, CHUNK, "larger than a study allows"),
        (2 * CHUNK, CHUNK + 1, "larger than a study allows"),
        (10, 11, "altered"),
        (10, 9, "altered"),
    ],
)
def test_an_oversized_or_cut_chunk_is_refused(size, body, complaint):
    chunk = SESSION + ATTEMPT + bytes(4) + size.to_bytes(8, "big") + bytes(body)
    with pytest.raises(ProtocolError, match=complaint):
        Inbox(SESSION).add("a", chunk)
