"""Finding sites, naming them, their site.toml and fedRBE's config.yml."""

import gzip
import json
import shutil

import numpy as np
import pytest

from tests.data.examples import (
    DATA,
    FACTS,
    SAMPLES,
    VALUES,
    assert_clean,
    assert_summed,
    cells,
    noted,
)
from unpooled.data import limits
from unpooled.data.sites import open_site, open_sites
from unpooled.errors import InputError

RULES = "[rules]\nmin_samples = 7\nmax_leverage = 0.25\n"


def names(sources):
    return [site.name for site in open_sites(sources)]


def test_names(folder, tmp_path, monkeypatch):
    first, second = folder(name="bern/input"), folder(name="rome/Input")
    cells().write_h5ad(tmp_path / "st. mary.v2.h5ad")
    assert names([first, second, tmp_path / "st. mary.v2.h5ad"]) == [
        "bern_input",
        "rome_Input",
        "st. mary.v2",
    ]
    assert names([cells(), cells()]) == ["site_1", "site_2"]
    assert names({"Zürich": first}) == ["Zürich"]
    assert names([folder(name="aux"), folder(name="a:b")]) == ["_aux", "a_b"]
    monkeypatch.chdir(first)
    assert names(".") == names("data.tsv") == ["input"]


@pytest.mark.parametrize("name", ["..", "../x", "/x", "a\\b", "C:", "", "nul", "x.", "x" * 300])
def test_a_name_cannot_leave_the_results_folder(folder, name):
    with pytest.raises(InputError, match="cannot be the name of a site"):
        open_sites({name: cells()})
    with pytest.raises(InputError, match="cannot be the name of a site"):
        open_site(folder(toml=f"name = {json.dumps(name)}"))


def test_sites_that_cannot_be_told_apart(folder):
    with pytest.raises(InputError, match="Two sites are named"):
        open_sites({"bern": cells(), "Bern": cells()})
    site = folder()
    with pytest.raises(InputError, match="given twice"):
        open_sites([site, site / "data.tsv"])


def test_what_is_no_site(folder, tmp_path):
    two = folder(name="two")
    (two / "data.csv").write_text(DATA)
    for source, message in [
        (tmp_path / "typo", "typo does not exist"),
        (folder(None, name="empty"), r"is not a site: it holds 'samples\.tsv'"),
        (folder(samples=None, name="bare"), r"has no samples\.tsv"),
        (two, r"holds 'data\.csv', 'data\.tsv', and only one"),
        (two / "samples.tsv", "not a site by itself"),
        (folder(toml='[data]\nfile = "gone.tsv"'), r"gone\.tsv does not exist"),
        (np.ones((3, 3)), "ndarray cannot be a site"),
        ([], "No site was given"),
    ]:
        with pytest.raises(InputError, match=message):
            open_sites(source)


def test_a_site_toml_names_the_files_and_its_rules_hold_by_any_path(folder):
    site = folder(file="may.txt", toml=f'name = "bern"\n[data]\nfile = "may.txt"\n{RULES}')
    for path in (site, site / "site.toml", site / "may.txt"):
        opened = open_site(path)
        assert (opened.name, opened.min_samples, opened.max_leverage) == ("bern", 7, 0.25)
        assert_clean(opened.table())


@pytest.mark.parametrize("file", ["Site.TOML", "site.toml.txt"])
def test_rules_hold_when_windows_alters_the_name_of_their_file(folder, file):
    site = folder()
    (site / file).write_text(RULES, "utf-8-sig")
    assert open_site(site).min_samples == 7


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[rules]\nmin_sample = 5", "Did you mean 'min_samples'"),
        ("min_samples = 5", r"Put it under \[rules\]"),
        ("[rules]\nmin_samples = 0", r">= 1 - at `rules\.min_samples`"),
        ("[rules]\nmax_leverage = nan", "max_leverage"),
        ("[data", "cannot be understood"),
        ('[data]\nencoding = "klingon"', "unknown encoding"),
        ('[cell_types]\nA = "B"\nB = "C"', "'B' both as an old and as a new name"),
        ("format = 2\nnovelty = 1", "Upgrade unpooled"),
    ],
)
def test_faults_in_site_toml(folder, toml, message):
    with pytest.raises(InputError, match=r"site\.toml.*" + message):
        open_site(folder(toml=toml))


def test_rules_and_history_follow_the_data(folder):
    site = open_site(folder(toml=RULES + '[cell_types]\nCD4 = "T"'))
    step = {"analysis": "correct", "settings": {"keep": ["age"], "batch": None}}
    derived = site.derived(site.table(), step)
    assert_clean(derived.table())
    again = open_site(folder(toml=derived.manifest(), name="again"))
    for later in (derived, again):
        assert (later.min_samples, later.max_leverage, later.history) == (7, 0.25, (step,))
        assert later.instructions.cell_types == {"CD4": "T"}


def test_a_folder_of_results_stands_for_its_sites(folder, tmp_path):
    folder(name="out/sites/a", file="scores.tsv")
    cells().write_h5ad(folder(name="out/sites/b") / "data.h5ad")
    assert names(tmp_path / "out") == ["a", "b"]
    (tmp_path / "out/shared").mkdir()
    (tmp_path / "out/shared/summary.json").write_text('{"sites": ["b", "elsewhere", "a"]}')
    for path in (tmp_path / "out", tmp_path / "out/sites"):
        sites = open_sites([path])
        assert [(site.name, site.is_anndata) for site in sites] == [("b", True), ("a", False)]
        for site in sites:
            assert_clean(site.table())


def test_aliases_beside_the_data(folder):
    site = folder()
    (site / "aliases.tsv").write_text("feature\tsymbol\nP3\tC\nP1\tA\n")
    assert open_site(site).table().aliases == {"symbol": ["A", "", "C"]}


def test_the_digest_follows_content_and_not_place(folder, tmp_path):
    site = folder()
    digest = open_site(site).digest()
    assert open_site(shutil.copytree(site, tmp_path / "copy")).digest() == digest
    assert open_site(folder(DATA.replace("7", "8"), name="value")).digest() != digest
    assert open_site(folder(samples=SAMPLES.replace("34", "3"), name="age")).digest() != digest
    in_memory = [cells(), cells(), cells(donor=list("aaaaab")), cells(cells().X + 1)]
    assert len({open_site(data).digest() for data in in_memory}) == 3


def test_an_anndata_can_be_handed_to_another_process(tmp_path):
    assert_summed(open_site(open_site(cells()).portable(tmp_path)).blocks("donor", "cell_type"))


def test_limits(folder, monkeypatch):
    site = open_site(folder())
    swollen = open_site(folder(gzip.compress(b"0" * 10**6), file="data.tsv.gz", name="swollen"))
    for limit, most, read in [
        ("MOST_VALUES", 8, site.table),
        ("MOST_FEATURES", 2, site.table),
        ("MOST_BYTES", 10**4, swollen.table),
        ("MOST_VALUES", 11, lambda: open_site(cells()).blocks("donor", "cell_type")),
        ("MOST_CELLS", 5, lambda: open_site(cells()).blocks("donor", "cell_type")),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, most)
            with pytest.raises(InputError, match=f"the limit is {most:,}"):
                read()


def fedrbe(place, **config):
    lines = (f"  {key}: {json.dumps(value)}\n" for key, value in config.items())
    (place / "config.yml").write_text("flimmaBatchCorrection:\n" + "".join(lines))
    return open_site(place)


def test_fedrbe_with_a_design_file(folder):
    site = fedrbe(
        folder(DATA.replace("\t", ","), file="x.csv"),
        data_filename="x.csv",
        design_filename="samples.tsv",
        separator=",",
        design_separator="\t",
        expression_file_flag=True,
        index_col="protein",
        covariates=["age"],
        batch_col="group",
        normalizationMethod="log2(x+1)",
        min_samples=5,
        min_clients=4,
        smpc=False,
        position=0,
        reference_batch="case",
        colour="red",
    )
    assert site.settings == {
        "correct": {"keep": ["age"], "log2": True},
        "fedrbe": {"batch": "group", "min_clients": 4, "position": 0, "reference_batch": "case"},
    }
    assert site.min_samples == 5
    assert_clean(table := site.table())
    assert noted(table, "smpc")
    assert noted(table, "'colour'")


def test_fedrbe_with_covariates_as_rows_of_the_data(folder):
    data = DATA.replace("P2", "group\tcase\tcontrol\tcontrol\nP2") + "age\t34\t55.5\t61\n"
    config = {"expression_file_flag": True, "covariates": ["age", "group"], "min_samples": 0}
    site = fedrbe(folder(data, None), data_filename="data.tsv", normalizationMethod=None, **config)
    assert_clean(site.table())
    assert (site.min_samples, site.settings["correct"]) == (
        None,
        {"keep": ["age", "group"], "log2": False},
    )


def test_fedrbe_with_samples_in_rows_and_no_ids(folder):
    data = "P1,P2,P3,age\n1.5,,7,34\n2.25,-3.5,0,55.5\n1234.5,4,9.125,61\n"
    table = fedrbe(folder(data, None), data_filename="data.tsv", covariates=["age"]).table()
    np.testing.assert_array_equal(table.values, VALUES)
    assert (table.samples.ids, table.samples.columns) == (["0", "1", "2"], {"age": FACTS["age"]})


def test_faults_in_fedrbe_configurations(folder):
    site = folder()
    with pytest.raises(InputError, match="'quantile' is not known"):
        fedrbe(site, data_filename="data.tsv", normalizationMethod="quantile")
    with pytest.raises(InputError, match="data_filename"):
        fedrbe(site, smpc=True)
