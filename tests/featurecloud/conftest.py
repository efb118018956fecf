from contextlib import ExitStack

import pytest
import yaml

from tests.featurecloud.controller import Client
from tests.serving import served
from unpooled.data.simulate import simulate_bulk, write_sites
from unpooled.featurecloud.server import App


@pytest.fixture
def configure():
    """Write a folder's config.yml from its sections."""

    def write(folder, **sections):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.yml").write_text(yaml.safe_dump(sections))

    return write


@pytest.fixture
def labs(tmp_path, configure):
    """Three input folders whose config.yml asks for `correct`."""
    folders = write_sites(simulate_bulk(36, 40).sites, tmp_path / "input")
    for folder in folders:
        configure(folder, unpooled={"name": folder.name, "settings": {"keep": "condition"}})
    return folders


@pytest.fixture
def apps(tmp_path):
    """Start an app for each input folder in this process, which is quicker than a process each."""
    with ExitStack() as stack:

        def start(inputs, timeout=60):
            clients = []
            for number, folder in enumerate(inputs):
                out = tmp_path / "output" / f"c{number}"
                app = App(folder, out, timeout)
                ports = stack.enter_context(served(app.api(), app.page()))
                clients.append(Client(f"c{number}", out, *ports))
            return clients

        yield start
