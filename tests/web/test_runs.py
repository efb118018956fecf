"""Choosing data, running, stopping, and finding results again."""

import os
from threading import Event

from tests.serving import served
from tests.web.conftest import Pages
from unpooled.data.sites import open_site
from unpooled.progress import advance
from unpooled.web.guard import Guard
from unpooled.web.jobs import Job, Jobs
from unpooled.web.server import make_application
from unpooled.web.sites import pair_files
from unpooled.web.workspace import Workspace


def correct(pages, sites, **settings):
    form = {f"set.{name}": value for name, value in settings.items()}
    return pages.post("/analysis", {"analysis": "correct", "site": sites, **form})


def test_the_demo_leads_to_both_reports(pages):
    page = pages.outcome(pages.post("/")).text
    (run,) = pages.runs()
    assert "Planted truth" in page
    for analysis in ("programs", "correct"):
        assert f"/files/{run.name}/{analysis}/shared/report.html" in page


def test_runs_never_share_a_folder_and_outlast_the_server(pages, labs):
    started = [correct(pages, labs, keep="condition") for _ in range(2)]
    assert all("Open the report" in pages.outcome(reply).text for reply in started)
    first, second = pages.runs()
    summary = second / "shared" / "summary.json"
    summary.write_text(summary.read_text().replace('"format": 1', '"format": 99'))

    guard, workspace = Guard(), Workspace(pages.workspace.folder)
    with served(make_application(workspace, guard)) as (port,):
        later = Pages(port, guard, workspace)
        assert "Corrected 40 of 40" in later.get("/").text
        assert "newer unpooled" in later.get("/").text
        assert "Open the report" in later.get(f"/results/{first.name}").text
        assert "no such results" in later.get("/results/gone").text
        chosen = later.post("/browse", {"pick": "site", "back": "/data", "only": first})
        assert later.get("/data", chosen.carried).text.count("made by correct") == 3


def test_a_refused_run_says_why_and_leads_back_to_its_form(pages, labs):
    page = pages.outcome(correct(pages, labs[:2], keep="sex")).text
    assert "Two sites" in page
    assert "set.keep=sex" in page
    assert pages.runs() == []


def test_the_same_site_twice_is_refused(pages, labs):
    page = pages.get("/data", {"site": [*labs, labs[0] / "data.tsv"]}).text
    assert "is given twice" in page
    assert "What do you want to do?" not in page


def test_folders_that_cannot_be_listed_and_odd_names_do_no_harm(pages, tmp_path):
    assert "cannot be opened" in pages.get("/browse", {"folder": tmp_path / "gone"}).text
    (tmp_path / "odd").mkdir()
    for name in ('"><script>x.tsv', "Müller & 100%.tsv", os.fsdecode(b"\xff.tsv"), ".hidden"):
        (tmp_path / "odd" / name).touch()
    reply = pages.get("/browse", {"pick": "site", "folder": f'"{tmp_path / "odd"}"'})
    assert reply.status == 200
    assert "Müller & 100%.tsv" in reply.text
    assert "<script>x" in reply.text
    assert "<script>x" not in reply.source
    assert ".hidden" not in reply.text


def test_a_typed_file_is_found_in_a_folder_too_long_to_list(pages, tmp_path):
    for number in range(400):
        (tmp_path / f"member_{number}.pub").touch()
    listed = pages.get("/browse", {"pick": "card", "folder": tmp_path}).text
    assert "member_399.pub" not in listed
    assert "more entries" in listed
    typed = pages.get("/browse", {"pick": "card", "folder": tmp_path / "member_399.pub"}).text
    assert "Use member_399.pub" in typed


def test_notes_on_a_sites_data_are_shown_with_the_results(pages, labs):
    with (labs[0] / "samples.tsv").open("a") as sheet:
        sheet.write("never_measured\tlab_1\tbatch_1\tcase\t50\tmale\n")
    assert "never_measured" in pages.outcome(correct(pages, labs)).text


def test_paired_files_keep_their_folders_rules_and_earlier_pairs(labs, tmp_path):
    (labs[0] / "site.toml").write_text("[rules]\nmin_samples = 7\n")
    first, again, other = (
        pair_files(lab / "data.tsv", lab / "samples.tsv", "north", tmp_path / "sites")
        for lab in (labs[0], labs[0], labs[1])
    )
    assert first == again != other
    assert (open_site(first).name, open_site(first).min_samples) == ("north", 7)
    assert open_site(first).table().samples.ids == open_site(labs[0]).table().samples.ids


def test_local_runs_take_turns_and_can_be_stopped():
    jobs, working, did = Jobs(), Event(), []
    first, second, study = Job("", ""), Job("", ""), Job("", "", with_others=True)

    def until_stopped():
        working.set()
        first.cancel.wait(60)
        advance("Working")

    jobs.start("first", first, until_stopped)
    working.wait(60)
    jobs.start("second", second, lambda: did.append("second"))
    jobs.start("study", study, lambda: did.append("study"))
    study.ended.wait(60)
    assert did == ["study"]
    first.cancel.set()
    assert first.ended.wait(60)
    assert second.ended.wait(60)
    assert (first.error, second.error, did) == ("You stopped this run.", None, ["study", "second"])
