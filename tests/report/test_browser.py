"""Reports in a real browser, in a frame as narrow as a phone."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.report.studies import ANALYSES, run
from unpooled.report import render

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
_MEASURE = """<script>onload = () => {
  const pages = [...document.querySelectorAll("iframe")].map(frame => frame.contentDocument);
  document.body.textContent = JSON.stringify(pages.map(page => ({
    spill: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: page.images.length,
    plots: [...page.querySelectorAll("svg")].map(s => s.clientWidth / s.viewBox.baseVal.width),
  })));
}</script>"""


def test_reports_fit_a_phone(tmp_path):
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not installed")
    records = [run(analysis).record for analysis in ANALYSES]
    reports = [html.escape(render(record, record.sites[0])) for record in records]
    frames = "".join(f'<iframe width="375" srcdoc="{report}"></iframe>' for report in reports)
    page = tmp_path / "frames.html"
    page.write_text(f'<meta charset="utf-8">{_MEASURE}{frames}', encoding="utf-8")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [chromium, *_FLAGS.split(), *as_root, f"--user-data-dir={tmp_path}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout

    measured = json.loads(re.search("<body>(.*)</body>", dom, re.DOTALL)[1])
    for analysis, found in zip(ANALYSES, measured, strict=True):
        assert (found["spill"], found["images"]) == (0, 0), analysis
        assert min(found["plots"]) > 0.74, analysis
