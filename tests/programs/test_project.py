import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import unpooled
from tests.programs.cohorts import cohort, scores_of, where
from unpooled.data.simulate import deal, write_sites
from unpooled.errors import InputError

COHORT = cohort(200, genes=200, programs=2, sites=4, active=0.08, strength=0.9)
STUDY = where(COHORT.pooled, lambda sheet: sheet.site != "hospital_4")
NEW = COHORT.sites["hospital_4"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    out = tmp_path_factory.mktemp("programs")
    unpooled.programs(deal(STUDY, STUDY.samples.text("site")), rank=2, genes=50, out=out)
    return out / "shared"


def scored(table, model, **options):
    return unpooled.project(table, model=model, **options).sites["site_1"]


@pytest.mark.parametrize("normalize", ["tmm", "cpm", "none"])
def test_the_studys_own_donors_get_their_scores_back(normalize):
    study = cohort(missing=0.1)
    last = study.sites["hospital_3"]
    fewer = replace(last, values=last.values[:, 5:], features=last.features[5:])
    sites = study.sites | {"hospital_3": fewer}
    result = unpooled.programs(sites, rank=3, genes=40, normalize=normalize)
    pd.testing.assert_frame_equal(
        scores_of(unpooled.project(sites, model=result)), scores_of(result)
    )


def test_new_donors_are_scored_on_the_planted_programs(shared):
    scores = scored(NEW, shared / "model.json").scores
    assert np.abs(np.corrcoef(COHORT.scores[150:].T, scores.T)[:2, 2:]).max(axis=1).min() > 0.97


def test_one_patient_alone_scores_as_in_a_cohort(shared, cli, tmp_path):
    (site,) = write_sites({"clinic": NEW.take([0, 1, 2])}, tmp_path)
    run = cli("project", site, "--model", shared / "model.json", "--out", tmp_path / "out")
    assert run.exit_code == 0, run.output
    alone = pd.read_table(tmp_path / "out/sites/clinic/scores.tsv", index_col=0)
    pd.testing.assert_frame_equal(alone, scored(NEW, shared / "model.json").scores[:1])
    assert (tmp_path / "out/sites/clinic/ledger.jsonl").read_text() == ""


@pytest.mark.parametrize(
    ("file", "options"), [("model.json", {"signature": True}), ("signature.tsv", {})]
)
def test_the_signature_scores_nearly_as_the_loadings_do(shared, file, options):
    by_signs = scored(NEW, shared / file, **options).scores
    assert by_signs.corrwith(scored(NEW, shared / "model.json").scores).min(skipna=False) > 0.95


def test_a_published_signature_is_a_mean_of_signed_z_scores(tmp_path):
    path = tmp_path / "signature.csv"
    path.write_text("Program;Cell_Type;Gene;Sign\nx;type_1;gene_003;+1\nx;type_2;gene_001;-1\n")
    values = NEW.values.reshape(50, 3, 200)
    z = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    scores = scored(NEW, path, normalize="none").scores
    assert scores.x.to_numpy() == pytest.approx((z[:, 0, 2] - z[:, 1, 0]) / 2)


def test_a_signature_alone_cannot_score_one_patient(shared):
    with pytest.raises(InputError, match=r"give the study's model\.json"):
        scored(NEW.take([0, 1, 2]), shared / "signature.tsv")


def test_missing_genes_and_cell_types_lower_the_coverage(shared):
    fewer = replace(NEW, values=NEW.values[:, 40:], features=NEW.features[40:])
    site = scored(where(fewer, lambda sheet: sheet.cell_type != "type_3"), shared / "model.json")
    loadings = pd.read_table(shared / "loadings.tsv")
    there = loadings[(loadings.cell_type != "type_3") & loadings.gene.isin(fewer.features)]
    assert site.coverage.program_1.iloc[0] == pytest.approx(sum(there.program_1**2), abs=1e-4)
    assert site.scores.corrwith(scored(NEW, shared / "model.json").scores).min() > 0.95
    assert "'type_3'" in " ".join(site.notes)


def test_genes_are_matched_through_other_ids(shared):
    ids = [f"ENSG{number:011}" for number in range(200)]
    renamed = replace(NEW, features=ids, aliases={"symbol": NEW.features})
    for file in ("model.json", "signature.tsv"):
        pd.testing.assert_frame_equal(
            scored(renamed, shared / file).scores, scored(NEW, shared / file).scores
        )


def test_data_that_do_not_fit_the_model_are_refused(shared):
    names = [name.replace("type", "typ") for name in NEW.samples.text("cell_type")]
    sheet = replace(NEW.samples, columns=NEW.samples.columns | {"cell_type": names})
    with pytest.raises(InputError, match="Did you mean 'typ_1'"):
        scored(replace(NEW, samples=sheet), shared / "model.json")
    with pytest.raises(InputError, match="too little"):
        scored(
            replace(NEW, values=NEW.values[:, :30], features=NEW.features[:30]),
            shared / "model.json",
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer unpooled"),
        ({"analysis": "classify"}, "not from programs"),
        ({"genes": ["gene_001"]}, "do not fit together"),
        ({"panels": []}, "cannot be read as a model"),
        ({"signature": [[10**6, 0, 1]]}, "cannot be read as a model"),
    ],
)
def test_other_models_are_refused(shared, tmp_path, change, message):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads((shared / "model.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        scored(NEW, path)


def test_loadings_are_not_mistaken_for_a_signature(shared):
    with pytest.raises(InputError, match=r"loadings\.tsv.*model\.json"):
        scored(NEW, shared / "loadings.tsv")


def test_an_empty_signature_says_why(tmp_path):
    (tmp_path / "signature.tsv").write_text("program\tcell_type\tgene\tsign\n")
    with pytest.raises(InputError, match="too small"):
        scored(NEW, tmp_path / "signature.tsv")
