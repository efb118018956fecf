"""What an analysis returns in Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unpooled.data.artifacts import Annotated, Artifact, Document, Output
from unpooled.data.sites import Site
from unpooled.data.writing import to_anndata, to_pandas
from unpooled.errors import InputError, suggestion
from unpooled.federation.ledger import Entry
from unpooled.record import Record
from unpooled.study.saving import save_results

if TYPE_CHECKING:
    from unpooled.report.figure import Figure


class _Files:
    """Each file as an attribute: loadings.tsv is `.loadings`, and the .h5ad is `.anndata`."""

    def __init__(self, artifacts: Mapping[str, Artifact]) -> None:
        self._artifacts = {
            "anndata" if isinstance(artifact, Annotated) else Path(name).stem: artifact
            for name, artifact in artifacts.items()
        }

    def __getattr__(self, name: str) -> Any:
        artifacts = vars(self).get("_artifacts", {})
        if name not in artifacts:
            raise AttributeError(f"This result has no '{name}'. {suggestion(name, artifacts)}")
        artifact = artifacts[name]
        if isinstance(artifact, Document):
            return artifact.content
        value = to_anndata(artifact) if isinstance(artifact, Annotated) else to_pandas(artifact)
        setattr(self, name, value)
        return value

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._artifacts})


class SiteResult(_Files):
    """What stays at one site, such as `.data` or `.scores`."""

    def __init__(self, record: Record, site: Site) -> None:
        output = record.outputs[site.name]
        super().__init__(output.local)
        self.name = site.name
        self.notes: tuple[str, ...] = output.notes
        self.ledger: list[Entry] = record.ledgers.get(site.name, [])
        self._record = record
        self._site = onward_site(record, site, output)

    def as_site(self) -> Site:
        """This result as the input of another analysis."""
        if self._site is None:
            raise InputError(f"The result of {self._record.analysis} is no input for an analysis.")
        return self._site

    def plots(self) -> "dict[str, Figure]":
        """The figures about this site's own samples, by name."""
        from unpooled.report import figures

        return figures(self._record, self.name)

    def __repr__(self) -> str:
        return f"<what stays at {self.name}: {', '.join(self._artifacts)}>"


class Result(_Files):
    """What every member gets, such as `.summary` and `.loadings`. `.sites` holds the rest."""

    def __init__(self, record: Record, inputs: Sequence[Site]) -> None:
        super().__init__(record.common.shared)
        self.record = record
        self.finding = record.common.finding
        self.summary = record.summary()
        self.sites = {s.name: SiteResult(record, s) for s in inputs if s.name in record.outputs}
        self._inputs = inputs

    def save(self, out: str | Path, *, overwrite: bool = False) -> Path:
        """Write the results folder, whole or not at all, and return the path of its report."""
        onward = {name: site._site for name, site in self.sites.items() if site._site}
        return save_results(self.record, self._inputs, onward, Path(out), overwrite=overwrite)

    def plots(self) -> "dict[str, Figure]":
        """The figures of the shared report, by name. A notebook shows them as they are."""
        from unpooled.report import figures

        return figures(self.record)

    def __repr__(self) -> str:
        return f"<{self.record.analysis} at {', '.join(self.record.sites)}: {self.finding}>"


def onward_site(record: Record, site: Site, output: Output) -> Site | None:
    """The site that a following step reads, which keeps this one's rules and history."""
    if output.onward is None:
        return None
    step = {"analysis": record.analysis, "settings": record.settings.as_dict()}
    return site.derived(output.onward, step)


def onward_sites(sources: object) -> object:
    """The same sources, with results among them replaced by the sites that they hold."""
    if isinstance(sources, Result):
        return [site.as_site() for site in sources.sites.values()]
    if isinstance(sources, SiteResult):
        return sources.as_site()
    if isinstance(sources, Mapping):
        return {name: _one_site(source) for name, source in sources.items()}
    if isinstance(sources, list | tuple):
        return type(sources)(_one_site(source) for source in sources)
    return sources


def _one_site(source: object) -> object:
    if isinstance(source, Result):
        if len(source.sites) != 1:
            raise InputError("A result with several sites must be given alone, not in a list.")
        source = next(iter(source.sites.values()))
    return source.as_site() if isinstance(source, SiteResult) else source
