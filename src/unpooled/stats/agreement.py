"""How well two labellings agree, from the table of their joint counts."""

import math

import numpy as np

from unpooled.arrays import Integers


def cross_counts(rows: Integers, columns: Integers, shape: tuple[int, int]) -> Integers:
    """How many samples have each pair of codes."""
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def adjusted_rand_index(table: Integers) -> float | None:
    """Hubert and Arabie's index: 1 for equal groupings, 0 by chance. None without two groups."""
    both, first, second, every = (
        int(np.sum(counts * (counts - 1) // 2))
        for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    room = (first + second) * every - 2 * first * second
    return 2 * (both * every - first * second) / room if room else None


def association(table: Integers) -> float:
    """Cramér's V squared, less its share by chance. 1 if either grouping nests in the other."""
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return 0.0
    phi = (np.square(table) / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    chance = (table.shape[0] - 1) * (table.shape[1] - 1) / (table.sum() - 1)
    room = min(table.shape) - 1 - chance
    return float((phi - chance) / room) if room > 0 else 0.0


def matthews_correlation(confusion: Integers) -> float | None:
    """MCC for any number of classes, with true classes in rows. None if only one is true."""
    true, predicted, samples = confusion.sum(axis=1), confusion.sum(axis=0), int(confusion.sum())
    if np.count_nonzero(true) < 2:
        return None
    spread = (samples**2 - int(true @ true)) * (samples**2 - int(predicted @ predicted))
    covariance = samples * int(np.trace(confusion)) - int(true @ predicted)
    return covariance / math.sqrt(spread) if spread else 0.0


def macro_f1(confusion: Integers) -> float | None:
    """The mean F1 of the classes that are true or predicted. None without samples."""
    mentions = confusion.sum(axis=0) + confusion.sum(axis=1)
    used = mentions > 0
    return float(np.mean(2 * np.diag(confusion)[used] / mentions[used])) if used.any() else None
