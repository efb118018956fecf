"""One settings class for each analysis. Importing them is cheap, so that `--help` is quick."""

from collections.abc import Mapping
from typing import Literal

from unpooled.errors import SharedInputError, suggestion
from unpooled.settings.audit import Audit
from unpooled.settings.classify import Classify
from unpooled.settings.cluster import Cluster
from unpooled.settings.correct import Correct
from unpooled.settings.options import Settings, options
from unpooled.settings.predict import Predict
from unpooled.settings.programs import Programs
from unpooled.settings.project import Project
from unpooled.settings.pseudobulk import Pseudobulk

Engine = Literal["local", "nats"]

ANALYSES: dict[str, type[Settings]] = {
    settings.analysis: settings
    for settings in (Pseudobulk, Correct, Programs, Project, Cluster, Classify, Predict, Audit)
}


def make_settings(analysis: str, values: Mapping[str, object]) -> Settings:
    """The settings of an analysis from named values, which may be text."""
    if analysis not in ANALYSES:
        raise SharedInputError(
            f"There is no analysis '{analysis}'. {suggestion(analysis, ANALYSES)}"
        )
    known = {option.name: option for option in options(ANALYSES[analysis])}
    for name in values:
        if name not in known:
            raise SharedInputError(f"{analysis} has no setting '{name}'. {suggestion(name, known)}")
    for name, option in known.items():
        if option.required and name not in values:
            raise SharedInputError(f"{analysis} needs {option.flag}. {option.help}")
    return ANALYSES[analysis](**values)
