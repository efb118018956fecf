"""The `cluster` step."""

from unpooled.analyses.cluster.analysis import OPENINGS, Samples, cluster
from unpooled.analyses.learning import read_label
from unpooled.data.sites import Site
from unpooled.settings.cluster import Cluster
from unpooled.study.step import FederatedStep


def _load(site: Site, settings: Cluster) -> Samples:
    table = site.table()
    return Samples(table, read_label(table.samples, settings.label) if settings.label else None)


STEP = FederatedStep(OPENINGS, _load, cluster)
