"""From counts to log levels, against references that all sites share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unpooled.analyses.programs.cohort import Cohort
from unpooled.analyses.programs.model import Depth, library_sizes, log_levels
from unpooled.arrays import Array, Integers, Mask, Matrix, Vector
from unpooled.errors import DisclosureError
from unpooled.federation import Backed, Federation, Support
from unpooled.progress import advance
from unpooled.stats.tmm import log_tmm_factors


@dataclass(frozen=True)
class Expression:
    """One cell type at this site, over the genes that enough donors express."""

    cell_type: str
    holders: Support  # donors with this cell type, over all sites
    genes: Integers
    expressing: Integers  # non-zero donors of each gene, over all sites
    lopsided: int  # how many more genes are left out, since nearly all their donors are at one site
    values: Matrix  # this site's donors who have the cell type x genes
    libraries: Vector
    depth: Depth | None = None


def gather_expression(cohort: Cohort, federation: Federation) -> list[Expression]:
    """Each kept cell type's values as they were given, without the genes that are too rare."""
    places = {name: np.where(mask, cohort.own_genes, -1) for name, mask in cohort.measured.items()}
    blocks = {name: cohort.blocks.values(name, own) for name, own in places.items()}
    own = np.array([(values != 0).sum(axis=0, dtype=np.int32) for values in blocks.values()])
    (expressing,) = federation.sum(expressing_donors=own)
    common = expressing >= cohort.least_donors
    lopsided = _lopsided(expressing - own, common, federation)
    panels = []
    for at, name in enumerate(places):
        values, genes = blocks.pop(name), np.flatnonzero(common[at] & ~lopsided[at])
        if len(genes):
            kept = values if len(genes) == values.shape[1] else values.take(genes, axis=1)
            counts = expressing[at, genes], int(lopsided[at].sum())
            panels.append(
                Expression(name, cohort.support(name), genes, *counts, kept, library_sizes(values))
            )
    if not panels:
        raise DisclosureError(
            f"No gene is expressed in {cohort.least_donors.min()} donors of any cell type. "
            "Add donors, or ask for a lower rank."
        )
    return panels


def _lopsided(elsewhere: Array, common: Mask, federation: Federation) -> Mask:
    """Genes that so few donors outside some site express that it could work out their levels."""
    if federation.pooled or federation.vertical:
        return np.zeros_like(common)
    exposed = common & (elsewhere > 0) & (elsewhere < federation.rules.min_samples)
    (sites,) = federation.sum(lopsided_genes=exposed.astype(np.int16))
    return np.asarray(sites > 0)


def left_out_genes(
    cohort: Cohort, panels: Sequence[Expression]
) -> tuple[dict[str, int], tuple[str, ...]]:
    """How many measured genes each cell type lost, and a sentence for each reason."""
    kept = {panel.cell_type: len(panel.genes) for panel in panels}
    rare = {name: int(mask.sum()) - kept.get(name, 0) for name, mask in cohort.measured.items()}
    unshared = int(np.count_nonzero(~np.any(list(cohort.measured.values()), axis=0)))
    lopsided = sum(panel.lopsided for panel in panels)
    pairs = "pairs of cell type and gene"
    reasons = [
        (unshared, "genes are left out, because not every site measured them."),
        (
            sum(rare.values()) - lopsided,
            f"{pairs} are left out, because too few donors express them.",
        ),
        (
            lopsided,
            f"{pairs} that a pooled run would keep are left out, because nearly all the donors "
            "who express them are at one site.",
        ),
    ]
    return rare, tuple(f"{count:,} {words}" for count, words in reasons if count)


def normalize(
    panels: list[Expression], genes: int, federation: Federation, *, tmm: bool
) -> list[Expression]:
    """ln(1 + 10^4 count / (library f)). TMM factors f have a geometric mean of 1."""
    shares = [(1 / panel.libraries) @ panel.values for panel in panels]
    share_totals, library_totals = federation.sum(
        reference_profile=by_gene(panels, shares),
        library_sizes=_by_cell_type(panels, [panel.libraries.sum() for panel in panels]),
    )
    donors = np.array([panel.holders.samples for panel in panels])
    references = [total / n for total, n in zip(split(share_totals, panels), donors, strict=True)]
    libraries = (library_totals / donors).tolist()

    factors = [np.zeros(len(panel.values)) for panel in panels]
    centres = np.zeros(len(panels))
    if tmm:
        for at, panel in enumerate(panels):
            factors[at] = log_tmm_factors(
                panel.values, panel.libraries, references[at], libraries[at]
            )
            advance("Normalising", at + 1, len(panels))
        (totals,) = federation.sum(depth_factors=_by_cell_type(panels, [f.sum() for f in factors]))
        centres = totals / donors

    for at, panel in enumerate(panels):
        reference = np.zeros(genes)
        reference[panel.genes] = references[at]
        levels = log_levels(panel.values, panel.libraries * np.exp(factors[at] - centres[at]))
        depth = Depth(reference, libraries[at], float(centres[at]) if tmm else None)
        # One at a time, so that counts and levels are never both held in full.
        panels[at] = replace(panel, values=levels, depth=depth)
    return panels


def gene_support(panels: Sequence[Expression]) -> Support:
    """The non-zero donors behind each gene of each cell type.

    A site that has the cell type contributes to all of its genes, be it with zeros.
    """
    sites = np.repeat([p.holders.sites for p in panels], [len(p.genes) for p in panels])
    return Support(np.concatenate([panel.expressing for panel in panels]), sites)


def by_gene(panels: Sequence[Expression], parts: Sequence[Vector]) -> Backed:
    """A value for each gene of each cell type, ready for one sum."""
    return gene_support(panels).backs(np.concatenate(parts))


def split(joined: Array, panels: Sequence[Expression]) -> list[Array]:
    """The total of such a sum, by cell type."""
    return np.split(joined, np.cumsum([len(panel.genes) for panel in panels])[:-1])


def _by_cell_type(panels: Sequence[Expression], values: Sequence[float]) -> Backed:
    samples, sites = np.array([(p.holders.samples, p.holders.sites) for p in panels]).T
    return Support(samples, sites).backs(values)
