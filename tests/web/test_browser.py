"""Whole journeys in headless Chromium."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pandas as pd
from selenium.webdriver.common.keys import Keys

import unpooled
from unpooled.data.sites import open_site
from unpooled.study.hub import free_ports
from unpooled.study.identity import make_identity, read_identity
from unpooled.study.joining import join_study
from unpooled.study.study_file import read_study

TAG = "<img src=x onerror=alert(1)>"


def corrected(folder, site):
    path = folder / "sites" / site / "data.tsv"
    return pd.read_csv(path, sep="\t", index_col=0, float_precision="round_trip")


def replace_in(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def choose_all(browser, folder):
    browser.press("Choose data")
    browser.go_to_folder(folder)
    browser.press("Use all 3")


def test_from_the_start_page_to_a_report(browser, pages, labs):
    for lab in labs:
        replace_in(lab / "samples.tsv", "\tcase\t", f"\t{TAG}\t")
        replace_in(lab / "samples.tsv", "condition", "<b>dose</b>")
    choose_all(browser, labs[0].parent)
    assert browser.text.count("16 samples and 40 features") == 3
    browser.press("Correct batch effects")
    assert "<b>dose</b> <img src=x" in browser.text
    assert not browser.find("main img, main b")
    browser.tick("<b>dose</b>")
    browser.press("Run")
    browser.wait_for("Open the report")
    browser.press("Open the report")

    expected = unpooled.correct(labs, keep="<b>dose</b>")
    assert expected.finding in browser.text
    assert browser.find("svg")
    assert browser.complaints() == []
    (run,) = pages.runs()
    pd.testing.assert_frame_equal(corrected(run, "lab_2"), expected.sites["lab_2"].data)


def test_a_bad_file_gets_its_message_until_it_is_put_right(browser, labs):
    data = labs[1] / "data.tsv"
    good = data.read_text()
    data.write_text(good.replace(good.split("\n")[3].split("\t")[2], TAG))
    choose_all(browser, labs[0].parent)
    (alert,) = browser.find("[role=alert]")
    assert all(part in alert.text for part in (str(data), "protein_03", TAG, "is not a number"))
    assert not browser.find("img")
    assert "What do you want to do?" not in browser.text

    data.write_text(good)
    browser.driver.refresh()
    assert "What do you want to do?" in browser.text
    browser.press("Remove")
    assert "lab_1" not in browser.text
    assert "Two sites cannot" in browser.text


def test_two_files_of_any_name_become_a_site(browser, labs):
    (labs[0] / "data.tsv").rename(labs[0] / "intensities.tsv")
    (labs[0] / "samples.tsv").rename(labs[0] / "design.tsv")
    browser.press("Choose data")
    browser.go_to_folder(labs[0])
    browser.press("Use intensities.tsv as the table of values")
    browser.fill("Name of this site", "north")
    browser.press("Use design.tsv")
    assert "north" in browser.text
    assert "16 samples and 40 features in intensities.tsv and design.tsv" in browser.text

    browser.press("Cluster samples")
    browser.select("Label", "condition")
    browser.fill("Number of clusters", "two")
    browser.leave_by(lambda: browser.control("Number of clusters").send_keys(Keys.ENTER))
    assert "“Number of clusters” must be a whole number" in browser.text
    assert browser.control("Label").get_attribute("value") == "condition"


def test_from_an_identity_to_a_studys_results(nats_server, browser, pages, labs, tmp_path):
    keys = [make_identity(lab.name, tmp_path / "mail")[0] for lab in labs[1:]]
    browser.press("Create or join a study")
    browser.fill("Name of your site", "lab_1")
    browser.press("Make the identity")

    browser.press("Create a study")
    browser.fill("Name the study", "pilot")
    browser.press("Add cards")
    browser.go_to_folder(tmp_path / "mail")
    browser.press("Use all 2")
    browser.press("Add this step")
    browser.fill("Keep", "condition, sex")
    browser.press("Add the step")
    browser.fill("Address of the hub", f"127.0.0.1:{free_ports(1)[0]}")
    browser.press("Create the study")
    browser.press("Start it for this computer only")

    browser.press("Join this study")
    browser.press("Choose your data")
    browser.go_to_folder(labs[0])
    browser.press("Use this folder")
    browser.press("Check, and show")
    study = read_study(pages.workspace.studies / "pilot" / "study.toml")
    assert study.fingerprint in browser.text
    assert all(each.meaning in browser.text for each in study.steps[0].code.openings.values())
    assert pages.runs() == []
    browser.tick(study.fingerprint)
    browser.press("Join the study")
    browser.wait_for("Waiting for lab_2, lab_3")
    browser.press("Leave for now")
    browser.wait_for("You have left the study")
    browser.press("Go back and join again")
    browser.tick(study.fingerprint)
    browser.press("Join the study")

    cancel = Event()
    with ThreadPoolExecutor() as pool:
        for key, lab in zip(keys, labs[1:], strict=True):
            member = read_identity(key), open_site(lab), tmp_path / lab.name
            pool.submit(join_study, study, *member, cancel=cancel)
        try:
            browser.wait_for("The study is finished")
        finally:
            cancel.set()
    expected = unpooled.correct(labs, keep="condition,sex").sites["lab_1"].data
    (run,) = pages.runs()
    pd.testing.assert_frame_equal(corrected(run, "lab_1"), expected)
    browser.press("See everything that left")
    assert "lab_2" in browser.text
    assert browser.complaints() == []
