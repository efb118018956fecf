import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from unpooled.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cli():
    """Run the command in this process. A crash is raised, not turned into an exit status."""

    def run(*arguments, input=None):
        return CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("UNPOOLED_NO_SKIPS"):
        report.outcome = "failed"
    return report
