import threading

import numpy as np
import pytest

from tests.federation.harness import total, trial
from unpooled.errors import DisclosureError, InputError, ProtocolError
from unpooled.federation import Rules
from unpooled.federation.ledger import Form, encode_ledger, read_ledger


def column_totals(values, federation):
    (seen,) = federation.count(columns=np.isfinite(values).sum(axis=0))
    return federation.sum(values=seen.backs(np.nansum(values, axis=0)))[0]


def gappy(*rows):
    return np.array(rows, float)


def test_a_column_seen_at_two_sites_is_withheld():
    parts = [gappy([1, 1], [1, 1]), gappy([2, 2], [2, 2]), gappy([3, None], [3, None])]
    np.testing.assert_array_equal(trial(column_totals, parts).results["site_3"], [12, np.nan])


def test_a_withheld_value_is_not_sent_at_all():
    parts = [gappy([1, 7]), gappy([2, 7]), gappy([3, None])]
    view = trial(column_totals, parts, record=True).views["site_3"]
    assert [list(seen.value) for seen in view if seen.name == "values"] == [[6, 0]]


def test_every_site_keeps_the_strictest_rule():
    parts = [gappy([1, 1], [1, None]), gappy([2, 2], [2, None]), gappy([3, 3])]
    assert list(trial(column_totals, parts).results["site_1"]) == [9, 6]
    strict = trial(column_totals, parts, site_rules={"site_3": Rules(min_samples=4)})
    np.testing.assert_array_equal(strict.results["site_1"], [9, np.nan])


def test_measurements_cannot_be_sent_without_their_support():
    with pytest.raises(ProtocolError, match="declared as measurements"):
        trial(lambda values, federation: federation.sum(values=values), [np.ones(2)] * 3)


def test_measurements_cannot_pass_as_counts():
    with pytest.raises(ProtocolError, match="not integer"):
        trial(lambda values, federation: federation.sum(samples=values), [np.ones(2)] * 3)


def test_a_site_cannot_publish_its_own_measurements_in_the_horizontal_layout():
    def analysis(values, federation):
        return federation.publish(values=federation.count(samples=5)[0].backs(values))

    with pytest.raises(ProtocolError, match="cannot be sent this way"):
        trial(analysis, [np.ones(2)] * 3)


@pytest.mark.parametrize("sites", [1, 3])
def test_an_undeclared_opening_is_refused(sites):
    with pytest.raises(ProtocolError, match="'secret' is not among"):
        trial(lambda count, federation: federation.sum(secret=count), [1] * sites)


def test_catalogues_come_back_by_site():
    lists = [["a", "b"], ["c"], ["a", "b"], []]
    result = trial(lambda names, federation: federation.catalogue(names=names)[0], lists)
    assert result.results["site_2"] == {f"site_{n}": names for n, names in enumerate(lists, 1)}


def test_all_adopt_the_first_sites_value():
    result = trial(lambda own, federation: federation.agree("choice", lambda: own), [4, 5, 6])
    assert list(result.results.values()) == [4, 4, 4]


def test_a_tally_is_learned_by_one_site_only():
    result = trial(lambda own, federation: federation.tally("site_2", samples=own), [4, 5, 6])
    assert result.results == {"site_1": None, "site_2": (15,), "site_3": None}
    entry = next(entry for entry in result.ledgers["site_1"] if entry.name == "samples")
    assert (entry.form, entry.learned_by) == (Form.MASKED, ("site_2",))
    assert "samples" not in [entry.name for entry in result.ledgers["site_2"]]


def test_a_count_beyond_32_bits_is_refused_rather_than_wrapped():
    with pytest.raises(InputError, match="too large"):
        trial(lambda own, federation: federation.count(samples=own), [2**32 + 5, 1, 1])


def test_two_sites_are_refused():
    with pytest.raises(DisclosureError, match="Add a third site"):
        trial(total, [np.ones(2)] * 2)


def test_sites_that_fall_out_of_step_stop():
    def analysis(name, federation):
        return federation.sum(**{name: 1})

    with pytest.raises(ProtocolError, match="where 'samples' was due"):
        trial(analysis, ["samples", "samples", "columns"])


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_a_failure_at_one_site_ends_every_thread_and_keeps_its_details_home(failing):
    heard = []

    def analysis(number, federation):
        if number == failing:
            raise InputError("patient P17 has no age")
        try:
            total(np.ones(2), federation)
        except Exception as error:
            heard.append(str(error))
            raise

    before = threading.active_count()
    with pytest.raises(InputError, match=f"Site site_{failing + 1}: patient P17"):
        trial(analysis, range(3))
    assert threading.active_count() == before
    assert heard
    assert not any("P17" in message for message in heard)


def test_the_ledger_lists_what_each_member_received(tmp_path):
    result = trial(total, [np.ones((4, 2))] * 3, record=True)
    for member, view in result.views.items():
        received = sorted((seen.sender, seen.name) for seen in view if seen.sender != member)
        listed = sorted(
            (sender, entry.name)
            for sender, ledger in result.ledgers.items()
            for entry in ledger
            if member in entry.sent_to and entry.name not in ("greeting", "finished")
        )
        assert received == listed
    entry = next(entry for entry in result.ledgers["site_2"] if entry.name == "values")
    assert (entry.name, entry.shape, entry.form) == ("values", (4, 2), Form.MASKED)
    assert (entry.sent_to, entry.learned_by) == (("site_1",), ("site_1", "site_3"))
    (tmp_path / "ledger.jsonl").write_bytes(encode_ledger(result.ledgers["site_2"]))
    assert read_ledger(tmp_path / "ledger.jsonl") == result.ledgers["site_2"]


def test_a_pooled_run_sends_nothing():
    assert trial(total, [np.ones(2)]).ledgers == {"site_1": []}


def test_a_ledger_from_a_newer_version_is_refused(tmp_path):
    (tmp_path / "ledger.jsonl").write_text('{"format": 2}\n')
    with pytest.raises(InputError, match="newer unpooled"):
        read_ledger(tmp_path / "ledger.jsonl")
