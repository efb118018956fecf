"""keygen, study, check and run: all that needs no network."""

import os
import stat
from pathlib import Path

import pandas as pd
import pytest

import unpooled
from unpooled.data.simulate import simulate_bulk, write_sites
from unpooled.federation.transports.nats.nkeys import key_bytes, key_text
from unpooled.study.identity import read_identity
from unpooled.study.study_file import read_study

LABS = "lab_1", "lab_2", "lab_3"
CARDS = [f"{name}.pub" for name in LABS]
STUDY = "study", *CARDS, "--name", "sepsis", "--hub", "localhost"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, cli):
    """Three labs' keys and data, and a study of two steps."""
    monkeypatch.chdir(tmp_path)
    write_sites(simulate_bulk(36, 40).sites, tmp_path)
    for name in LABS:
        cli("keygen", name)
    steps = "--step", "correct --keep condition", "--step", "cluster -k 2"
    assert cli(*STUDY, *steps).exit_code == 0


def edited(old, new):
    text = Path("study.toml").read_text()
    assert old in text
    Path("edited.toml").write_bytes(text.replace(old, new).encode())
    return Path("edited.toml")


def refusal(result):
    assert result.exit_code == 2, result.output
    return result.output


def test_secrets_are_private_whatever_the_umask_and_never_replaced(cli):
    previous = os.umask(0)
    try:
        cli("keygen", "new")
    finally:
        os.umask(previous)
    for secret in ("new.key", "hub.key"):
        assert stat.S_IMODE(Path(secret).stat().st_mode) == 0o600
    before = [Path(name).read_bytes() for name in ("new.key", "hub.key", "study.toml")]
    assert "never replaced" in refusal(cli("keygen", "new"))
    assert "never replaced" in refusal(cli(*STUDY, "--step", "correct"))
    assert cli(*STUDY, "--step", "correct", "--out", "second.toml").exit_code == 0
    assert before == [Path(name).read_bytes() for name in ("new.key", "hub.key", "study.toml")]


def test_keys_are_used_only_as_what_they_are(cli):
    check = "check", "study.toml", "--key"
    assert "is a public key" in refusal(cli(*check, "lab_1.pub"))
    assert "is a secret key" in refusal(cli(*STUDY, "lab_1.key", "--step", "correct"))
    cli("keygen", "stranger")
    assert "The key of stranger is not in the study" in refusal(cli(*check, "stranger.key"))
    Path("lab_1.key").chmod(0o644)
    assert "chmod 600" in refusal(cli(*check, "lab_1.key"))


@pytest.mark.parametrize("name", ["../up", "", "a\nb", "CON", "hub", "x" * 61])
def test_a_name_that_no_folder_could_have_is_refused(cli, name):
    refusal(cli("keygen", name))


def test_a_typing_error_in_a_key_is_found():
    key = read_identity(Path("lab_1.key")).member.public_key
    text = key_text(key)
    assert key_bytes(text) == key
    for place in range(len(text)):
        with pytest.raises(ValueError, match="not a public key"):
            key_bytes(text[:place] + ("A" if text[place] != "A" else "B") + text[place + 1 :])


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("\n", "\r\n", True),
        ("# A study", "\ufeff# Our study", True),
        ("log2 = false\n", "", True),
        ('name = "lab_2"', 'name = "lab_2"\ntrial = "elsewhere"', True),
        ("tls://localhost:4222", "LOCALHOST", True),
        ("k = 2", "k = 3", False),
        ("min_samples = 3", "min_samples = 4", False),
        ('"lab_2"', '"lab_9"', False),
        ("data = true", "data = false", False),
        ("localhost:4222", "localhost:4223", False),
    ],
)
def test_the_fingerprint_follows_the_meaning_of_the_file(old, new, same):
    original = read_study(Path("study.toml")).fingerprint
    assert (read_study(edited(old, new)).fingerprint == original) == same


def test_a_file_that_a_step_names_counts_by_its_content(cli):
    Path("deep").mkdir()
    Path("deep/model.json").write_text("one")
    steps = "--step", "correct", "--step", "predict --model deep/model.json"
    assert "Put a copy there" in refusal(cli(*STUDY, *steps, "--out", "beside/study.toml"))
    assert not Path("beside").exists()
    cli(*STUDY, *steps, "--out", "deep/study.toml")
    assert 'model = "model.json"' in Path("deep/study.toml").read_text()
    before = read_study(Path("deep/study.toml")).fingerprint
    Path("deep/model.json").write_text("two")
    assert read_study(Path("deep/study.toml")).fingerprint != before


@pytest.mark.parametrize("path", ["{folder}/lab_1.pub", "../x", "a/../../x", r"C:\x", "lab_1"])
def test_a_step_may_name_only_an_ordinary_file_that_came_with_the_study(cli, tmp_path, path):
    step = f"[[steps]]\nanalysis = 'predict'\nmodel = '{path.format(folder=tmp_path)}'\n[hub]"
    assert "must be an ordinary file" in refusal(cli("check", edited("[hub]", step)))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("format = 1", "format = 2\nnews = 1", "newer unpooled"),
        ("format = 1", "format = ", "line 2"),
        ("k = 2", "kk = 2", "Step 2: cluster has no setting 'kk'"),
        ('analysis = "cluster"', 'analysis = "clusters"', "Did you mean 'cluster'"),
        ('name = "cluster"', 'name = "../up"', "cannot be the name of a step"),
        ('name = "sepsis"', 'name = "../../x"', "cannot be the name of a study"),
        ('name = "cluster"', 'name = "Correct"', "Two steps are called"),
        ('"lab_2"', '"LAB_1"', "Two members are called"),
        ('key = "U', 'key = "UU', "The key of lab_1 is damaged"),
        ("min_samples = 3", "min_samples = 1", "at least 3"),
        ("min_samples", "min_sample", "unknown field `min_sample`"),
        ("tls://", "nats://", "no address of a hub"),
        ("BEGIN CERTIFICATE", "BEGIN", "holds no certificate"),
    ],
)
def test_a_faulty_file_is_explained(cli, old, new, complaint):
    message = refusal(cli("check", edited(old, new)))
    assert "edited.toml" in message
    assert complaint in message


@pytest.mark.parametrize(
    ("cards", "step", "complaint"),
    [
        (CARDS[:2], "correct", "Two sites"),
        (CARDS[:2], "programs --layout vertical", "Add a member without data"),
        (CARDS[:1], "correct", "several members with data"),
        (CARDS, "audit", "no step of a study"),
        (CARDS, "pseudobulk", "No step of this study involves more than one site"),
        (CARDS, "correct --kep x", "--keep"),
        (CARDS, "cluster", "-k"),
        (CARDS, "correct --keep 'x", "No closing quotation"),
    ],
)
def test_a_study_that_could_not_run_is_not_written(cli, cards, step, complaint):
    more = "--name", "x", "--hub", "localhost", "--out", "new/study.toml"
    assert complaint in refusal(cli("study", *cards, "--step", step, *more))
    assert not Path("new").exists()


def test_check_shows_all_that_a_run_then_sends(cli):
    shown = " ".join(cli("check", "study.toml", "lab_1", "--min-samples", 5).output.split())
    assert "fewer than 5 samples" in shown
    assert "passes every check" in shown
    for result in unpooled.run("study.toml", LABS).values():
        ledger = result.sites["lab_1"].ledger
        assert ledger
        assert [entry.name for entry in ledger if entry.meaning not in shown] == []


def test_consent_points_out_a_lifted_rule_the_solvers_members_and_a_repeat(cli):
    steps = "--step", "programs --max-leverage 1", "--step", "programs"
    cli(*STUDY, *steps, "--out", "lax.toml")
    shown = " ".join(cli("check", "lax.toml").output.split())
    assert shown.count("lets one donor weigh up to 1 ") == 1
    assert "lab_1, lab_2 and lab_3 run the sealed solver" in shown
    assert "runs programs more than once" in shown


def test_consent_points_out_sums_of_the_same_data_before_and_after_correction(cli):
    cli(*STUDY, "--step", "cluster -k 2", "--step", "correct", "--out", "both.toml")
    for file, risky in [("both.toml", True), ("study.toml", False)]:
        assert (
            "same data before correction" in " ".join(cli("check", file).output.split())
        ) == risky


def test_check_names_a_missing_column_and_a_setting_that_is_overruled(cli):
    Path("lab_1/config.yml").write_text(
        "flimmaBatchCorrection:\n  data_filename: data.tsv\n  design_filename: samples.tsv\n"
        "  expression_file_flag: true\n  covariates: [sex]\n"
    )
    shown = cli("check", "study.toml", "lab_1/config.yml").output
    assert "set keep = ['sex'], but the step 'correct' has ['condition']" in shown
    message = refusal(cli("check", edited('"condition"', '"conditon"'), "lab_2"))
    assert "Site lab_2, step 'correct'" in message
    assert "Did you mean 'condition'" in message


def test_run_equals_the_commands_one_after_the_other(cli):
    assert cli("run", "study.toml", *reversed(LABS), "--out", "out").exit_code == 0
    expected = unpooled.cluster(unpooled.correct(LABS, keep="condition"), k=2)
    got = pd.read_csv("out/cluster/sites/lab_2/clusters.tsv", sep="\t")
    assert list(got["cluster"]) == list(expected.sites["lab_2"].clusters["cluster"])
    assert "--overwrite" in refusal(cli("run", "study.toml", *LABS, "--out", "out"))
    Path("out/cluster/notes.txt").write_text("mine")
    assert "notes.txt" in refusal(cli("run", "study.toml", *LABS, "--out", "out", "--overwrite"))


def test_run_leaves_nothing_if_a_later_step_fails(cli):
    refusal(cli("run", edited("k = 2", 'k = 2\nlabel = "none"'), *LABS, "--out", "out"))
    assert not Path("out").exists()


def test_run_needs_data_for_every_site_and_no_more_than_steps(cli):
    assert "trial =" in refusal(cli("run", "study.toml", "--out", "out"))
    assert "Give one for each" in refusal(cli("run", "study.toml", "lab_1", "--out", "out"))
    Path("bare.toml").write_text('format = 1\nname = "try"\n[[steps]]\nanalysis = "correct"\n')
    assert cli("run", "bare.toml", *LABS, "--out", "out").exit_code == 0
    assert Path("out/shared/summary.json").exists()
