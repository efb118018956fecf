"""Ids that cannot be right, refused with their place in the file."""

from collections.abc import Callable, Sequence

from unpooled.data import features
from unpooled.data.manifest import Layout
from unpooled.data.table import fold
from unpooled.errors import InputError, listing

_SUMMARY_ROWS = ("total", "totals", "grand total", "sum")


def check_ids(
    source: str, what: str, ids: Sequence[str], place: Callable[[int], str], remedy: str = ""
) -> None:
    """Refuse ids that are empty or repeated, saying where they are."""
    distinct = set(ids)
    if "" in distinct:
        where = place(ids.index(""))
        raise InputError(f"{source}, {where} has no {what} id. Fill it in, or delete it.")
    if len(distinct) == len(ids):
        return
    seen: dict[str, int] = {}
    position = next(at for at, name in enumerate(ids) if seen.setdefault(name, at) != at)
    others = len(ids) - len(distinct) - 1
    raise InputError(
        f"{source}: the {what} id '{ids[position]}' is repeated, in {place(seen[ids[position]])} "
        f"and {place(position)}{f', and there are {others:,} more repeats' if others else ''}. "
        f"Give each {what} an id of its own. {remedy}".strip()
    )


def check_features(
    source: str,
    ids: list[str],
    place: Callable[[int], str],
    aliases: dict[str, list[str]],
    layout: Layout,
) -> list[str]:
    """Refuse faulty feature ids, and give notes on doubtful ones."""
    other = features.unique_alias(aliases)
    instead = f"Or use column '{other}': put feature_id = \"{other}\" under [data] in site.toml."
    dates = features.turned_into_dates(ids)
    if dates and not dates[0].isdecimal() and not layout.keep_dates:
        remedy = instead if other else "Or put keep_dates = true under [data] in site.toml."
        raise InputError(
            f"{source}, {place(ids.index(dates[0]))}: the id '{dates[0]}' looks like a gene name, "
            "such as MARCH1 or SEPT2, that Excel turned into a date. Restore it from the original "
            f"file. {remedy}"
        )
    if ids and fold(ids[-1]) in _SUMMARY_ROWS:
        raise InputError(
            f"{source}, {place(len(ids) - 1)}: '{ids[-1]}' looks like a summary of the features, "
            "not one of them. Delete it, or rename it if it is a feature."
        )
    if layout.repeated_features == "refuse" or "" in ids:
        check_ids(source, "feature", ids, place, instead if other else features.SUM_REPEATS)
    if not dates:
        return []
    return [
        f"{source}, from {place(ids.index(dates[0]))}: these ids may be gene names that Excel "
        f"turned into dates, and are kept as they are: {listing(dates)}."
    ]
