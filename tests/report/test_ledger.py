import pytest

from unpooled.federation import Kind
from unpooled.federation.ledger import Entry, Form
from unpooled.report import wording
from unpooled.report.ledger import account, overview


def entry(name, kind=Kind.COUNTS, form=Form.MASKED, to=("b",), step="correct"):
    about = {"step": step, "exchange": 1, "name": name, "kind": kind, "meaning": name.upper()}
    return Entry(**about, form=form, shape=(2, 3), sent_to=to, learned_by=to, bytes=600)


def test_entries_of_one_name_are_added_up():
    (group,) = account([entry("n"), entry("m"), entry("n", to=("c",))])
    assert [(line.meaning, line.messages, line.values, line.bytes) for line in group.lines] == [
        ("N", 2, 12, 1200),
        ("M", 1, 6, 600),
    ]
    assert group.lines[0].learned_by == ("b", "c")


def test_every_kind_and_form_has_words_and_none_is_merged_with_another():
    entries = [entry("n", kind, form, step=s) for kind in Kind for form in Form for s in "xy"]
    groups = account(entries)
    assert groups[0].kind is Kind.MEASUREMENTS
    assert sum(len(group.lines) for group in groups) == len(entries)
    assert len({line.protection for line in groups[0].lines}) == len(Form)


def test_overview():
    assert overview([]) == "Nothing left this site."
    assert overview([entry("n"), entry("m", to=("c",))]) == (
        "2 items left this site, 1.2 kB in all, for b and c."
    )


@pytest.mark.parametrize(
    ("share", "written"),
    [(0, "0%"), (4e-4, "<0.1%"), (0.052, "5.2%"), (0.0999, "10%"), (0.997, ">99%"), (1, "100%")],
)
def test_a_share_is_never_rounded_to_all_or_nothing(share, written):
    assert wording.percent(share) == written
