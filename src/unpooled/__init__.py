"""Pooled results from unpooled data.

Each analysis takes sites and returns a `Result`:

    result = unpooled.correct(["lab_a", "lab_b", "lab_c"], keep="condition")
    result.sites["lab_a"].data
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unpooled.errors import DisclosureError, InputError, UnpooledError

if TYPE_CHECKING:
    from unpooled.api import (
        audit,
        classify,
        cluster,
        correct,
        predict,
        programs,
        project,
        pseudobulk,
        run,
    )
    from unpooled.study.result import Result

__version__ = "0.1.0"
__all__ = [
    "DisclosureError",
    "InputError",
    "Result",
    "UnpooledError",
    "audit",
    "classify",
    "cluster",
    "correct",
    "predict",
    "programs",
    "project",
    "pseudobulk",
    "run",
]


def __getattr__(name: str) -> Any:
    # The analyses load numpy and more, which `unpooled --help` should not wait for.
    if name in __all__:
        return getattr(import_module("unpooled.api"), name)
    raise AttributeError(f"module 'unpooled' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
