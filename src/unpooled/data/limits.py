"""The largest inputs that are read. Each is checked before the memory for it is taken."""

from unpooled.errors import InputError

MOST_BYTES = 8 * 10**9  # of one table file, once it is decompressed
MOST_FEATURES = 5 * 10**6
MOST_CELLS = 10**8
MOST_VALUES = 2 * 10**9  # samples or blocks, times features


def check_size(source: str, count: int, most: int, what: str, remedy: str) -> None:
    """Refuse a count past its limit."""
    if count > most:
        raise InputError(f"{source} has {count:,} {what}, and the limit is {most:,}. {remedy}")


def check_shape(source: str, rows: int, features: int, what: str = "samples") -> None:
    """Refuse a matrix that is empty, or too large to hold."""
    if not rows or not features:
        raise InputError(f"{source} has no {'features' if rows else what}. Export it again.")
    check_size(source, features, MOST_FEATURES, "features", "Filter the features first.")
    values = f"values ({rows:,} {what} by {features:,} features)"
    remedy = "Filter the features, or sum single cells with `unpooled pseudobulk` first."
    check_size(source, rows * features, MOST_VALUES, values, remedy)
