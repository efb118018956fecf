"""Delimited text as lines whose cells are joined by tabs, whatever the file used."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from unpooled.data.spelling import tidy
from unpooled.errors import InputError

_SNIFFED_LINES = 16
_SNIFFED_LENGTH = 1000
_DECIMAL_COMMA = re.compile(r"([;\t] ?-?\d+),(?=[\deE+-]* ?([;\t]|$))", re.MULTILINE)

NumberedLine = tuple[int, str]


def split_lines(path: Path, text: str, separator: str | None) -> tuple[list[NumberedLine], str]:
    """Each line with its number in the file, and the separator that the file uses."""
    lines = text.split("\n")
    separator = separator or _sniff(lines)
    return list(_with_tabs(path, lines, separator)), separator


def _sniff(lines: list[str]) -> str:
    """The separator, chosen by CleverCSV where the first lines leave a choice."""
    filled = (line[:_SNIFFED_LENGTH] for line in lines if line.strip() and line[:2] != "# ")
    sample = _DECIMAL_COMMA.sub(r"\1.", "\n".join(islice(filled, _SNIFFED_LINES)))
    choices = [mark for mark in "\t,;" if mark in sample]
    if len(choices) > 1:
        from clevercsv import Detector

        dialect = Detector().detect(sample, delimiters=choices)
        return str(dialect.delimiter) if dialect and dialect.delimiter else choices[0]
    # A space separates only where nothing else could: titles and names are full of them.
    return choices[0] if choices else " " if " " in sample.partition("\n")[0] else "\t"


def _with_tabs(path: Path, lines: list[str], separator: str) -> Iterator[NumberedLine]:
    def plain(text: str) -> str:
        return text if separator == "\t" else text.replace("\t", " ").replace(separator, "\t")

    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if '"' not in line or line.startswith("# "):
            yield number, plain(line)
            continue
        # R quotes only the ids, and the numbers after the last quote need no slow parser.
        end = line.find(separator, line.rfind('"')) if line.count('"') % 2 == 0 else -1
        quoted, rest = (line, "") if end < 0 else (line[:end], line[end:])
        following = (f" {later}" for _, later in numbered)
        reader = csv.reader(
            chain([quoted], following), delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            yield number, "\t".join(map(tidy, next(reader))) + plain(rest)
        except csv.Error:
            raise InputError(
                f"{path}, line {number}: a quotation mark opens a cell but does not end it. "
                "Remove the mark, or export the file again."
            ) from None
