"""The Tucker form of the programs. It is computed from shared loadings, with no exchange.

X[donor, cell type, gene]  ~  the sum over k, c and g of
scores[donor, k] core[k, c, g] cell_type_factors[cell type, c] gene_factors[gene, g]
"""

from dataclasses import dataclass

import numpy as np

from unpooled.analyses.programs.model import Panel, spans_of
from unpooled.arrays import Array, Integers, Matrix
from unpooled.stats.eigen import leading_eigenvectors, leading_left_vectors
from unpooled.stats.rotation import fixed_signs, independent_components, varimax

GENE_FACTORS_PER_PROGRAM = 2


@dataclass(frozen=True)
class Tucker:
    """The factors have orthonormal columns."""

    genes: Integers
    gene_factors: Matrix
    cell_type_factors: Matrix
    core: Array  # programs x cell-type factors x gene factors
    kept: float  # the share of the programs' variance that the gene factors keep


def gene_factors(weighted: Matrix, panels: list[Panel], rank: int, *, ica: bool) -> Matrix:
    """The gene mode's leading singular vectors, given loadings times singular values.

    With `ica` they are turned into independent components. There are no more than the data hold.
    """
    by_gene = _by_gene(weighted, panels)[1]
    unfolded = by_gene.reshape(len(by_gene), -1)
    gram = unfolded.T @ unfolded
    leading = unfolded @ leading_eigenvectors(gram, min(rank, len(gram)))
    norms = np.linalg.norm(leading, axis=0)
    real = norms > 1e-6 * norms[0]
    factors: Matrix = leading[:, real] / norms[real]
    factors *= fixed_signs(factors)
    if ica:
        factors = factors @ independent_components(factors)
        factors *= fixed_signs(factors)
    return factors


def core_rotation(weighted: Matrix, panels: list[Panel], factors: Matrix) -> Matrix:
    """The second half of the hybrid rotation: varimax on the core's program mode."""
    core = np.tensordot(factors, _by_gene(weighted, panels)[1], axes=(0, 0))
    return varimax(core.reshape(-1, weighted.shape[1]))


def tucker_form(loadings: Matrix, weighted: Matrix, panels: list[Panel], factors: Matrix) -> Tucker:
    """Compress the final loadings onto the gene factors. The cell-type mode keeps its full rank."""
    compressed = np.tensordot(factors, _by_gene(weighted, panels)[1], axes=(0, 0))
    by_cell_type = compressed.transpose(1, 0, 2).reshape(len(panels), -1)
    cell_type_factors = leading_left_vectors(by_cell_type, len(panels))
    cell_type_factors *= fixed_signs(cell_type_factors)
    genes, by_gene = _by_gene(loadings, panels)
    core = np.einsum("gtk,tc->kcg", np.tensordot(factors, by_gene, axes=(0, 0)), cell_type_factors)
    kept = float(np.square(compressed).sum() / np.square(weighted).sum())
    return Tucker(genes, factors, cell_type_factors, np.ascontiguousarray(core), kept)


def _by_gene(loadings: Matrix, panels: list[Panel]) -> tuple[Integers, Array]:
    """The genes in use, and the loadings as genes x cell types x programs, with zeros in gaps."""
    genes = np.unique(np.concatenate([panel.genes for panel in panels]))
    tensor = np.zeros((len(genes), len(panels), loadings.shape[1]))
    for at, (panel, span) in enumerate(zip(panels, spans_of(panels), strict=True)):
        tensor[np.searchsorted(genes, panel.genes), at] = loadings[span]
    return genes, tensor
