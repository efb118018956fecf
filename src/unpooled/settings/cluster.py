"""Settings of `cluster`."""

from dataclasses import dataclass

from unpooled.settings.options import REQUIRED, Settings, option


@dataclass(frozen=True, kw_only=True)
class Cluster(Settings):
    """Group the samples of all sites with k-means.

    Features are scaled to unit variance, and those with missing values are left out. Run `correct`
    first, or the clusters are likely to be the sites.
    """

    analysis = "cluster"

    k: int = option(REQUIRED, "How many clusters to find.", least=2, most=100)
    label: str | None = option(None, "A column to compare the clusters with.", role="column")
    starts: int = option(
        3, "How many random starts to try, if the disclosure rules allow.", least=1, most=100
    )
    seed: int = option(0, "Another number gives other random starts.", least=0)
