"""A setting's description, from which the command line, API, study file and web page follow."""

import math
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import MISSING, dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

from unpooled.errors import SharedInputError

Role = Literal["column", "file"]
REQUIRED: Any = MISSING


@dataclass(frozen=True)
class Option:
    """One setting. It takes one of its `choices`, or a value of its `kind` if it has one."""

    name: str
    help: str
    default: Any
    kind: type | None  # bool, int, float, str, or tuple for a list of names
    choices: tuple[str, ...]
    optional: bool
    role: Role | None
    least: float
    most: float

    @property
    def required(self) -> bool:
        return self.default is REQUIRED

    @property
    def flag(self) -> str:
        """Its name on the command line."""
        return ("-" if len(self.name) == 1 else "--") + self.name.replace("_", "-")

    def read(self, given: object) -> Any:
        """The value that `given` stands for, be it typed text or a Python value."""
        if given is None and self.optional:
            return None
        if isinstance(given, str) and given in self.choices:
            return given
        with suppress(ValueError, TypeError):
            value = _convert(given, self.kind)
            if self.kind not in (int, float) or self.least <= value <= self.most:
                return value
        raise SharedInputError(f"{self.flag} must be {self._expected()}, not {given!r}.")

    def _expected(self) -> str:
        kinds: dict[type | None, str] = {
            bool: "true or false",
            int: "a whole number",
            float: "a number",
            str: "a name",
            tuple: "a list of names",
        }
        kind = kinds.get(self.kind, "")
        if self.most < math.inf:
            kind += f" from {self.least:,} to {self.most:,}"
        elif self.least > -math.inf:
            kind += f" of at least {self.least:,}"
        return " or ".join(filter(None, [kind, *(f"'{choice}'" for choice in self.choices)]))


def _convert(given: Any, kind: type | None) -> Any:
    if kind is tuple and isinstance(given, Iterable):
        names = given.split(",") if isinstance(given, str) else given
        return tuple(filter(None, map(str.strip, names)))
    if kind is str and isinstance(given, str | os.PathLike) and str(given).strip():
        return str(given)
    if isinstance(given, bool):
        if kind is bool:
            return given
    elif kind is int and isinstance(given, str | Integral):
        return int(given)
    elif kind is float and isinstance(given, str | Real):
        return float(given)
    raise TypeError


def option(
    default: Any,
    help: str,
    *,
    role: Role | None = None,
    least: float = -math.inf,
    most: float = math.inf,
) -> Any:
    """Declare a field of a settings class. `help` is written for a biologist."""
    about = {"help": help, "role": role, "least": least, "most": most}
    return field(default=default, metadata=about)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of one analysis, checked when made. A subclass's docstring is its help."""

    analysis: ClassVar[str]

    def __post_init__(self) -> None:
        for described in options(type(self)):
            object.__setattr__(self, described.name, described.read(getattr(self, described.name)))

    def as_dict(self) -> dict[str, Any]:
        """Plain values for JSON and TOML, without those that are None."""
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in vars(self).items()
            if value is not None
        }


def options(settings: type[Settings]) -> tuple[Option, ...]:
    """The settings of a class, in order."""
    hints = get_type_hints(settings)
    return tuple(
        Option(each.name, default=each.default, **_accepted(hints[each.name]), **each.metadata)
        for each in fields(settings)
    )


def _accepted(hint: Any) -> dict[str, Any]:
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    literals = [member for member in members if get_origin(member) is Literal]
    kinds = [get_origin(m) or m for m in members if m not in literals and m is not NoneType]
    return {
        "kind": kinds[0] if kinds else None,
        "choices": tuple(choice for literal in literals for choice in get_args(literal)),
        "optional": NoneType in members,
    }
