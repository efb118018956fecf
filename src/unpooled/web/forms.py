"""The form of an analysis, made from its settings class and the columns of the chosen data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from unpooled.data.description import ColumnSummary
from unpooled.data.table import fold
from unpooled.errors import InputError
from unpooled.report.wording import in_words
from unpooled.settings import ANALYSES, make_settings
from unpooled.settings.options import Option, Settings, options
from unpooled.web.sites import ChosenSite, examples
from unpooled.web.values import Values

PREFIX = "set."
# Browsers leave an unticked box out, so a form says that it was filled in.
FILLED = f"{PREFIX}-"

_LABELS = {"k": "Number of clusters", "rank": "Number of programs", "anndata": "AnnData"}
# What most people set. The other settings are folded away.
_USUAL = {
    "correct": ("keep", "batch", "log2"),
    "programs": ("donor", "cell_type", "rank", "label"),
    "audit": ("donor", "cell_type", "rank"),
    "classify": ("label", "validate", "correct"),
}
_ALWAYS_USUAL = ("donor", "cell_type", "label")
_FLAG = re.compile(r"(?<!\S)--?[a-z][a-z0-9-]*")


@dataclass(frozen=True)
class Choice:
    value: str
    hint: str = ""


@dataclass(frozen=True)
class Field:
    """One setting's control. `chosen` is what it holds, as text."""

    option: Option
    label: str
    control: Literal["tick", "menu", "ticks", "file", "text"]
    choices: tuple[Choice, ...]
    chosen: tuple[str, ...]
    folded: bool
    remark: str = ""

    @property
    def name(self) -> str:
        return PREFIX + self.option.name

    @property
    def is_list(self) -> bool:
        return self.option.kind is tuple

    @property
    def changed(self) -> bool:
        return self.chosen != _as_texts(self.option, self.option.default)


def setting_label(option: Option) -> str:
    return _LABELS.get(option.name, option.name.replace("_", " ").capitalize())


def form_fields(analysis: str, sites: Sequence[ChosenSite], values: Values) -> list[Field]:
    """The controls, holding what was entered, or else what the sites' own files ask for."""
    columns = _column_choices(sites)
    fields = []
    for option in options(ANALYSES[analysis]):
        asked = _asked_for(analysis, option, sites)
        chosen = next(iter(asked.values()), _as_texts(option, option.default))
        if FILLED in values:
            chosen = tuple(values.all(PREFIX + option.name))
        usual = option.required or option.name in _USUAL.get(analysis, _ALWAYS_USUAL)
        field = _field(option, chosen, columns, folded=not usual)
        fields.append(replace(field, remark=_remark(analysis, option, asked, sites)))
    return fields


def checked_settings(analysis: str, values: Values) -> Settings:
    """The settings in a form. A refusal calls a setting what the form calls it."""
    try:
        return make_settings(analysis, entered_settings(analysis, values))
    except InputError as error:
        labels = {each.flag: f"“{setting_label(each)}”" for each in options(ANALYSES[analysis])}
        message = _FLAG.sub(lambda flag: labels.get(flag[0], flag[0]), str(error))
        raise InputError(message) from error


def entered_settings(analysis: str, values: Values) -> dict[str, object]:
    """What a form holds, for `make_settings`. A blank overrules what a site's files ask for."""
    given: dict[str, object] = {}
    for option in options(ANALYSES[analysis]):
        entries = values.all(PREFIX + option.name)
        if option.kind is bool:
            given[option.name] = bool(entries)
        elif option.kind is tuple:
            # With no columns to tick, a list is typed with commas.
            typed = f"{PREFIX}{option.name}.typed" in values
            given[option.name] = ",".join(entries) if typed else entries
        elif entries:
            given[option.name] = entries[-1].strip()
        elif not option.required:
            given[option.name] = option.default
    return given


def _asked_for(
    analysis: str, option: Option, sites: Sequence[ChosenSite]
) -> dict[str, tuple[str, ...]]:
    """The value that each site's own files give a setting, if they do."""
    return {
        chosen.name: _as_texts(option, own[option.name])
        for chosen in sites
        if chosen.site and option.name in (own := chosen.site.settings.get(analysis, {}))
    }


def _remark(
    analysis: str, option: Option, asked: dict[str, tuple[str, ...]], sites: Sequence[ChosenSite]
) -> str:
    if len(set(asked.values())) > 1:
        each = "; ".join(f"{name}: {', '.join(texts) or 'off'}" for name, texts in asked.items())
        return f"The sites' files disagree ({each}). What you choose here holds for all."
    own_batches = (s.site and "batch" in s.site.settings.get("fedrbe", {}) for s in sites)
    if (analysis, option.name) == ("correct", "batch") and any(own_batches):
        return "If this is not set, each site uses the column that its config.yml names."
    return ""


def _field(
    option: Option, chosen: tuple[str, ...], columns: Sequence[Choice], *, folded: bool
) -> Field:
    field = Field(option, setting_label(option), "text", (), chosen, folded)
    if option.kind is bool:
        return replace(field, control="tick")
    if option.role == "file":
        return replace(field, control="file")
    if option.kind is None:
        return replace(field, control="menu", choices=tuple(map(Choice, option.choices)))
    if option.role != "column" or not columns:
        return field
    spellings = {fold(column.value): column.value for column in columns}
    # A column that a site's files ask for is never dropped unseen. A mere default is.
    lacking = [name for name in chosen if fold(name) not in spellings and name != option.default]
    return replace(
        field,
        control="ticks" if option.kind is tuple else "menu",
        choices=(*columns, *(Choice(name, "not in these data") for name in lacking)),
        chosen=tuple(spellings.get(fold(name), name) for name in chosen),
    )


def _as_texts(option: Option, value: object) -> tuple[str, ...]:
    if value is None or value is False or (option.required and value is option.default):
        return ()
    if isinstance(value, list | tuple):
        return tuple(map(str, value))
    return ("on",) if value is True else (str(value),)


def _column_choices(sites: Sequence[ChosenSite]) -> list[Choice]:
    """Every site's columns. Those that some site lacks come last, and say so."""
    found: dict[str, dict[str, ColumnSummary]] = {}
    for chosen in sites:
        for column in chosen.description.columns if chosen.description else ():
            found.setdefault(fold(column.name), {})[chosen.name] = column
    choices = []
    for by_site in sorted(found.values(), key=len, reverse=True):
        first = next(iter(by_site.values()))
        lacking = [chosen.name for chosen in sites if chosen.name not in by_site]
        hint = f"not at {in_words(lacking, 2)}" if lacking else examples(list(by_site.values()), 3)
        choices.append(Choice(first.name, hint))
    return choices
