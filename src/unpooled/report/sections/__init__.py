"""What reports say about each analysis: a module for each, under the analysis's name."""

from collections.abc import Mapping
from typing import Any, cast

from unpooled.data.artifacts import Artifact, Frame


def columns_of(artifacts: Mapping[str, Artifact], name: str) -> Mapping[str, Any]:
    """The columns of a TSV file among the artifacts."""
    return cast(Frame, artifacts[name]).columns
