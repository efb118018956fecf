"""fedRBE's config.yml, translated into a manifest and the settings of `correct`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from unpooled.data.files import read_text
from unpooled.data.manifest import Layout, Manifest, Rules
from unpooled.errors import InputError, listing

FILE_NAMES = ("config.yml", "config.yaml")
_SECTION = "flimmaBatchCorrection"
_LOG2 = "log2(x+1)"


class _Config(msgspec.Struct):
    data_filename: str
    design_filename: str | None = None
    separator: str | None = None
    design_separator: str | None = None
    expression_file_flag: bool = False
    index_col: str | int | None = None
    covariates: list[str | int] | str = []
    batch_col: str | None = None
    normalization: str | None = msgspec.field(name="normalizationMethod", default=None)
    min_samples: int = 0
    min_clients: int | None = None
    feature_block_size: int | None = None
    smpc: bool = True
    position: int | None = None
    reference_batch: bool | str | int = False


@dataclass(frozen=True)
class Translation:
    """What a site's configuration means here, with notes on what differs."""

    manifest: Manifest = field(default_factory=Manifest)
    settings: dict[str, dict[str, object]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def is_config(path: Path) -> bool:
    """Whether a file is fedRBE's, and not some other program's of the same name."""
    return path.is_file() and _SECTION in read_text(path)


def read_config(path: Path) -> Translation:
    """Read one site's config.yml."""
    given = _section(path)
    try:
        config = msgspec.convert(given, _Config, strict=False)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$.", "`")
        raise InputError(f"{path} cannot be understood: {cause}. Correct that entry.") from None
    if config.normalization not in (None, _LOG2):
        raise InputError(
            f"{path}: normalizationMethod '{config.normalization}' is not known. "
            f"Use '{_LOG2}', or null for data that are already on a log scale."
        )
    names = config.covariates
    keep = [names] if isinstance(names, str) else list(map(str, names))
    rules = Rules(min_samples=config.min_samples if config.min_samples > 0 else None)
    manifest = Manifest(data=_layout(config, keep), rules=rules)
    correct: dict[str, object] = {"keep": keep} if keep else {}
    reference = config.reference_batch
    own = {
        "batch": config.batch_col,
        "min_clients": config.min_clients,
        "position": config.position,
        "reference_batch": reference if isinstance(reference, bool) else str(reference),
    }
    settings: dict[str, dict[str, object]] = {
        "correct": correct | {"log2": config.normalization == _LOG2},
        "fedrbe": {name: v for name, v in own.items() if v is not None and v is not False},
    }
    return Translation(manifest, settings, _notes(path, config, given))


def read_yaml(path: Path) -> object:
    """The content of a YAML file."""
    import yaml

    try:
        return yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is not valid YAML: {cause}. Correct that line.") from None


def _section(path: Path) -> dict[str, Any]:
    content = read_yaml(path)
    section = content.get(_SECTION) if isinstance(content, dict) else None
    if not isinstance(section, dict):
        raise InputError(f"{path} has no '{_SECTION}' section. Give fedRBE's config.yml.")
    return {str(key): value for key, value in section.items() if value not in (None, "", "None")}


def _layout(config: _Config, keep: list[str]) -> Layout:
    def separator(given: str | None) -> str | None:
        # Longer ones are patterns, such as a tab spelled out. The file itself shows what it uses.
        return given if given and len(given) == 1 else None

    in_rows = config.expression_file_flag
    return Layout(
        file=config.data_filename,
        samples=config.design_filename,
        features_in="rows" if in_rows else "columns",
        feature_id=config.index_col if in_rows else None,
        sample_id=None if in_rows else config.index_col,
        separator=separator(config.separator),
        samples_separator=separator(config.design_separator),
        keep_dates=True,
        covariates=(*keep, *filter(None, [config.batch_col])),
    )


def _notes(path: Path, config: _Config, given: dict[str, Any]) -> tuple[str, ...]:
    notes = [
        "What fedRBE writes to only_batch_corrected_data.csv is in data.tsv, the covariates are "
        "in samples.tsv, and report.html and features.tsv say what report.txt does."
    ]
    if not config.smpc:
        notes.append(f"{path.name} turns smpc off, but sums are always secure here.")
    if "min_samples" in given and config.min_samples < 1:
        notes.append(f"{path.name} sets no min_samples of its own, so the study's applies.")
    if config.min_clients is not None and config.min_clients < 3:
        notes.append(f"{path.name} has min_clients below 3, but a sum always needs three sites.")
    if config.feature_block_size is not None:
        notes.append(f"{path.name} sets feature_block_size, which is not needed here.")
    if unknown := [key for key in given if key not in _Config.__struct_encode_fields__]:
        notes.append(f"{path.name} has keys that are not known and not used: {listing(unknown)}.")
    return tuple(notes)
