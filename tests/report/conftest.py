import warnings

import pytest


@pytest.fixture(autouse=True)
def _plots_must_be_drawn():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "The report's plots could not be drawn")
        warnings.filterwarnings("error", category=RuntimeWarning, module="unpooled.report")
        yield
