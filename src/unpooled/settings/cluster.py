"""Settings of `cluster`."""

from dataclasses import dataclass

from unpooled.settings.options import REQUIRED, Settings, option


@dataclass(frozen=True, kw_only=True)
class Cluster(Settings):
    """Group the samples of all sites with k-means."""

    analysis = "cluster"

    k: int = option(REQUIRED, "How many clusters to find.", least=2)
    label: str | None = option(None, "A column to compare the clusters with.", role="column")
    seed: int = option(0, "Another number gives other random starts.", least=0)
