"""Find the ledgers at a path that a user names."""

from pathlib import Path

from unpooled.errors import InputError
from unpooled.federation.ledger import Entry, read_ledger

# In order: a site's or a member's own folder, one step's results, their sites/, a study's results.
# A member's own ledger holds every attempt, so its steps' copies are not listed again.
_PLACES = ("", "sites/*/", "*/", "*/sites/*/")


def read_ledgers(path: Path) -> dict[Path, list[Entry]]:
    """The entries of a ledger.jsonl, or of each one in a folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a ledger.jsonl or a folder of results.")
    if not path.is_dir():
        return {path: read_ledger(path)}
    for place in _PLACES:
        if files := sorted(path.glob(f"{place}ledger.jsonl")):
            return {file: read_ledger(file) for file in files}
    raise InputError(
        f"{path} holds no ledger.jsonl. Name the folder that was given as --out, or a site's "
        "folder in it."
    )
