import inspect
import subprocess
import sys

import numpy as np
import pytest

import unpooled
from unpooled.errors import InputError
from unpooled.settings import ANALYSES, make_settings
from unpooled.settings.options import options


def test_typed_text_and_python_values_give_the_same_settings():
    typed = make_settings("programs", {"rank": "3", "genes": "all", "max_leverage": "0.4"})
    given = make_settings("programs", {"rank": np.int64(3), "genes": "all", "max_leverage": 0.4})
    assert typed == given
    assert (typed.rank, typed.genes, typed.max_leverage) == (3, "all", 0.4)


@pytest.mark.parametrize("keep", ["age, sex", "age,sex,", ["age", "sex"], np.array(["age", "sex"])])
def test_lists_of_columns(keep):
    assert make_settings("correct", {"keep": keep}).keep == ("age", "sex")


@pytest.mark.parametrize(
    ("analysis", "values", "message"),
    [
        ("programs", {"rank": 0}, "--rank must be a whole number of at least 1, not 0"),
        ("programs", {"rank": 2.5}, "--rank must be a whole number"),
        ("programs", {"rank": True}, "--rank must be a whole number"),
        ("programs", {"genes": "some"}, "or 'all', not 'some'"),
        ("programs", {"max_leverage": "nan"}, "--max-leverage must be a number"),
        ("programs", {"layout": "diagonal"}, "'horizontal' or 'vertical'"),
        ("programs", {"celltype": "x"}, "Did you mean 'cell_type'"),
        ("correct", {"log2": "no"}, "--log2 must be true or false"),
        ("correct", {"keep": [1]}, "--keep must be a list of names"),
        ("cluster", {}, "cluster needs -k"),
        ("corect", {}, "Did you mean 'correct'"),
    ],
)
def test_bad_settings_are_named(analysis, values, message):
    with pytest.raises(InputError, match=message):
        make_settings(analysis, values)


@pytest.mark.parametrize("analysis", ANALYSES)
def test_command_and_function_offer_every_setting(cli, analysis):
    shown = cli(analysis, "--help").output
    keywords = inspect.signature(getattr(unpooled, analysis)).parameters
    for option in options(ANALYSES[analysis]):
        assert option.flag in shown
        assert option.name in keywords


def test_help_loads_no_numerical_library():
    script = "import sys, unpooled.cli; print(*{'numpy', 'polars', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
