"""A forest as it is saved: plain numbers with a format version, which cannot hold code."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from unpooled.analyses.classify.forest import LEAF, Forest
from unpooled.errors import InputError

MODEL_FORMAT = 1

# "centred": each batch was brought to the means. "corrected": the input came from `correct`.
Preparation = Literal["none", "centred", "corrected"]
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class Nodes(msgspec.Struct, frozen=True):
    """The arrays of a `Forest`, with one list of counts for each class."""

    features: list[Annotated[int, msgspec.Meta(ge=LEAF, lt=2**31)]]
    thresholds: list[float]
    missing_below: list[bool]
    counts: list[list[Count]]


class Model(msgspec.Struct, frozen=True, kw_only=True):
    """All that `predict` needs. `features` are those that the trees ask about."""

    format: int = MODEL_FORMAT
    analysis: Literal["classify"] = "classify"
    label: str
    classes: Annotated[list[str], msgspec.Meta(min_length=2)]
    preparation: Preparation
    batch: str | None
    features: list[str]
    means: list[float]
    deviations: list[Annotated[float, msgspec.Meta(gt=0)]]
    trees: Annotated[int, msgspec.Meta(ge=1)]
    nodes: Nodes

    def __post_init__(self) -> None:
        nodes, count = self.nodes, len(self.nodes.features)
        splits = np.flatnonzero(np.array(nodes.features) != LEAF)
        lengths = {len(nodes.thresholds), len(nodes.missing_below), *map(len, nodes.counts)}
        whole = (
            count == self.trees + 2 * len(splits)
            and lengths == {count}
            and len(nodes.counts) == len(self.classes)
            and max(nodes.features) < len(self.features) == len(self.means) == len(self.deviations)
            # Children that follow their parents leave no room for a loop.
            and (splits < self.trees + 2 * np.arange(len(splits))).all()
        )
        if not whole:
            raise ValueError("its trees are damaged")

    def forest(self) -> Forest:
        """The trees, ready to predict."""
        features, thresholds, missing_below, counts = map(
            np.array, msgspec.structs.astuple(self.nodes)
        )
        return Forest(self.trees, features, thresholds, missing_below, counts.T)


def saved_nodes(forest: Forest) -> tuple[list[int], Nodes]:
    """The features that a forest asks about, and its nodes with those renumbered from 0."""
    used = np.unique(forest.features[forest.features != LEAF])
    features = np.where(forest.features == LEAF, LEAF, np.searchsorted(used, forest.features))
    arrays = features, forest.thresholds, forest.missing_below, forest.counts.T
    return used.tolist(), Nodes(*(array.tolist() for array in arrays))


class _Heading(msgspec.Struct):
    format: int
    analysis: str = ""


def decode_model(text: str, source: str) -> Model:
    """The model in a file's text. `source` names the file in messages."""
    remedy = "Give the shared/model.json that `classify` wrote."
    try:
        heading = msgspec.json.decode(text, type=_Heading)
        if heading.analysis != "classify":
            raise InputError(f"{source} holds no forest. {remedy}")
        if heading.format > MODEL_FORMAT:
            raise InputError(f"{source} was written by a newer unpooled. Upgrade to use it.")
        return msgspec.json.decode(text, type=Model)
    except msgspec.DecodeError as error:
        raise InputError(f"{source} cannot be read as a forest: {error}. {remedy}") from error
