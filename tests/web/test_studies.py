"""Identities, study files and consent. The whole way through a study is in test_browser.py."""

import json
import shutil

import pytest

from unpooled.study.identity import make_identity
from unpooled.study.study_file import read_study


@pytest.fixture
def draft(pages, tmp_path):
    """The form that creates a study. The identity of lab_1 is at this machine."""
    pages.post("/studies", {"name": "lab_1"})
    others = [make_identity(name, tmp_path / "mail")[1] for name in ("lab_2", "lab_3")]
    return {
        "name": "pilot",
        "card": [pages.workspace.identities / "lab_1.pub", *others],
        "step": json.dumps(["correct", {"keep": ["condition"]}]),
        "hub": "127.0.0.1:4222",
        "min_samples": 4,
    }


@pytest.fixture
def study_file(pages, draft):
    assert pages.post("/create", draft).status == 303
    return pages.workspace.studies / "pilot" / "study.toml"


def test_an_identity_is_never_replaced_or_shown(pages):
    pages.post("/studies", {"name": "north"})
    key = (pages.workspace.identities / "north.key").read_text()
    again = pages.post("/studies", {"name": "north"})
    assert again.status == 400
    assert (pages.workspace.identities / "north.key").read_text() == key
    assert key.split('secret = "')[1][:40] not in again.text
    assert "cannot be the name" in pages.post("/studies", {"name": "../north"}).text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "../up"}, "cannot be the name"),
        ({"step": []}, "at least one step"),
        ({"hub": "http://hub"}, "no address of a hub"),
        ({"min_samples": 2}, "at least 3"),
        ({"min_samples": "few"}, "whole number"),
    ],
)
def test_a_refused_draft_is_shown_again(change, message, pages, draft):
    reply = pages.post("/create", draft | change)
    assert reply.status == 400
    assert message in reply.text
    assert "lab_3" in reply.text
    assert not list(pages.workspace.folder.rglob("*.toml"))


def test_a_study_is_never_replaced(pages, draft, study_file):
    before = study_file.read_text()
    assert "already" in pages.post("/create", draft | {"min_samples": 9}).text
    assert study_file.read_text() == before


def test_a_steps_file_travels_with_the_study(pages, draft, tmp_path):
    (tmp_path / "sets.gmt").write_text("set\tabout\tA\tB\n")
    step = json.dumps(["programs", {"gene_sets": str(tmp_path / "sets.gmt")}])
    pages.post("/create", draft | {"step": step})
    folder = pages.workspace.studies / "pilot"
    assert "Send step_1_sets.gmt" in pages.get("/study", {"name": "pilot"}).text
    (tmp_path / "sets.gmt").unlink()
    for name in ("study.toml", "step_1_sets.gmt"):
        shutil.copy(folder / name, tmp_path / "mail")
    received = read_study(tmp_path / "mail" / "study.toml")
    assert received.fingerprint == read_study(folder / "study.toml").fingerprint


def test_nothing_starts_without_consent_to_the_study_as_shown(pages, study_file, labs):
    choices = {"study": study_file, "own": labs[0]}
    shown = read_study(study_file).fingerprint
    assert "nothing was sent" in pages.post("/consent", choices).text
    study_file.write_text(study_file.read_text().replace('"condition"', '"sex"'))
    reply = pages.post("/consent", choices | {"consent": shown})
    assert "nothing was sent" in reply.text
    assert "Keep: sex" in reply.text
    assert pages.runs() == []


def test_the_strictest_rule_is_shown(pages, study_file, labs):
    choices = {"study": study_file, "own": labs[0]}
    assert "fewer than 4 samples" in pages.get("/consent", choices | {"min_samples": 3}).text
    assert "fewer than 6 samples" in pages.get("/consent", choices | {"min_samples": 6}).text


def test_unsuitable_data_and_strangers_never_reach_the_consent(pages, study_file, labs, tmp_path):
    sheet = labs[0] / "samples.tsv"
    sheet.write_text(sheet.read_text().replace("condition", "group"))
    stranger, _ = make_identity("stranger", tmp_path)
    for choices, message in [
        ({"own": labs[0]}, "no column 'condition'"),
        ({}, "Give its data"),
        ({"own": labs[1], "key": stranger}, "is not in the study"),
    ]:
        page = pages.get("/consent", {"study": study_file, **choices}).text
        assert message in page
        assert "I agree" not in page
