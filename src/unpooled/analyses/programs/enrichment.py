"""Which gene sets are pushed up or down by each program in each cell type."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unpooled.analyses.programs.model import Model
from unpooled.arrays import Matrix
from unpooled.stats.multiple import false_discovery_rates

GeneSets = Mapping[str, Sequence[str]]

MIN_GENES = 5


def enrich(model: Model, gene_sets: GeneSets) -> dict[str, Any]:
    """Columns of a table, by rising p: a Mann-Whitney test of each set's loadings against those of
    the cell type's other genes. A positive score means that the set rises with the program.
    """
    from scipy.special import ndtr

    membership = _membership(model, gene_sets)
    parts = []
    for at, (panel, span) in enumerate(zip(model.panels, model.spans, strict=True)):
        members, genes = membership[:, panel.genes], len(panel.genes)
        sizes = members.sum(axis=1)
        sets = np.flatnonzero((sizes >= MIN_GENES) & (sizes <= genes - MIN_GENES))
        size = sizes[sets, None]
        scores = members[sets] @ _centred_ranks(model.loadings[span])
        scores /= np.sqrt(size * (genes - size) * (genes + 1) / 12)
        columns = np.broadcast_arrays(np.arange(scores.shape[1]), at, sets[:, None], size, scores)
        parts.append([column.ravel() for column in columns])
    programs, cell_types, sets, size, scores = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-np.abs(scores), kind="stable")
    p_values = 2 * ndtr(-np.abs(scores[order]))
    return {
        "program": np.array(model.programs, object)[programs[order]].tolist(),
        "cell_type": np.array(model.cell_types, object)[cell_types[order]].tolist(),
        "gene_set": np.array(list(gene_sets), object)[sets[order]].tolist(),
        "genes": size[order].astype(np.int64),
        "score": scores[order],
        "p": p_values,
        "fdr": false_discovery_rates(p_values),
    }


def _membership(model: Model, gene_sets: GeneSets) -> Any:
    """Sparse sets x genes. A gene answers to its other ids too, in any case."""
    from scipy.sparse import csc_array

    places = {
        alias.casefold(): place
        for place, gene in enumerate(model.genes)
        for alias in model.aliases.get(gene, ())
    } | {gene.casefold(): place for place, gene in enumerate(model.genes)}
    found = [
        {places[name] for name in map(str.casefold, genes) if name in places}
        for genes in gene_sets.values()
    ]
    rows = np.repeat(np.arange(len(found)), [len(each) for each in found])
    columns = np.array([place for each in found for place in each], np.int64)
    return csc_array((np.ones(len(rows)), (rows, columns)), (len(found), len(model.genes)))


def _centred_ranks(loadings: Matrix) -> Matrix:
    ranks = loadings.argsort(axis=0).argsort(axis=0).astype(np.float64)
    return ranks - (len(loadings) - 1) / 2
