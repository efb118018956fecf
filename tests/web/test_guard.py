"""Who gets an answer, and which files can be had."""

import re
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest


@pytest.mark.parametrize("path", ["/", "/browse", "/pages.css", "/wrong/", "/%C3%A9/", "//"])
def test_nothing_is_served_without_the_token(path, pages):
    for reply in (pages.request(path), pages.request(path, "")):
        assert reply.status == 403
        assert pages.guard.root not in f"{reply.headers}{reply.source}"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1234", "Origin": "http://localhost:1234"}, 303),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(headers, status, pages):
    assert pages.request(f"{pages.guard.root}/studies", "name=a", **headers).status == status
    assert (pages.workspace.identities / "a.key").exists() == (status == 303)


def test_the_file_that_starts_the_browser_is_private_and_goes_away(pages):
    with pages.workspace.doorway("http://127.0.0.1:1/token/") as page:
        assert "url=http://127.0.0.1:1/token/" in page.read_text()
        assert page.parent.stat().st_mode & 0o077 == 0
    assert not page.exists()


def test_every_answer_restricts_the_browser(pages):
    for reply in (pages.get("/"), pages.get("/nowhere"), pages.request("/")):
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert reply.headers["Referrer-Policy"] == "same-origin"
        assert "Set-Cookie" not in reply.headers


def test_only_results_are_served(pages, labs):
    pages.post("/studies", {"name": "a"})
    pages.outcome(pages.post("/analysis", {"analysis": "correct", "site": labs}))
    (run,) = pages.runs()
    key = pages.workspace.identities / "a.key"
    (run / "link.tsv").symlink_to(key)
    (run / ".hidden").write_text("unfinished")
    outside = ["../identities/a.key", "..%2Fidentities%2Fa.key", str(key), "%00", "x" * 5000]
    for path in [*outside, f"{run.name}/link.tsv", f"{run.name}/.hidden", run.name]:
        assert pages.get(f"/files/{path}").status == 404, path

    table = pages.get(f"/files/{run.name}/sites/lab_1/data.tsv")
    assert table.source == (run / "sites" / "lab_1" / "data.tsv").read_text()
    assert table.headers["Content-Disposition"] == "attachment; filename*=UTF-8''lab_1_data.tsv"
    report = pages.get(f"/files/{run.name}/shared/report.html")
    assert report.headers["Content-Type"].startswith("text/html")
    assert "script" not in report.headers["Content-Security-Policy"]


def test_choosing_a_file_leads_back_to_these_pages_only(pages, labs):
    reply = pages.post("/browse", {"pick": "site", "back": "/../elsewhere", "only": labs[0]})
    assert reply.headers["Location"].startswith(f"{pages.guard.root}/?")


def test_the_command_serves_on_loopback_and_ends_quietly(tmp_path):
    command = [sys.executable, "-m", "unpooled", "ui", "--no-browser", "--folder", tmp_path / "w"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
            with build_opener(ProxyHandler({})).open(address) as page:
                assert b"Try the demo" in page.read()
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.communicate()[1] == ""
    assert process.returncode == 0
    assert (tmp_path / "w").stat().st_mode & 0o077 == 0


def test_a_port_in_use_is_explained(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("ui", "--no-browser", "--folder", tmp_path, "--port", taken.getsockname()[1])
    assert result.exit_code == 1
    assert "in use" in result.stderr
