"""The results folder: shared/ for every member, and sites/NAME/ for each site alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from unpooled.data.artifacts import Artifact, Document
from unpooled.data.sites import Site
from unpooled.data.writing import write_artifact
from unpooled.errors import InputError
from unpooled.federation.ledger import encode_ledger
from unpooled.progress import advance
from unpooled.record import Record
from unpooled.study.folders import staged

_PARTS = ("shared", "sites")


def check_destination(out: Path, inputs: Sequence[Site], *, overwrite: bool) -> None:
    """Refuse, before any work, a folder where saving would fail or lose something."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so results cannot go to {out}. Name a folder.")
    taken = [out / part for part in _PARTS if (out / part).exists()]
    if not taken:
        return
    if not (out / "shared" / "summary.json").is_file():
        raise InputError(f"{taken[0]} exists and holds no results. Choose another folder.")
    for site in inputs:
        if site.path and any(site.path.resolve().is_relative_to(part.resolve()) for part in taken):
            raise InputError(f"{out} holds the input of {site.name}. Choose another folder.")
    if not overwrite:
        raise InputError(
            f"{out} holds earlier results. Choose another folder, or replace them with --overwrite."
        )


def save_results(
    record: Record,
    inputs: Sequence[Site],
    onward: Mapping[str, Site],
    out: Path,
    *,
    overwrite: bool = False,
) -> Path:
    """Write a step's results and return the path of the shared report."""
    from unpooled.report import render

    check_destination(out, inputs, overwrite=overwrite)
    members = list(dict.fromkeys([*record.outputs, *record.ledgers]))
    with staged(out) as folder:
        (folder / "sites").mkdir()
        for done, name in enumerate(members):
            advance("Writing results", done, len(members) + 1)
            home = folder / "sites" / name
            home.mkdir()
            (home / "ledger.jsonl").write_bytes(encode_ledger(record.ledgers.get(name, [])))
            if name in record.outputs:
                _write(home, record.outputs[name].local, render(record, name))
            if name in onward:
                (home / "site.toml").write_text(onward[name].manifest(), encoding="utf-8")
        shared = {**record.common.shared, "summary.json": Document(record.summary())}
        _write(folder / "shared", shared, render(record))
        # Another run may have finished here in the meantime.
        check_destination(out, inputs, overwrite=overwrite)
    advance("Writing results", len(members) + 1, len(members) + 1)
    return out / "shared" / "report.html"


def _write(folder: Path, artifacts: Mapping[str, Artifact], report: str) -> None:
    folder.mkdir(exist_ok=True)
    for name, artifact in artifacts.items():
        write_artifact(artifact, folder / name)
    (folder / "report.html").write_text(report, encoding="utf-8")
