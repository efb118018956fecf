"""study.toml, which every member gets and which holds no secret."""

import os
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
import tomli_w

from unpooled.errors import InputError
from unpooled.federation.roster import Member
from unpooled.federation.transports.nats.nkeys import key_text
from unpooled.federation.transports.nats.route import Address, Hub
from unpooled.settings import ANALYSES, make_settings
from unpooled.settings.options import Settings, options
from unpooled.study.certificates import HUB_KEY_FILE, certificates_in, certify_hub
from unpooled.study.identity import parse_key
from unpooled.study.stored import read_toml, refuse_existing, write_new
from unpooled.study.studies import LEAST_MIN_SAMPLES, Study, StudyStep, named_steps

STUDY_FORMAT = 1


class _Member(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    key: str | None = None
    data: bool = True
    trial: str | None = None


class _Hub(msgspec.Struct, forbid_unknown_fields=True):
    addresses: list[str]
    certificate: str | None = None


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    name: str
    steps: list[dict[str, Any]]
    members: list[_Member] = []
    hub: _Hub | None = None
    min_samples: int = LEAST_MIN_SAMPLES


def create_study(
    path: Path,
    *,
    name: str,
    members: Sequence[Member],
    steps: Sequence[Settings],
    addresses: Sequence[str],
    certificate: Path | None = None,
    public_certificate: bool = False,
    min_samples: int = LEAST_MIN_SAMPLES,
    trial: Mapping[str, Path] | None = None,
) -> Study:
    """Write a new study file.

    The hub is known by `certificate`, or by one from a public authority. Otherwise it gets a
    certificate of its own, and its key is kept beside the file.
    """
    refuse_existing(path)
    hub = _hub(addresses, None)
    study = Study(name, tuple(members), named_steps(steps), hub, min_samples, trial or {})
    study.meeting_place()
    study.check_steps()
    if strangers := set(study.trial) - set(study.roster.sites):
        raise InputError(f"There is trial data for '{min(strangers)}', which is no site here.")
    for step in study.steps:
        for file in step_files(step.settings).values():
            _beside(path.parent, _relative(file, path.parent))
    study.fingerprint  # noqa: B018 - it reads the files that steps name, before anything is written
    if certificate is not None:
        try:
            pinned = certificates_in(certificate.read_bytes(), str(certificate))
        except OSError as error:
            raise InputError(f"{certificate} cannot be read: {error.strerror}.") from error
        hub = replace(hub, certificate=pinned)
    elif not public_certificate:
        hosts = [address.host for address in hub.addresses]
        hub = replace(hub, certificate=certify_hub(path.with_name(HUB_KEY_FILE), hosts))
    write_new(path, study_text(replace(study, hub=hub), path.parent))
    return read_study(path)


def study_text(study: Study, folder: Path) -> str:
    """The text of a study file that lies in `folder`. It spells out every setting."""
    parts = [
        "# A study for unpooled. Every member gets this file, which holds no secret.\n"
        + tomli_w.dumps(
            {"format": STUDY_FORMAT, "name": study.name, "min_samples": study.min_samples}
        )
    ]
    for step in study.steps:
        values = step.settings.as_dict()
        for name, file in step_files(step.settings).items():
            values[name] = _relative(file, folder)
        head = {"name": step.name, "analysis": step.settings.analysis}
        parts.append("[[steps]]\n" + tomli_w.dumps(head | values))
    for member in study.members:
        entry: dict[str, object] = {"name": member.name, "data": member.has_data}
        if member.public_key is not None:
            entry["key"] = key_text(member.public_key)
        if member.name in study.trial:
            entry["trial"] = _relative(study.trial[member.name], folder)
        parts.append("[[members]]\n" + tomli_w.dumps(entry))
    if study.hub is not None:
        hub: dict[str, object] = {"addresses": list(map(str, study.hub.addresses))}
        if study.hub.certificate is not None:
            hub["certificate"] = study.hub.certificate
        parts.append(tomli_w.dumps({"hub": hub}, multiline_strings=True))
    return "\n".join(parts)


def read_study(path: Path) -> Study:
    """The study in a file. Paths in it start from the file's folder."""
    file = read_toml(path, _File, "a study file", STUDY_FORMAT)
    folder = path.absolute().parent
    try:
        members = tuple(
            Member(m.name, None if m.key is None else parse_key(m.key, m.name), m.data)
            for m in file.members
        )
        return Study(
            unicodedata.normalize("NFC", file.name),
            members,
            _steps(file.steps, folder),
            _hub(file.hub.addresses, file.hub.certificate) if file.hub else None,
            file.min_samples,
            {m.name: folder / m.trial for m in file.members if m.trial is not None},
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def step_files(settings: Settings) -> dict[str, Path]:
    """The files that a step's settings name."""
    values = settings.as_dict()
    return {name: Path(values[name]) for name in _file_settings(settings.analysis, values)}


def _beside(folder: Path, text: str) -> Path:
    """A step's file. It is read before anyone consents, so it must be one that came along."""
    parts, path = PureWindowsPath(text), folder / text  # Windows knows both kinds of separator
    outside = parts.anchor or ".." in parts.parts or not text.isprintable()
    if outside or (os.path.exists(path) and not path.is_file()):  # noqa: PTH110 (it never raises)
        raise InputError(
            f"A step's file must be an ordinary file in the study file's folder or below it, "
            f"which {text!r} is not. Put a copy there, and send it with the study."
        )
    return path


def _hub(addresses: Sequence[str], certificate: str | None) -> Hub:
    if not addresses:
        raise InputError("The hub needs an address, such as tls://hub.example.org:4222.")
    if certificate is not None:
        certificate = certificates_in(certificate.encode(), "The hub's 'certificate'")
    return Hub(tuple(dict.fromkeys(map(Address.parse, addresses))), certificate)


def _steps(tables: list[dict[str, Any]], folder: Path) -> tuple[StudyStep, ...]:
    settings = []
    for number, table in enumerate(tables, 1):
        values = {name.replace("-", "_"): value for name, value in table.items() if name != "name"}
        if not isinstance(analysis := values.pop("analysis", None), str):
            raise InputError(f'Step {number} needs a line such as analysis = "correct".')
        for name in _file_settings(analysis, values):
            values[name] = _beside(folder, values[name])
        try:
            settings.append(make_settings(analysis, values))
        except InputError as error:
            raise InputError(f"Step {number}: {error}") from error
    return tuple(
        replace(step, name=str(table.get("name", step.name)))
        for step, table in zip(named_steps(settings), tables, strict=True)
    )


def _file_settings(analysis: str, values: Mapping[str, object]) -> list[str]:
    known = options(ANALYSES[analysis]) if analysis in ANALYSES else ()
    return [o.name for o in known if o.role == "file" and isinstance(values.get(o.name), str)]


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()
