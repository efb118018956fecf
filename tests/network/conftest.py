from contextlib import ExitStack

import pytest

from tests.network.consortium import Consortium
from unpooled.data.simulate import simulate_bulk
from unpooled.errors import UnpooledError
from unpooled.study.hub import find_server

CORRECT = "correct", {"keep": "condition"}


@pytest.fixture
def nats_server():
    try:
        return find_server()
    except UnpooledError as error:
        pytest.skip(str(error))


@pytest.fixture
def planned(tmp_path):
    """Makes a study, by default of three labs that correct their data. No hub runs."""
    with ExitStack() as stack:

        def plan(sites=None, steps=(CORRECT,), **more):
            sites = sites or simulate_bulk(36, 40).sites
            return stack.enter_context(Consortium(tmp_path, sites, steps, **more))

        yield plan


@pytest.fixture
def convened(planned, nats_server):
    """The same, with its hub running."""

    def convene(*arguments, **more):
        consortium = planned(*arguments, **more)
        consortium.start_hub()
        return consortium

    return convene
