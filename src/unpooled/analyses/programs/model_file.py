"""The content of model.json."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import numpy as np

from unpooled.analyses.programs.model import Depth, Model, Panel
from unpooled.analyses.programs.signature import Signs
from unpooled.data.artifacts import Document
from unpooled.errors import InputError

MODEL_FORMAT = 1

_Place = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
_Positive = Annotated[float, msgspec.Meta(gt=0)]


@dataclass(frozen=True)
class SavedModel:
    """A model, its signature, and whether site or batch effects were removed in its fit."""

    model: Model
    signs: Signs
    corrected: bool


def model_document(model: Model, signs: Signs, *, corrected: bool) -> Document:
    """Genes are named once, and given by their places in that list after that."""
    panels = [
        {
            **vars(panel),
            "depth": panel.depth and vars(panel.depth),
            "loadings": model.loadings[span].T,
        }
        for panel, span in zip(model.panels, model.spans, strict=True)
    ]
    return Document(
        {
            "format": MODEL_FORMAT,
            "analysis": "programs",
            "corrected": corrected,
            "genes": model.genes,
            "aliases": model.aliases,
            "panels": panels,
            "signature": np.column_stack([np.argwhere(signs), signs[signs != 0]]),
        }
    )


class _Header(msgspec.Struct):
    format: int
    analysis: str = ""


class _Depth(msgspec.Struct):
    reference: list[Annotated[float, msgspec.Meta(ge=0, le=1)]]
    library: _Positive
    log_factor: float | None


class _Panel(msgspec.Struct):
    cell_type: str
    absent: list[_Place]
    depth: _Depth | None
    genes: list[_Place]
    mean: list[float]
    scale: list[_Positive]
    loadings: Annotated[list[list[float]], msgspec.Meta(min_length=1)]


class _Content(msgspec.Struct):
    corrected: bool
    genes: Annotated[list[str], msgspec.Meta(min_length=1)]
    aliases: dict[str, list[str]]
    panels: list[_Panel]
    signature: list[tuple[_Place, _Place, Literal[-1, 1]]]


def parse_model(text: str, source: str) -> SavedModel:
    """The model in the text of a model.json. `source` names the file in messages."""
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.analysis != "programs":
            raise ValueError("it is not from programs")
        if header.format > MODEL_FORMAT:
            raise InputError(f"{source} was written by a newer unpooled. Upgrade to use it.")
        return _assemble(msgspec.json.decode(text, type=_Content))
    except (msgspec.DecodeError, ValueError, IndexError) as error:
        raise InputError(
            f"{source} cannot be read as a model: {error}. Give the model.json or signature.tsv "
            "from the shared folder of `unpooled programs`."
        ) from error


def _assemble(content: _Content) -> SavedModel:
    panels = [_panel(panel, len(content.genes)) for panel in content.panels]
    loadings = np.concatenate([np.array(panel.loadings).T for panel in content.panels])
    signs = np.zeros(loadings.shape, np.int8)
    for column, program, sign in content.signature:
        signs[column, program] = sign
    model = Model(content.genes, content.aliases, panels, loadings)
    return SavedModel(model, signs, content.corrected)


def _panel(saved: _Panel, genes: int) -> Panel:
    lengths = {len(saved.genes), len(saved.mean), len(saved.scale), *map(len, saved.loadings)}
    in_range = max([*saved.genes, *saved.absent], default=0) < genes
    if len(lengths) > 1 or not in_range or (saved.depth and len(saved.depth.reference) != genes):
        raise ValueError(f"the parts of '{saved.cell_type}' do not fit together")
    depth = saved.depth
    return Panel(
        saved.cell_type,
        np.array(saved.absent, np.int64),
        Depth(np.array(depth.reference), depth.library, depth.log_factor) if depth else None,
        np.array(saved.genes, np.int64),
        np.array(saved.mean),
        np.array(saved.scale),
    )
