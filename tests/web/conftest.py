import html
import json
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.serving import served
from tests.web.browser import find_programs, open_browser
from unpooled.data.simulate import simulate_bulk, write_sites
from unpooled.errors import UnpooledError
from unpooled.study.hub import find_server
from unpooled.web.guard import Guard
from unpooled.web.server import make_application
from unpooled.web.workspace import Workspace


@dataclass
class Reply:
    status: int
    headers: dict
    source: str

    @property
    def text(self):
        return html.unescape(self.source)

    @property
    def carried(self):
        """The values in the address that this reply leads to."""
        return parse_qsl(urlsplit(self.headers["Location"]).query, keep_blank_values=True)


@dataclass
class Pages:
    """A running server, and plain requests to it."""

    port: int
    guard: Guard
    workspace: Workspace

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}{self.guard.root}/"

    def request(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, dict(response.headers), response.read().decode())
        finally:
            connection.close()

    def get(self, path, values=()):
        return self.request(f"{self.guard.root}{path}?{urlencode(values, doseq=True)}")

    def post(self, path, values=()):
        return self.request(self.guard.root + path, urlencode(values, doseq=True))

    def outcome(self, started):
        """Wait for the run that a reply leads to, and give its page."""
        assert started.status == 303, started.text
        location = started.headers["Location"]
        progress = location.replace("/results/", "/progress/")
        while json.loads(self.request(progress).source)["running"]:
            pass
        return self.request(location)

    def runs(self):
        return sorted(self.workspace.results.iterdir())


@pytest.fixture
def pages(tmp_path):
    guard, workspace = Guard(), Workspace(tmp_path / "work")
    with served(make_application(workspace, guard)) as (port,):
        yield Pages(port, guard, workspace)


@pytest.fixture
def labs(tmp_path):
    return write_sites(simulate_bulk(48, 40).sites, tmp_path / "labs")


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if find_programs() is None:
        pytest.skip("chromium and chromedriver are not installed")
    with open_browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def browser(chromium, pages):
    """The browser at the start page."""
    chromium.complaints()
    chromium.driver.get(pages.address)
    yield chromium
    chromium.driver.get("about:blank")


@pytest.fixture
def nats_server():
    try:
        find_server()
    except UnpooledError:
        pytest.skip("nats-server is not installed")
