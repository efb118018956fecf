from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import unpooled
from tests.programs.cohorts import (
    STEPS_OFF,
    cohort,
    recorded,
    sine,
    unfolded,
    where,
    without_column,
)
from unpooled.errors import DisclosureError, InputError
from unpooled.federation import Kind

COHORT = cohort(cell_types=4)


@pytest.mark.parametrize("panels", [2, 4])
def test_panels_give_the_pooled_result(panels):
    options = {"rank": 5, "genes": 40, "label": "disease", "adjust": "age", "compare": True}
    expected = unpooled.programs(COHORT.pooled, **options)
    result = unpooled.programs(COHORT.panels(panels), layout="vertical", **options)
    for name in ("loadings", "variance", "associations", "comparison"):
        pd.testing.assert_frame_equal(
            getattr(result, name), getattr(expected, name), rtol=1e-4, atol=1e-5
        )
    for site in result.sites.values():
        pd.testing.assert_frame_equal(site.scores, expected.sites["site_1"].scores, atol=1e-4)


def overlapping(study):
    """Each panel lacks five other donors, and lists its own in an order of its own."""
    rng = np.random.default_rng(0)
    panels = {}
    for at, (name, table) in enumerate(study.panels(3).items()):
        lacking = study.donors[5 * at : 5 * at + 5]
        part = where(table, lambda sheet, lacking=lacking: ~sheet.donor.isin(lacking))
        panels[name] = part.take(rng.permutation(len(part.values)))
    return panels


def test_order_and_partial_overlap_do_not_matter():
    study = cohort(counts=False)
    result = unpooled.programs(overlapping(study), layout="vertical", rank=3, **STEPS_OFF)
    matrix = unfolded(where(study.pooled, lambda sheet: sheet.donor.isin(study.donors[15:])))
    assert sine(result.loadings, np.linalg.svd(matrix)[2][:3].T) < 1e-5
    assert list(result.sites["panel_2"].scores.index) == study.donors[15:]
    assert any("10 donors" in note for note in result.sites["panel_2"].notes)


def test_no_member_sees_a_pseudonym_that_it_does_not_hold():
    panels = overlapping(COHORT)
    trial = recorded(panels, ["dealer"], layout="vertical", rank=3, label="disease")
    for member, view in trial.views.items():
        held = set(panels[member].samples.text("donor")) if member in panels else set()
        traffic = repr([seen.value for seen in view])
        seen = {donor for donor in COHORT.donors if donor in traffic}
        assert seen == (set(COHORT.donors[15:]) if member in ("panel_2", "panel_3") else set())
        assert seen <= held
    sent = {entry.name for entry in trial.ledgers["panel_2"] if entry.kind is Kind.PSEUDONYMS}
    assert sent == {"pseudonym_answer"}


def test_a_label_that_one_site_holds_stays_there():
    panels = COHORT.panels(2)
    panels["panel_1"] = without_column(panels["panel_1"], "disease")
    result = unpooled.programs(panels, layout="vertical", rank=3, label="disease", associate="age")
    assert set(result.associations.index.unique("column")) == {"age"}
    assert result.sites["panel_2"].associations.xs("disease", level="column").auc.max() > 0.9
    assert any("'disease'" in sentence for sentence in result.summary["withheld"])
    trial = recorded(panels, ["dealer"], layout="vertical", rank=3, label="disease", compare=True)
    assert "control" not in repr([seen.value for seen in trial.views["panel_1"]])
    assert trial.results["panel_1"].summary == trial.results["panel_2"].summary


def test_panels_may_measure_different_genes():
    panels = COHORT.panels(2)
    second = panels["panel_2"]
    panels["panel_2"] = replace(second, values=second.values[:, :80], features=second.features[:80])
    result = unpooled.programs(panels, layout="vertical", rank=3)
    assert list(result.cell_types.genes) == [120, 80, 120, 80]


def test_panels_in_the_horizontal_layout_are_pointed_here():
    with pytest.raises(InputError, match="use --layout vertical"):
        unpooled.programs(COHORT.panels(3))


def test_a_column_that_no_site_has_names_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'disease'"):
        unpooled.programs(COHORT.panels(2), layout="vertical", label="diseaze")


def test_sites_without_common_donors_are_told_so():
    first, second = COHORT.panels(2).values()
    panels = {
        "a": where(first, lambda sheet: sheet.donor < "donor_31"),
        "b": where(second, lambda sheet: sheet.donor >= "donor_31"),
    }
    with pytest.raises(DisclosureError, match="0 donors in common"):
        unpooled.programs(panels, layout="vertical")
