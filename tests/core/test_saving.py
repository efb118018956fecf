import errno
import json
from pathlib import Path

import pytest

import unpooled
from unpooled.data.simulate import simulate_cohort, write_sites
from unpooled.study import saving


@pytest.fixture
def site(tmp_path):
    return write_sites({"lab": simulate_cohort(6, 2, 10).pooled}, tmp_path / "in")[0]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_results_have_a_shared_part_and_a_part_for_each_site(cli, site, tmp_path):
    out = tmp_path / "new" / "out"
    assert cli("pseudobulk", site, "--out", out).exit_code == 0
    assert {path.relative_to(out).as_posix() for path in out.rglob("*.*")} == {
        "shared/report.html",
        "shared/summary.json",
        "sites/lab/data.tsv",
        "sites/lab/ledger.jsonl",
        "sites/lab/report.html",
        "sites/lab/samples.tsv",
        "sites/lab/site.toml",
    }
    summary = json.loads((out / "shared" / "summary.json").read_text())
    assert (summary["format"], summary["sites"]) == (1, ["lab"])


def test_earlier_results_are_replaced_only_on_request(cli, site, tmp_path):
    out = tmp_path / "out"
    unpooled.pseudobulk({"old": site}, out=out)
    (out / "notes.txt").write_text("mine")
    before = contents(out)

    refused = cli("pseudobulk", site, "--out", out)
    assert (refused.exit_code, contents(out)) == (2, before)
    assert "--overwrite" in refused.stderr

    assert cli("pseudobulk", site, "--out", out, "--overwrite").exit_code == 0
    assert [path.name for path in (out / "sites").iterdir()] == ["lab"]
    assert {path.name for path in out.iterdir()} == {"notes.txt", "shared", "sites"}


def test_overwriting_never_removes_an_input_or_a_folder_that_is_not_ours(site, tmp_path):
    unpooled.pseudobulk(site, out=tmp_path / "out")
    with pytest.raises(unpooled.InputError, match="holds the input of lab"):
        unpooled.pseudobulk(tmp_path / "out/sites/lab", out=tmp_path / "out", overwrite=True)
    (tmp_path / "sites").mkdir()
    with pytest.raises(unpooled.InputError, match="holds no results"):
        unpooled.pseudobulk(site, out=tmp_path, overwrite=True)


def test_a_file_in_the_way_is_named(site):
    with pytest.raises(unpooled.InputError, match=r"data\.tsv is a file"):
        unpooled.pseudobulk(site, out=site / "data.tsv" / "out")


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), unpooled.UnpooledError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_full_disk_or_ctrl_c_changes_nothing(
    site, tmp_path, monkeypatch, earlier, failure, raised
):
    if earlier:
        unpooled.pseudobulk({"old": site}, out=tmp_path / "out")
    before = contents(tmp_path)

    def write_half(artifact, path):
        path.write_text("half")
        raise failure

    monkeypatch.setattr(saving, "write_artifact", write_half)
    with pytest.raises(raised):
        unpooled.pseudobulk(site, out=tmp_path / "out", overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("interrupted_at", range(4))
def test_ctrl_c_while_swapping_brings_the_earlier_results_back(
    site, tmp_path, monkeypatch, interrupted_at
):
    unpooled.pseudobulk({"old": site}, out=tmp_path / "out")
    before = contents(tmp_path)
    rename, calls = Path.rename, iter(range(99))

    def rename_or_stop(source, target):
        rename(source, target)
        if next(calls) == interrupted_at:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", rename_or_stop)
    with pytest.raises(KeyboardInterrupt):
        unpooled.pseudobulk(site, out=tmp_path / "out", overwrite=True)
    assert contents(tmp_path) == before
