"""Small analyses that exercise the federation on its own."""

import numpy as np

from unpooled.federation import Kind, Opening, Rules, decomposition
from unpooled.federation.link import Terms
from unpooled.federation.trial import run_trial

OPENINGS = {
    **decomposition.OPENINGS,
    "samples": Opening(Kind.COUNTS, "How many samples."),
    "columns": Opening(Kind.COUNTS, "How many samples in each column."),
    "values": Opening(Kind.MEASUREMENTS, "A sum of values."),
    "others": Opening(Kind.MEASUREMENTS, "Another sum of values."),
    "names": Opening(Kind.NAMES, "Some names."),
    "choice": Opening(Kind.AGREED, "A choice."),
}


def trial(analysis, parts, *, vertical=False, max_leverage=0.5, **options):
    data = {f"site_{number}": part for number, part in enumerate(parts, 1)}
    terms = Terms("test", OPENINGS, Rules(max_leverage=max_leverage), vertical)
    return run_trial(analysis, data, terms, **options)


def total(values, federation):
    (samples,) = federation.count(samples=5)
    return federation.sum(values=samples.backs(values))[0]


def decomposed(matrix, *, sites=3, vertical=False, rank=3, local_rank=None, **options):
    """A trial that decomposes a matrix dealt by rows, or by columns if `vertical`."""

    def analysis(block, federation):
        counts_donors = not vertical or federation.name == federation.sites[0]
        (donors,) = federation.count(samples=len(block) * counts_donors)
        columns = donors
        if not vertical:
            (columns,) = federation.count(columns=np.count_nonzero(block, axis=0))
        return decomposition.decompose(block, donors, columns, federation, rank, local_rank)

    blocks = np.array_split(matrix, sites, axis=int(vertical))
    return trial(analysis, blocks, vertical=vertical, **options)


def planted(donors=60, columns=200, rank=3, seed=0):
    """A centred matrix with `rank` strong directions."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(donors, rank)) * 0.8 ** np.arange(rank)
    matrix = scores @ rng.normal(size=(rank, columns)) + rng.normal(0, 0.5, (donors, columns))
    return matrix - matrix.mean(axis=0)


def arrays_in(value):
    """Every array inside a decoded message."""
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)
