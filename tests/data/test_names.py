"""Sites that call the same things by different names."""

import pytest

from tests.data.examples import cells
from unpooled.data.names import check_cell_types, feature_catalogue, match_features, unify_levels
from unpooled.data.sites import open_site
from unpooled.errors import SharedInputError

ENSEMBL = [f"ENSG0000000000{n}" for n in (1, 2, 3)]


def catalogue(**arguments):
    return feature_catalogue(open_site(cells(**arguments)).blocks("donor", "cell_type"))


def test_ensembl_ids_match_symbols_through_a_column():
    other = catalogue(genes=ENSEMBL, var={"feature_name": ["G3", "G1", "G2"]})
    match = match_features({"a": catalogue(), "b": other})
    assert match.ids == {"a": ["G1", "G2", "G3"], "b": ["G3", "G1", "G2"]}


def test_without_such_a_column_the_overlap_is_shown():
    with pytest.raises(SharedInputError, match=r"'G1'.*'ENSG00000000001'.*0 also at a"):
        match_features({"a": catalogue(), "b": catalogue(genes=ENSEMBL)})


def test_version_suffixes_count_only_on_ids_that_have_them():
    first = [f"{name}.4" for name in ENSEMBL] + ["AL627309.1"]
    match = match_features({"a": first, "b": [*ENSEMBL, "AL627309.5"]})
    assert match.ids == {"a": [*ENSEMBL, "AL627309.1"], "b": [*ENSEMBL, "AL627309.5"]}


def test_levels_that_differ_in_case_or_spacing_are_one():
    common = unify_levels({"a": ["Non smoker", "case"], "b": ["non  smoker", "Case", "cases"]})
    assert common["Non smoker"] == common["non  smoker"] == "Non smoker"
    assert common["case"] == common["Case"] != common["cases"]


def test_near_matches_among_cell_types():
    with pytest.raises(SharedInputError, match=r"look like one.*\[cell_types\]"):
        check_cell_types({"a": ["B cells"], "b": ["B_cell"]})
    (note,) = check_cell_types({"a": ["Mono", "T"], "b": ["Monocyte", "T"]})
    assert "'Mono' at a and 'Monocyte' at b" in note
    assert check_cell_types({"a": ["CD16+", "CD16-"], "b": ["CD16+", "CD16-"]}) == ()
