import json
import shutil

import pytest

import unpooled
from unpooled.data.simulate import simulate_bulk, simulate_cohort


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    unpooled.correct(simulate_bulk(30, 40).sites, keep="condition", out=out)
    return out


@pytest.fixture
def ledger(results):
    return sorted(results.glob("sites/*/ledger.jsonl"))[1]


def flowing(text):
    return " ".join(text.split())


def test_every_entry_is_told_with_its_meaning_and_who_learned_it(cli, ledger):
    text = flowing(cli("ledger", ledger).output)
    entries = [json.loads(line) for line in ledger.read_text().splitlines()]
    assert f"{len(entries)} items left this site" in text
    for entry in entries:
        after = text.split(f"{entry['meaning']} [{entry['name']}]")[1]
        assert f"Learned by {' and '.join(entry['learned_by'])}." in after.split("Sent to")[0]
    assert text.index("[batch_value_products]") < text.index("[greeting]")


def test_a_sites_folder_gives_its_ledger(cli, ledger):
    assert cli("ledger", ledger.parent).output == cli("ledger", ledger).output


@pytest.mark.parametrize("below", ["", "sites"])
def test_a_results_folder_gives_every_sites_ledger(cli, results, below):
    text = cli("ledger", results / below).output
    assert all(str(file) in text for file in results.glob("sites/*/ledger.jsonl"))
    assert text.count("left this site") == 3


def test_a_studys_folder_gives_every_step_unless_it_has_a_ledger_of_its_own(cli, ledger, tmp_path):
    for step in ("first", "second"):
        shutil.copytree(ledger.parents[2], tmp_path / step)
    assert cli("ledger", tmp_path).output.count("left this site") == 6
    shutil.copy(ledger, tmp_path)
    assert cli("ledger", tmp_path).output.count("left this site") == 1


def test_shares_are_learned_by_no_single_recipient(cli, tmp_path):
    unpooled.programs(simulate_cohort(18, 2, 60).sites, rank=1, out=tmp_path)
    text = flowing(cli("ledger", tmp_path).output)
    assert "Learned by no single recipient." in text.split("[padded_rows]")[1].split("Sent to")[0]


def test_an_empty_ledger_says_that_nothing_left(cli, tmp_path):
    (tmp_path / "ledger.jsonl").touch()
    assert cli("ledger", tmp_path).output.endswith("Nothing left this site.\n")


def test_text_in_a_ledger_cannot_steer_the_terminal(cli, ledger, tmp_path):
    entry = json.loads(ledger.read_text().splitlines()[0])
    entry |= {"meaning": "Harmless.\x1b[2J\rHidden", "step": "a\x07", "sent_to": ["b\x1b[8m"]}
    (tmp_path / "ledger.jsonl").write_text(json.dumps(entry))
    text = cli("ledger", tmp_path).output
    assert r"Harmless.\x1b[2J\rHidden" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("content", "message"),
    [("sample\tvalue\n", "cannot be read as a ledger"), ('{"format": 99}', "newer unpooled")],
)
def test_other_files_are_refused(cli, tmp_path, content, message):
    (tmp_path / "ledger.jsonl").write_text(content)
    result = cli("ledger", tmp_path)
    assert (result.exit_code, message in result.output) == (2, True)


@pytest.mark.parametrize(("below", "message"), [("shared", "holds no"), ("x", "does not exist")])
def test_a_path_without_a_ledger_is_refused(cli, results, below, message):
    result = cli("ledger", results / below)
    assert (result.exit_code, message in result.output) == (2, True)
