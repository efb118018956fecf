"""Whole studies with a process for each member, against the local trial."""

import json
from threading import Event

import numpy as np
import pytest

from tests.network.conftest import CORRECT
from unpooled.data.simulate import simulate_bulk, simulate_cohort
from unpooled.data.sites import open_site
from unpooled.errors import UnpooledError
from unpooled.federation.ledger import read_ledger
from unpooled.federation.transports.nats.chunks import FRAME_LIMIT
from unpooled.federation.transports.nats.meeting import Attempt
from unpooled.progress import listening
from unpooled.study.joining import join_study


def test_the_bulk_analyses_chain(convened):
    classify = "classify", {"label": "condition", "trees": 10}
    steps = [("correct", {}), ("cluster", {"k": 2, "label": "condition"}), classify]
    consortium = convened(simulate_bulk(60, 40, affected=0.5).sites, steps, assistants=["idle"])
    consortium.run()
    assert consortium.largest_difference() < 1e-9
    assert [path.name for path in consortium.out("idle").glob("[!.]*")] == ["ledger.jsonl"]


@pytest.mark.parametrize("layout", ["horizontal", "vertical"])
def test_programs_follow_a_step_that_each_site_runs_alone(convened, layout):
    cohort = simulate_cohort(30, 3, 40)
    sites = cohort.sites if layout == "horizontal" else cohort.panels(3)
    consortium = convened(sites, [("pseudobulk", {}), ("programs", {"layout": layout, "rank": 2})])
    consortium.run()
    assert consortium.largest_difference() < 1e-4


def test_a_strict_site_sets_the_rule_for_all_and_a_lax_one_does_not(convened):
    consortium = convened(min_samples=4)
    (consortium.data["lab_1"] / "site.toml").write_text("[rules]\nmin_samples = 2\n")
    consortium.run(lab_2=["--min-samples", 6], lab_3=["--min-samples", 3])
    summary = json.loads((consortium.out("lab_1") / "shared" / "summary.json").read_text())
    assert summary["rules"]["min_samples"] == 6
    assert open_site(consortium.out("lab_1") / "sites" / "lab_1").min_samples == 4


def test_a_refusal_stops_every_member_and_leaves_no_result(convened):
    consortium = convened(assistants=["idle"])
    members = [consortium.join(name) for name in ("lab_1", "lab_3", "idle")]
    for member in [consortium.join("lab_2", "--min-samples", 500), *members]:
        assert member.wait() == 2, member.output
    assert not list(consortium.folder.glob("out/*/shared"))


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (lambda frame: [frame[:-1] + bytes([frame[-1] ^ 1])], "lab_2 was altered"),
        (lambda frame: [frame, frame], "lab_2 is replayed"),
        (lambda frame: [np.empty(FRAME_LIMIT + 1, np.uint8).data], "lab_2 stopped the run"),
    ],
    ids=["altered", "replayed", "oversized"],
)
def test_a_faulty_message_stops_the_study(convened, monkeypatch, fault, complaint):
    send = Attempt.send

    def send_faultily(attempt, recipient, frame):
        for each in fault(bytes(frame)) if frame[:1] == b"M" else [frame]:
            send(attempt, recipient, each)

    monkeypatch.setattr(Attempt, "send", send_faultily)
    consortium = convened()
    others = [consortium.join(name) for name in ("lab_1", "lab_3")]
    own = consortium.identity("lab_2"), open_site(consortium.data["lab_2"]), consortium.out("lab_2")
    with pytest.raises(UnpooledError):
        join_study(consortium.study, *own)
    for member in others:
        assert member.wait() != 0
        assert complaint in member.output
    assert not list(consortium.folder.glob("out/*/shared"))


def test_nothing_happens_without_consent_or_with_another_fingerprint(planned, cli):
    consortium = planned()
    out, key = consortium.out("lab_1"), consortium.folder / "lab_1.key"
    join = "join", consortium.file, consortium.data["lab_1"], "--key", key, "--out", out
    for answer in ("n\n", "\n", ""):
        result = cli(*join, input=answer)
        assert result.exit_code == 1
        assert consortium.study.fingerprint in result.output
        assert "nothing was sent" in result.output
    assert cli(*join, "--yes", "--fingerprint", "AAAA-BBBB").exit_code == 2
    assert not out.exists()


def test_data_that_a_later_step_would_refuse_is_refused_before_anything_is_sent(planned):
    consortium = planned(steps=[CORRECT, ("cluster", {"k": 2, "label": "conditon"})])
    member = consortium.join("lab_1")
    assert member.wait() == 2
    assert "Site lab_1, step 'cluster'" in member.output
    assert not (consortium.out("lab_1") / "ledger.jsonl").exists()


def test_earlier_results_are_not_replaced(planned):
    consortium = planned()
    member = consortium.join("lab_1", out=consortium.trial())
    assert member.wait() == 2
    assert "is not replaced" in member.output


def test_waiting_is_shown_and_can_be_cancelled_and_a_torn_ledger_is_mended(convened):
    consortium, cancel = convened(), Event()
    out, site = consortium.out("lab_1"), open_site(consortium.data["lab_1"])
    out.mkdir(parents=True)
    (out / "ledger.jsonl").write_text('{"format":1,"ti')

    def hear(task, done, total):
        if task == "Waiting for lab_2, lab_3":
            cancel.set()

    with listening(hear), pytest.raises(UnpooledError, match="You have left"):
        join_study(consortium.study, consortium.identity("lab_1"), site, out, cancel=cancel)
    assert [entry.name for entry in read_ledger(out / "ledger.jsonl")] == ["pulse", "notice"]
