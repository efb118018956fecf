"""site.toml: where a site's files are, how to read them, its own rules and its history."""

import codecs
import json
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import tomli_w
from msgspec import Meta, Struct

from unpooled.data.files import read_text
from unpooled.data.table import fold
from unpooled.errors import InputError, suggestion

FILE_NAME = "site.toml"
FORMAT = 1
Separator = Annotated[str, Meta(min_length=1, max_length=1)]


class _Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Layout(_Section, frozen=True):
    """The [data] section. What is not given is worked out from the files."""

    file: str | None = None
    samples: str | None = None
    features_in: Literal["rows", "columns"] | None = None
    feature_id: str | int | None = None
    sample_id: str | int | None = None
    separator: Separator | None = None
    samples_separator: Separator | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    worksheet: str | None = None
    column_prefix: str | None = None
    ignore: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    layer: str | None = None
    fractional_counts: bool = False
    keep_dates: bool = False
    repeated_features: Literal["refuse", "sum"] = "refuse"

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError as error:
            raise ValueError(str(error)) from None


class Rules(_Section, frozen=True):
    """The site's own disclosure rules."""

    min_samples: Annotated[int, Meta(ge=1)] | None = None
    max_leverage: Annotated[float, Meta(gt=0, le=1)] | None = None


class PastStep(_Section, frozen=True):
    """An analysis that made this site. Its settings are JSON, since TOML has no null."""

    analysis: str
    settings: str

    def __post_init__(self) -> None:
        json.loads(self.settings)


class Manifest(_Section, frozen=True):
    """All that a site.toml can say."""

    format: int = 0
    name: str | None = None
    data: Layout = Layout()
    columns: dict[str, str] = {}
    cell_types: dict[str, str] = {}
    rules: Rules = Rules()
    history: tuple[PastStep, ...] = ()

    def __post_init__(self) -> None:
        # The renaming follows the data from step to step, so doing it twice must change nothing.
        renamed = {fold(old): fold(new) for old, new in self.cell_types.items()}
        for new in self.cell_types.values():
            if renamed.get(fold(new), fold(new)) != fold(new):
                raise ValueError(f"[cell_types] has '{new}' both as an old and as a new name")

    def text(self) -> str:
        """The manifest as TOML."""
        return tomli_w.dumps(msgspec.to_builtins(msgspec.structs.replace(self, format=FORMAT)))


def read_manifest(path: Path) -> Manifest:
    """Read a site.toml. A mistyped key is refused, since it may be a rule that was meant."""
    try:
        content = tomllib.loads(read_text(path))
        version = content.get("format", FORMAT)
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{path} has format {version}, and this version of unpooled reads up to {FORMAT}. "
                "Upgrade unpooled."
            )
        _check_keys(path, content)
        return msgspec.convert(content, Manifest)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        cause = str(error).replace("`$.", "`")
        raise InputError(f"{path} cannot be understood: {cause}. Correct that entry.") from None


def _check_keys(path: Path, content: dict[str, Any]) -> None:
    known = {
        "at the top": (content, Manifest.__struct_fields__),
        "under [data]": (content.get("data"), Layout.__struct_fields__),
        "under [rules]": (content.get("rules"), Rules.__struct_fields__),
    }
    for place, (section, keys) in known.items():
        for key in section if isinstance(section, dict) else ():
            if key not in keys:
                homes = [f"Put it {home}." for home, (_, own) in known.items() if key in own]
                remedy = homes[0] if homes else suggestion(key, keys)
                raise InputError(f"{path} has the unknown key '{key}' {place}. {remedy}")
