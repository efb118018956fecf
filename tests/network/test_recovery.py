"""Members and the hub are killed at exact phases. A benchmark goes through all of them."""

import signal

import pytest

from tests.network.conftest import CORRECT
from tests.network.consortium import HUB, succeed
from tests.network.wires import Wire
from unpooled.data.simulate import simulate_bulk, simulate_cohort
from unpooled.data.sites import open_site
from unpooled.federation.ledger import read_ledger
from unpooled.federation.transports.nats import courier
from unpooled.federation.transports.nats.route import Address, Route
from unpooled.study.joining import join_study

CHAIN = [CORRECT, ("cluster", {"k": 2})]


def attempts(consortium, name, step):
    ledger = read_ledger(consortium.out(name) / "ledger.jsonl")
    return sum((entry.step, entry.name) == (step, "greeting") for entry in ledger)


def change_a_value(folder):
    header, first, *rest = (folder / "data.tsv").read_text().splitlines()
    first = first.rpartition("\t")[0] + "\t19.5"
    (folder / "data.tsv").write_text("\n".join([header, first, *rest]))


@pytest.mark.parametrize(
    ("victim", "phase"),
    [
        ("lab_1", "greeting"),
        ("lab_1", "exchange 3"),
        ("lab_1", "saved"),
        ("lab_1", "publishing"),
        ("lab_3", "notice"),
        ("lab_3", "exchange 2"),
        ("lab_3", "writing"),
        ("lab_3", "written"),
        (HUB, "notice"),
        (HUB, "exchange 3"),
        (HUB, "saved"),
    ],
)
def test_a_restart_ends_in_the_right_result(convened, victim, phase):
    consortium = convened()
    consortium.run_with_crash(victim, f"correct/{phase}")
    assert consortium.largest_difference() < 1e-9


def test_a_hub_that_lost_its_store_costs_no_second_attempt(convened):
    consortium = convened()
    consortium.run_with_crash(HUB, "correct/exchange 3", lose_store=True)
    assert consortium.largest_difference() < 1e-9
    assert attempts(consortium, "lab_2", "correct") == 1


def test_a_finished_step_is_kept_and_the_unfinished_one_repeated(convened):
    consortium = convened(steps=CHAIN)
    consortium.run_with_crash("lab_2", "cluster/exchange 3")
    assert consortium.largest_difference() < 1e-9
    for name in consortium.names:
        assert attempts(consortium, name, "correct") == 1
        assert attempts(consortium, name, "cluster") == 2
    ledger = read_ledger(consortium.out("lab_2") / "cluster/sites/lab_2/ledger.jsonl")
    assert [entry.name for entry in ledger].count("greeting") == 2


def test_a_member_without_data_restarts_within_the_solver(convened):
    steps = [("programs", {"layout": "vertical", "rank": 2})]
    consortium = convened(simulate_cohort(30, 4, 40).panels(2), steps, assistants=["dealer"])
    consortium.run_with_crash("dealer", "programs/exchange 1")
    assert consortium.largest_difference() < 1e-4


def test_a_member_finishes_although_the_others_have_left(convened):
    consortium = convened()
    others = [consortium.join(name) for name in ("lab_1", "lab_2")]
    assert consortium.join("lab_3", kill_at="correct/agreed").wait() == -signal.SIGKILL
    succeed(others)
    assert not (consortium.out("lab_3") / "shared").exists()
    succeed([consortium.join("lab_3")])
    assert consortium.largest_difference() < 1e-9


def test_a_link_that_drops_within_a_message_loses_nothing(convened):
    consortium = convened(simulate_bulk(24, 6000).sites)
    with Wire(consortium.ports["tls"], cut_after=400_000) as wire:
        consortium.run(lab_2=["--hub", f"127.0.0.1:{wire.port}"])
    assert wire.connections == 2
    assert attempts(consortium, "lab_2", "correct") == 1
    assert consortium.largest_difference() < 1e-9


def test_a_link_that_falls_silent_is_replaced(convened, monkeypatch):
    monkeypatch.setattr(courier, "QUIET_SECONDS", 4)
    consortium = convened()
    others = [consortium.join(name) for name in ("lab_1", "lab_3")]
    own = consortium.identity("lab_2"), open_site(consortium.data["lab_2"]), consortium.out("lab_2")
    with Wire(consortium.ports["tls"], cut_after=15_000, silently=True) as wire:
        join_study(consortium.study, *own, route=Route(Address.parse(f"127.0.0.1:{wire.port}")))
    succeed(others)
    assert wire.connections > 1
    assert consortium.largest_difference() < 1e-9


def test_a_member_that_never_returns_is_named_and_the_study_can_go_on_later(convened):
    consortium = convened()
    doomed = consortium.join("lab_3", kill_at="correct/exchange 2")
    others = [consortium.join(name, "--timeout", 4) for name in ("lab_1", "lab_2")]
    doomed.wait()
    for member in others:
        assert member.wait() == 1
        assert "Nothing came from lab_3 for 4 seconds" in member.output
    for name in consortium.names:
        visible = [path.name for path in consortium.out(name).glob("[!.]*")]
        assert visible == ["ledger.jsonl"]
    consortium.run()
    assert consortium.largest_difference() < 1e-9


def test_a_hub_that_never_comes_is_named(planned):
    consortium = planned()
    member = consortium.join("lab_1", "--timeout", 3)
    assert member.wait() == 1
    assert f"the hub at tls://127.0.0.1:{consortium.ports['tls']} (connection ref" in member.output


def test_changed_data_is_refused_at_home_and_noticed_by_the_others(convened):
    consortium = convened()
    others = [consortium.join(name) for name in ("lab_1", "lab_2")]
    consortium.join("lab_3", kill_at="correct/finished").wait()
    change_a_value(consortium.data["lab_3"])
    at_home = consortium.join("lab_3")
    assert at_home.wait() == 2
    afresh = consortium.join("lab_3", out=consortium.folder / "new")
    for member in [at_home, afresh, *others]:
        assert member.wait() == 2
        assert "The data or rules of 'lab_3' have changed" in member.output
    sent = {entry.name for entry in read_ledger(consortium.folder / "new" / "ledger.jsonl")}
    assert sent <= {"pulse", "notice", "greeting"}


def test_data_that_change_under_a_waiting_member_are_not_used_in_the_next_attempt(convened):
    consortium = convened()
    _, waiting = (consortium.join(name) for name in ("lab_1", "lab_2"))
    consortium.join("lab_3", kill_at="correct/finished").wait()
    change_a_value(consortium.data["lab_2"])
    consortium.join("lab_3")
    assert waiting.wait() == 2
    assert "have changed since this member joined" in waiting.output
    assert attempts(consortium, "lab_2", "correct") == 1


def test_what_a_site_did_alone_before_a_restart_feeds_all_later_steps(convened):
    steps = [("pseudobulk", {}), ("cluster", {"k": 2, "starts": 1}), ("correct", {"log2": True})]
    consortium = convened(simulate_cohort(30, 2, 40).sites, steps)
    consortium.run_with_crash("hospital_2", "cluster/exchange 2")
    assert consortium.largest_difference() < 1e-9


def test_data_may_change_before_any_measurement_has_left(convened):
    consortium = convened()
    others = [consortium.join(name) for name in ("lab_1", "lab_2")]
    consortium.join("lab_3", kill_at="correct/exchange 1").wait()
    change_a_value(consortium.data["lab_3"])
    succeed([consortium.join("lab_3"), *others])
    assert consortium.largest_difference() < 1e-9


def test_a_member_that_lost_a_finished_step_is_told_so(convened):
    consortium = convened(steps=CHAIN)
    others = [consortium.join(name) for name in ("lab_1", "lab_2")]
    consortium.join("lab_3", kill_at="cluster/exchange 2").wait()
    afresh = consortium.join("lab_3", out=consortium.folder / "new")
    for member in [afresh, *others]:
        assert member.wait() == 2
        assert "has finished the step 'correct', and lab_3 lacks those results" in member.output


def test_results_that_the_next_step_reads_must_be_unchanged(convened):
    consortium = convened(steps=CHAIN)
    for name in ("lab_1", "lab_2"):
        consortium.join(name)
    consortium.join("lab_3", kill_at="cluster/exchange 2").wait()
    change_a_value(consortium.out("lab_3") / "correct/sites/lab_3")
    again = consortium.join("lab_3")
    assert again.wait() == 2
    assert "have changed since they were written" in again.output


def test_ctrl_c_in_a_step_stops_everyone(convened):
    consortium = convened()
    others = [consortium.join(name) for name in ("lab_1", "lab_2")]
    assert consortium.join("lab_3", kill_at="correct/exchange 2", sign=signal.SIGINT).wait() == 1
    for member in others:
        assert member.wait() == 1
        assert "lab_3 stopped the run: it was interrupted" in member.output


def test_a_second_join_of_one_member_is_refused_here_and_takes_over_elsewhere(convened):
    consortium = convened()
    first = consortium.join("lab_1", out=consortium.folder / "first")
    first.wait_for("Waiting for lab_2, lab_3")
    twin = consortium.join("lab_1", out=consortium.folder / "first")
    assert twin.wait() == 2
    assert "Another `unpooled join` is at work" in twin.output
    consortium.run()
    assert first.wait() == 1
    assert "joined again elsewhere" in first.output
    assert consortium.largest_difference() < 1e-9


def test_joining_a_finished_study_changes_nothing(convened):
    consortium = convened()
    consortium.run()
    result = consortium.out("lab_1") / "sites/lab_1/data.tsv"
    written = result.stat().st_mtime_ns
    again = consortium.join("lab_1")
    succeed([again])
    assert "The step 'correct' is finished" in again.output
    assert result.stat().st_mtime_ns == written
    assert attempts(consortium, "lab_1", "correct") == 1
