import json
import re
import threading

import pytest

from unpooled.data.simulate import simulate_bulk, simulate_cohort, write_sites


def test_the_demo_meets_the_pooled_result_and_the_planted_truth(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "unpooled-demo").mkdir()
    shown = cli("demo").output
    scores, values = map(float, re.findall(r"differ by at most (\S+\d)", shown))
    assert scores < 1e-4
    assert values < 1e-12
    assert float(re.search(r"correlate with it at (\S+)", shown)[1]) > 0.95
    before, after = map(float, re.search(r"falls from (\S+) to (\S+)", shown).groups())
    assert after < before / 5
    for report in re.findall(r"Report: (unpooled-demo-2\S+)", shown):
        assert (tmp_path / report).is_file()
    assert cli("demo", "--out", "unpooled-demo-2").exit_code == 2

    # The README goes on from here.
    corrected = sorted(tmp_path.glob("unpooled-demo-2/correct/sites/*"))
    assert cli("cluster", *corrected, "-k", 2, "--label", "condition", "--out", "k").exit_code == 0
    assert json.loads((tmp_path / "k/shared/summary.json").read_text())["ari_label"] > 0.9


@pytest.mark.parametrize(
    ("analysis", "sites", "option"),
    [
        ("correct", simulate_bulk(30, 20).sites, ("--keep", "conditon")),
        ("programs", simulate_cohort(30, 2, 40).sites, ("--label", "desease")),
    ],
)
@pytest.mark.parametrize("mistake", ["two sites", "missing file", "mistyped column"])
def test_a_mistake_gets_one_message_and_leaves_nothing(
    cli, tmp_path, analysis, sites, option, mistake
):
    paths = write_sites(sites, tmp_path / "in")
    if mistake == "missing file":
        (paths[1] / "samples.tsv").unlink()
    arguments, expected = {
        "two sites": (paths[:2], "Add a third site"),
        "missing file": (paths, f"{paths[1].name}.*samples"),
        "mistyped column": ([*paths, *option], f"{paths[0].name}.*{option[1]}.*Did you mean"),
    }[mistake]
    threads = threading.active_count()
    outcome = cli(analysis, *arguments, "--out", tmp_path / "out")
    assert outcome.exit_code == 2
    (message,) = outcome.output.splitlines()
    assert re.search(expected, message)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
    assert threading.active_count() <= threads
