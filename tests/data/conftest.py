import pytest

from tests.data.examples import DATA, SAMPLES
from unpooled.data.tables import plain_grid


@pytest.fixture(params=[0, 10**9], ids=["short cut", "general"])
def either_parser(request, monkeypatch):
    """Small files take the general parser. Here they are also offered to the short cut."""
    monkeypatch.setattr(plain_grid, "LEAST_BYTES", request.param)


@pytest.fixture
def folder(tmp_path):
    """Make a site's folder. The data and the sheet are the clean ones unless others are given."""

    def make(data=DATA, samples=SAMPLES, toml=None, *, name="lab", file="data.tsv"):
        place = tmp_path / name
        place.mkdir(parents=True)
        for stem, content in {file: data, "samples.tsv": samples, "site.toml": toml}.items():
            if content is not None:
                raw = content if isinstance(content, bytes) else content.encode()
                (place / stem).write_bytes(raw)
        return place

    return make
