"""The `project` step."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from unpooled.analyses.programs import tables
from unpooled.analyses.programs.blocks import prepare
from unpooled.analyses.programs.model_file import SavedModel, parse_model
from unpooled.analyses.programs.projection import Signature, project, project_signature
from unpooled.data.artifacts import Frame, Output
from unpooled.data.files import kind_of, read_text
from unpooled.data.manifest import Layout
from unpooled.data.sites import Site
from unpooled.data.table import Table, fold
from unpooled.data.tables.formats import read_grid
from unpooled.errors import InputError, listing
from unpooled.record import Record
from unpooled.settings.project import Project
from unpooled.study.step import LocalStep, at_each_site

_SIGNATURE_COLUMNS = ("program", "cell_type", "gene", "sign")


def _run(sites: Sequence[Site], settings: Project) -> Record:
    saved = _read(Path(settings.model), settings)
    outputs = at_each_site(partial(_score, saved), sites, settings)
    donors = {name: output.summary["donors"] for name, output in outputs.items()}
    programs, total = outputs[sites[0].name].summary["programs"], sum(donors.values())
    by_signs = settings.signature or isinstance(saved, Signature)
    summary = {
        "programs": programs,
        "scored_with": "signature" if by_signs else "loadings",
        "donors": donors,
    }
    finding = (
        f"{total:,} donor{'s were' if total > 1 else ' was'} scored on {len(programs)} "
        f"program{'s' * (len(programs) > 1)}."
    )
    return Record(
        settings, tuple(outputs), Output(finding, summary, cautions=_cautions(saved)), outputs
    )


def _cautions(saved: SavedModel | Signature) -> tuple[str, ...]:
    if isinstance(saved, Signature):
        return ("Each site's donors are scored relative to each other, so its mean score is 0.",)
    if saved.corrected:
        return (
            "The programs were fitted after site or batch effects were removed. These donors' own "
            "are still in their scores, so compare scores within a batch only.",
        )
    return ()


def _score(saved: SavedModel | Signature, site: Site, settings: Project) -> Output:
    if isinstance(saved, Signature):
        counts = settings.normalize != "none"
    else:
        counts = saved.model.panels[0].depth is not None
    table = site.blocks(settings.donor, settings.cell_type, counts=counts)
    blocks = prepare(table, counts=counts, min_cells=settings.min_cells)
    if isinstance(saved, Signature):
        result = project_signature(blocks, saved, settings.normalize)
    else:
        result = project(blocks, saved.model, saved.signs if settings.signature else None)
    scores = Table(result.scores, result.programs, blocks.donors)
    files = tables.score_files(scores, annotated=site.is_anndata or settings.anndata)
    coverage = tables.by_column(result.programs, result.coverage.round(4))
    files["coverage.tsv"] = Frame({"donor": blocks.donors.ids, **coverage})
    summary = {"donors": len(blocks.donors.ids), "programs": result.programs}
    return Output("", summary, local=files, notes=blocks.notes + result.notes, onward=scores)


def _read(path: Path, settings: Project) -> SavedModel | Signature:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the model.json or signature.tsv in shared/.")
    if kind_of(path) != ".json":
        return _read_signature(path)
    saved = parse_model(read_text(path), str(path))
    if settings.signature and not saved.signs.any():
        raise InputError(f"No program in {path} has a signature. Score without --signature.")
    return saved


def _read_signature(path: Path) -> Signature:
    if kind_of(path) == ".tsv" and "\n" not in read_text(path).strip():
        raise InputError(
            f"{path} lists no genes, as happens when a study is too small for any to be "
            "published safely. Its members can score with its model.json."
        )
    grid = read_grid(path, Layout(), is_sheet=True)
    if not set(map(fold, grid.header)) >= set(_SIGNATURE_COLUMNS):
        raise InputError(
            f"{path} is no signature, which has the columns {listing(_SIGNATURE_COLUMNS)}. Give "
            "the model.json or signature.tsv from the shared folder of `unpooled programs`."
        )
    *names, sign_column = map(grid.find, _SIGNATURE_COLUMNS)
    rows = zip(*map(grid.text, names), grid.numbers([sign_column]).values[:, 0], strict=True)
    entries: dict[tuple[str, str, str], float] = {}
    for row, (program, cell_type, gene, sign) in enumerate(rows):
        if not (program and cell_type and gene and abs(sign) == 1):
            raise InputError(
                f"{path}, {grid.place(row)} needs a program, a cell type, a gene and a sign of 1 "
                "or -1. Correct it, or copy the file again."
            )
        if entries.setdefault((program, cell_type, gene), sign) != sign:
            raise InputError(f"{path}, {grid.place(row)}: '{gene}' has both signs. Keep one.")
    programs = sorted({program for program, _, _ in entries}, key=lambda name: (len(name), name))
    columns = {pair: at for at, pair in enumerate(sorted({key[1:] for key in entries}))}
    signs = np.zeros((len(columns), len(programs)), np.int8)
    for (program, cell_type, gene), sign in entries.items():
        signs[columns[cell_type, gene], programs.index(program)] = sign
    return Signature(programs, [pair[0] for pair in columns], [pair[1] for pair in columns], signs)


STEP = LocalStep(_run)
