"""How names, gaps and numbers are spelled in files."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from unpooled.arrays import Array

_EXCEL_ERRORS = ("#N/A", "#NV", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NULL!", "#NAME?")
# In a sheet, "None" may be a treatment and "Na" an ion, so its gaps are spelled exactly.
SHEET_GAPS = frozenset(
    ("", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>", "NULL", "null", *_EXCEL_ERRORS)
)
# Compared in lower case.
VALUE_GAPS = sorted({*map(str.lower, SHEET_GAPS), "filtered", "none", "n.a.", "n.d.", "nd", "."})

# Spreadsheets run text that starts like this. A leading apostrophe stops them; text that already
# has one gets another, so that taking one off always gives the original.
_FORMULA = re.compile(r"'*[=+\-@\t\r].", re.DOTALL)
_BREAKS = re.compile(r"[\t\r\n]+")
_POINTED = re.compile(r"[+-]?\d*\.\d+([eE][+-]?\d+)?")
_WITH_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_QUANTITY = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]+)?")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def defused(text: str) -> str:
    """Text as it is written to a table, so that no spreadsheet takes it for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def restored(text: str) -> str:
    """The inverse of `defused`."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text, 1) else text


def tidy(text: str) -> str:
    """A name on one line, without padding, and with accents in one form."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _BREAKS.sub(" ", text.replace("\0", "")))
    return text.strip()


def as_text(value: object) -> str:
    """A cell of a typed table as a user would write it: 12 and not 12.0, and "" for a gap."""
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, bytes):
        return tidy(value.decode(errors="replace"))
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None else tidy(str(value))


def as_texts(values: list[Any]) -> list[str]:
    """`as_text` of each. Long lists of ids are nearly always tidy, which one look can show."""
    if set(map(type, values)) <= {str}:
        joined = f"|{'|'.join(values)}|"
        if joined.isascii() and joined.isprintable() and " |" not in joined and "| " not in joined:
            return values
    return list(map(as_text, values))


def read_back(cells: list[str]) -> list[str]:
    """The cells of a text file, tidy and as they were before they were defused."""
    texts = as_texts(cells)
    return list(map(restored, texts)) if "'" in "".join(texts) else texts


def decimal_mark(cells: Iterable[str], separator: str | None) -> tuple[str, str | None]:
    """The mark that most of these cells use, and one of them if it might also group thousands.

    Files with semicolons come from places that write 1.234 for a thousand and more, and other
    files from places that write 1,234.
    """
    marked = [cell.strip() for cell in cells if "." in cell or "," in cell]
    points, commas = (list(filter(form.fullmatch, marked)) for form in (_POINTED, _WITH_COMMA))
    mark, numbers = (",", commas) if len(commas) > len(points) else (".", points)
    expected = "," if separator == ";" else "."
    doubtful = mark != expected and numbers and all(map(_THOUSANDS.fullmatch, numbers))
    return mark, numbers[0] if doubtful else None


def typed(name: str, entries: Sequence[Any] | Array) -> list[str | None] | Array:
    """A column as numbers, unless it holds words or ids, such as those of donors or 0012."""
    if isinstance(entries, np.ndarray) and entries.dtype.kind in "iufb":
        return entries
    if all(isinstance(entry, bool | np.bool_) for entry in entries):
        return np.array(entries, bool)
    texts = [None if entry is None or entry != entry else str(entry) for entry in entries]
    known = set(filter(None, texts))
    if name in ("donor", "cell_type") or not known or not all(map(_QUANTITY.fullmatch, known)):
        return texts
    whole = all(text and text.lstrip("-").isdecimal() for text in texts)
    return np.array([text or "nan" for text in texts]).astype(np.int64 if whole else np.float64)
