"""The analyses as Python functions. Their keywords are the commands' options."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from unpooled.data.writing import write_artifact
from unpooled.errors import InputError
from unpooled.progress import current_listener
from unpooled.settings import ANALYSES, Engine
from unpooled.settings.options import options
from unpooled.study.result import Result
from unpooled.study.runner import run_analysis
from unpooled.terminal import progress_bars

_COMMON = """\
sites: One site, a list of them, or a dict from names to them. A site is a path, an AnnData, a
    (data, samples) pair of data frames, or part of an earlier result. One site runs pooled.
out: A folder to save the results in.
overwrite: Replace earlier results in that folder.
engine: "local" runs a thread for each site; "nats" a process for each, and a loopback server."""


class Analysis(Protocol):
    """The form of every analysis function."""

    def __call__(
        self,
        sites: object,
        *,
        out: str | Path | None = None,
        overwrite: bool = False,
        engine: Engine = "local",
        **settings: object,
    ) -> Result: ...


def _analysis(name: str) -> Analysis:
    def function(
        sites: object,
        *,
        out: str | Path | None = None,
        overwrite: bool = False,
        engine: Engine = "local",
        **settings: object,
    ) -> Result:
        with TemporaryDirectory() as folder, progress_bars(shown=current_listener() is None):
            given = _with_model_file(settings, Path(folder))
            return run_analysis(name, sites, given, out=out, overwrite=overwrite, engine=engine)

    _document(function, name)
    return function


def _with_model_file(settings: Mapping[str, object], folder: Path) -> Mapping[str, object]:
    """Let the result that holds a model stand for the model's file."""
    if not isinstance(result := settings.get("model"), Result):
        return settings
    if "model.json" not in result.record.common.shared:
        raise InputError(f"The result of {result.record.analysis} holds no model.")
    write_artifact(result.record.common.shared["model.json"], folder / "model.json")
    return {**settings, "model": folder / "model.json"}


def _document(function: Any, name: str) -> None:
    """Give a function the name, signature and help of its settings class."""
    settings = ANALYSES[name]
    signature = inspect.signature(function)
    sites, *common, _ = signature.parameters.values()
    own = list(inspect.signature(settings).parameters.values())
    function.__name__ = function.__qualname__ = name
    function.__signature__ = signature.replace(parameters=[sites, *own, *common])
    described = "".join(f"\n{option.name}: {option.help}" for option in options(settings))
    function.__doc__ = f"{inspect.getdoc(settings)}\n\n{_COMMON}{described}"


def run(
    study: str | Path,
    sites: object = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    engine: Engine = "local",
) -> dict[str, Result]:
    """Try a study file on this machine, and return each step's result under the step's name.

    `sites` holds data for each of the study's sites, unless the file names it with `trial`.
    """
    from unpooled.study.trying import run_study

    with progress_bars(shown=current_listener() is None):
        return run_study(study, sites, out=out, overwrite=overwrite, engine=engine)


pseudobulk = _analysis("pseudobulk")
correct = _analysis("correct")
programs = _analysis("programs")
project = _analysis("project")
cluster = _analysis("cluster")
classify = _analysis("classify")
predict = _analysis("predict")
audit = _analysis("audit")
