"""What really crosses the transport, in every analysis, is just what the ledgers describe."""

import pkgutil
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from unpooled.data.simulate import simulate_bulk, simulate_cohort
from unpooled.data.sites import open_sites
from unpooled.errors import ProtocolError
from unpooled.federation import Kind, messages
from unpooled.federation.crypto.channel import Channel
from unpooled.federation.openings import RUN_OPENINGS
from unpooled.federation.transports.local import LocalTransport
from unpooled.settings import make_settings
from unpooled.study import steps
from unpooled.study.runner import run_step
from unpooled.study.step import FederatedStep, find_step

FEDERATED = [
    module.name
    for module in pkgutil.iter_modules(steps.__path__)
    if isinstance(find_step(module.name), FederatedStep)
]
SEAL = 1 + 16 + 12 + 16  # kind, run id, counter and tag
TESTS = {"label": "disease", "associate": "age", "compare": True}


def bulk():
    return simulate_bulk(45, 60, batches_per_site=2, missing=0.02, absent=0.03).sites


def cohort():
    simulated = simulate_cohort(36, 3, 80)
    # An outlier makes the solver shrink donors and go round again.
    simulated.pooled.values[:3, :40] *= 30
    return simulated


RUNS = {
    "correct": [(bulk, {"keep": "condition", "batch": "batch"})],
    "cluster": [(bulk, {"k": 2, "label": "condition"})],
    "classify": [
        (bulk, {"label": "condition", "trees": 4, "correct": True}),
        (bulk, {"label": "condition", "trees": 4, "validate": "within-site"}),
    ],
    "programs": [
        (lambda: cohort().sites, {"rank": 2, **TESTS}),
        (lambda: cohort().sites, {"rank": 2, "correct": True, "keep": "disease", "local_rank": 5}),
        (lambda: cohort().panels(3), {"rank": 2, "layout": "vertical", **TESTS}),
        (lambda: cohort().panels(2), {"rank": 2, "layout": "vertical"}),
    ],
}


class Wire:
    """The size of each frame, and the text of each message before encryption, by (from, to)."""

    def __init__(self, monkeypatch):
        self.frames, self.texts = defaultdict(list), defaultdict(list)
        carry, seal = LocalTransport.send, Channel.send

        def carried(transport, recipient, frame):
            self.frames[transport.name, recipient].append(len(frame))
            carry(transport, recipient, frame)

        def sealed(channel, recipient, pieces, **options):
            self.texts[channel._seat.name, recipient].append(b"".join(map(bytes, pieces)))
            seal(channel, recipient, pieces, **options)

        monkeypatch.setattr(LocalTransport, "send", carried)
        monkeypatch.setattr(Channel, "send", sealed)

    def check(self, ledgers):
        described = defaultdict(list)
        for sender, entries in ledgers.items():
            for entry in entries:
                for recipient in entry.sent_to:
                    size = entry.bytes // len(entry.sent_to)
                    described[sender, recipient].append((entry.name, size))
        assert described.keys() == self.frames.keys()
        for route, (greeting, *frames) in self.frames.items():
            texts = self.texts[route]
            assert frames == [len(text) + SEAL for text in texts]
            sent = [
                (name, messages.size(messages.encode(value)))
                for text in texts
                for name, value in messages.decode(text).items()
            ]
            assert described[route] == [("greeting", pytest.approx(greeting, abs=32)), *sent]
            # Names are all that a message holds beside its values.
            labels = sum(len(name) + 16 for name, _ in sent)
            assert sum(map(len, texts)) <= sum(size for _, size in sent) + labels


@pytest.fixture
def wire(monkeypatch):
    return Wire(monkeypatch)


def run(analysis, tables, options):
    return run_step(open_sites(tables), make_settings(analysis, options))


def test_every_federated_analysis_is_tried_here():
    assert sorted(RUNS) == sorted(FEDERATED)


@pytest.mark.parametrize(
    ("analysis", "make_tables", "options"),
    [(analysis, *each) for analysis, runs in RUNS.items() for each in runs],
)
def test_the_ledgers_describe_all_that_is_sent(wire, analysis, make_tables, options):
    tables = make_tables()
    record = run(analysis, tables, options)
    wire.check(record.ledgers)

    declared = {**find_step(analysis).openings, **RUN_OPENINGS}
    entries = [entry for ledger in record.ledgers.values() for entry in ledger]
    assert all(entry.meaning == declared[entry.name].meaning for entry in entries)
    assert any(entry.kind is Kind.MEASUREMENTS for entry in entries)

    sheets = [table.samples for table in tables.values()]
    people = {name for s in sheets for name in s.columns.get("donor", s.ids)}
    said = b"".join(
        bytes(piece)
        for texts in wire.texts.values()
        for text in texts
        for name, value in messages.decode(text).items()
        if declared[name].kind is not Kind.PSEUDONYMS
        for piece in messages.encode(value)
    )
    assert not [name for name in people if name.encode() in said]


def with_side_work(monkeypatch, side_work):
    step = find_step("cluster")

    def analyse(data, settings, federation):
        output = step.analyse(data, settings, federation)
        side_work(data.table.values, federation)
        return output

    monkeypatch.setattr("unpooled.study.steps.cluster.STEP", replace(step, analyse=analyse))
    return run("cluster", bulk(), {"k": 2, "starts": 1})


def test_an_opening_without_a_description_is_never_sent(wire, monkeypatch):
    with pytest.raises(ProtocolError, match="'extremes' is not among"):
        with_side_work(monkeypatch, lambda values, federation: federation.sum(extremes=1))
    texts = [text for texts in wire.texts.values() for text in texts]
    assert all("extremes" not in messages.decode(text) for text in texts)


def test_a_message_that_goes_round_the_ledger_is_noticed(wire, monkeypatch):
    def go_round(values, federation):
        if federation.name == federation.sites[1]:
            message = messages.encode({"feature_sums": np.nan_to_num(values[0])})
            federation._link.channel.send(federation.sites[0], message)

    record = with_side_work(monkeypatch, go_round)
    with pytest.raises(AssertionError):
        wire.check(record.ledgers)


@pytest.mark.parametrize("analysis", FEDERATED)
def test_every_meaning_is_a_plain_sentence(analysis):
    for name, opening in {**find_step(analysis).openings, **RUN_OPENINGS}.items():
        assert re.fullmatch(r"[A-Z][^_=<>{}\[\]]{15,400}\.", opening.meaning), name
        assert len(opening.meaning.split()) >= 4, name
