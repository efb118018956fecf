"""The `pseudobulk` step."""

from collections.abc import Sequence

from unpooled.data.artifacts import Output, table_files
from unpooled.data.sites import Site
from unpooled.record import Record
from unpooled.settings.pseudobulk import Pseudobulk
from unpooled.study.step import LocalStep, at_each_site


def _run(sites: Sequence[Site], settings: Pseudobulk) -> Record:
    outputs = at_each_site(_sum_cells, sites, settings)
    counts = {name: output.summary for name, output in outputs.items()}
    finding = " ".join(output.finding for output in outputs.values())
    return Record(settings, tuple(outputs), Output(finding, {"counts": counts}), outputs)


def _sum_cells(site: Site, settings: Pseudobulk) -> Output:
    blocks = site.blocks(settings.donor, settings.cell_type)
    counts = {
        "blocks": len(blocks.values),
        "donors": len(set(blocks.samples.text("donor"))),
        "cell_types": len(set(blocks.samples.text("cell_type"))),
        "genes": len(blocks.features),
    }
    finding = (
        "{name} has {blocks:,} blocks of {genes:,} genes, from {donors:,} donors and "
        "{cell_types:,} cell types."
    ).format(name=site.name, **counts)
    files = table_files(blocks, annotated=site.is_anndata)
    return Output(finding, counts, local=files, notes=blocks.notes, onward=blocks)


STEP = LocalStep(_run)
