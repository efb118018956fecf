"""Forms follow from the settings classes, and give back what they were shown with."""

from dataclasses import replace
from html.parser import HTMLParser

import pytest

from unpooled.data.simulate import simulate_cohort, write_sites
from unpooled.settings import ANALYSES, make_settings
from unpooled.settings.options import options
from unpooled.web.forms import checked_settings, form_fields
from unpooled.web.sites import read_chosen
from unpooled.web.values import Values

REQUIRED = {"k": "2", "label": "disease", "model": "model.json"}


class Form(HTMLParser):
    """The names of a page's controls, and what a browser would submit for them."""

    def __init__(self, source):
        super().__init__()
        self.names, self.pairs, self._menu = set(), [], None
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag in ("input", "select"):
            self.names.add(given["name"])
            self._menu = given["name"]
        if tag == "option" and "selected" in given:
            self.pairs.append((self._menu, given["value"]))
        elif tag == "input" and given["type"] != "checkbox":
            self.pairs.append((given["name"], given.get("value", "")))
        elif tag == "input" and "checked" in given:
            self.pairs.append((given["name"], given.get("value", "on")))


@pytest.mark.parametrize("path", ["/analysis", "/step"])
def test_an_untouched_form_gives_the_defaults(path, pages, tmp_path):
    sites = write_sites(simulate_cohort(9, 2, 20).sites, tmp_path)
    for analysis, settings in ANALYSES.items():
        form = Form(pages.get(path, {"analysis": analysis, "site": sites}).source)
        assert {f"set.{option.name}" for option in options(settings)} <= form.names
        needed = {o.name: REQUIRED[o.name] for o in options(settings) if o.required}
        filled = Values((*form.pairs, *((f"set.{k}", value) for k, value in needed.items())))
        assert checked_settings(analysis, filled) == make_settings(analysis, needed)


def test_every_analysis_is_offered(pages, labs):
    page = pages.get("/data", {"site": labs}).text
    assert all(f'analysis={analysis}"' in page for analysis in ANALYSES)


def fields_by_name(sites, values=()):
    return {f.option.name: f for f in form_fields("correct", sites, Values(values))}


def asking(chosen, **settings):
    return replace(chosen, site=replace(chosen.site, settings={"correct": settings}))


def test_a_sites_own_settings_are_shown_and_can_be_overruled(labs):
    sites = [asking(c, keep=["CONDITION", "gone"], log2=True) for c in read_chosen(labs)]
    fields = fields_by_name(sites)
    assert fields["keep"].chosen == ("condition", "gone")
    assert fields["keep"].choices[-1].hint == "not in these data"
    assert fields["log2"].chosen
    cleared = (("set.-", ""),)
    assert not fields_by_name(sites, cleared)["log2"].chosen
    assert checked_settings("correct", Values(cleared)).keep == ()


def test_sites_whose_files_disagree_are_pointed_out(labs):
    sites = [asking(chosen, log2=chosen.name == "lab_2") for chosen in read_chosen(labs)]
    assert "lab_1: off; lab_2: on" in fields_by_name(sites)["log2"].remark


def test_a_column_that_a_site_lacks_comes_last_and_says_so(labs):
    sheet = labs[2] / "samples.tsv"
    sheet.write_text(sheet.read_text().replace("\tcondition", "\tdiagnosis"))
    hints = {c.value: c.hint for c in fields_by_name(read_chosen(labs))["batch"].choices}
    assert list(hints)[-2:] == ["condition", "diagnosis"]
    assert (hints["condition"], hints["sex"]) == ("not at lab_3", "female, male")


def test_a_ticked_column_may_have_a_comma_in_its_name():
    assert checked_settings("correct", Values((("set.keep", "dose, mg"),))).keep == ("dose, mg",)
