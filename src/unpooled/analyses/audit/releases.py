"""What the audit attacks, what it does not and why, in words for its tables."""

from collections.abc import Iterable
from typing import Literal

from unpooled.federation import Kind
from unpooled.federation.ledger import Entry

Status = Literal["opened", "published", "closed", "control"]

ATTACKS = {
    "projection": "How much of the person's profile lies along the release.",
    "calibrated": "The same for the part of the profile that a reference cohort cannot explain, "
    "measured against what people who took no part would show.",
    "borderline": "Whether the person's profile explains which genes just made the list, and "
    "which just missed it, given a reference cohort.",
    "matching": "Whether the release holds the very numbers that the person's profile gives.",
}

# Releases that are not in the ledger under their own name.
BESIDE_THE_LEDGER: dict[str, tuple[Status, str]] = {
    "signature": ("published", "Each program's strongest genes, with signs only: signature.tsv."),
    "site_subspaces": ("closed", "Each site's own leading directions, sent one site at a time."),
    "summed_subspaces": ("closed", "The sum over sites of those directions' covariances."),
    "merged_subspace": ("closed", "The leading directions of that sum."),
    "donor_gram": ("closed", "The similarity of every donor with every other."),
    "scores": ("closed", "Each donor's scores, without names."),
    "independent_cohort": (
        "control",
        "The loadings, tried on two groups of people who both took no part. It should give 0.5.",
    ),
}

_ONE_A_PROGRAM = (
    "One number for each program. The attack on the loadings already knows the programs' strengths."
)
_ABOUT_METADATA = (
    "It is about donors' metadata, such as a diagnosis, which a profile does not give. It holds a "
    "few numbers for each program or column, and passed the rules on small groups."
)
_NO_PROFILE = "It is about donors' metadata, such as age, and holds nothing of their profiles."
_LIKE_MEANS = (
    "A mean or a difference of means for each gene, after correction. It was not attacked: assume "
    "that it shows as much as gene_totals."
)

NOT_ATTACKED = {
    "total_squares": "It follows from the variances, which are attacked as gene_squares.",
    "depth_factors": "One number for each cell type, which says no more than library_sizes can.",
    "residual": "It holds the solver's rounding error, which is drawn afresh in every run.",
    "rotated_gram": "One member learns the eigenvalues. They do not change when genes are "
    "renamed or turned, so a profile has nothing to be matched with.",
    **dict.fromkeys(["strengths", "score_squares"], _ONE_A_PROGRAM),
    "group_share": "One coarsely rounded number for each program.",
    **dict.fromkeys(
        ["score_sums", "rank_sums", "class_difference", "gap_variance", "comparison"],
        _ABOUT_METADATA,
    ),
    **dict.fromkeys(
        [
            "column_moments",
            "column_products",
            "batch_covariate_means",
            "batch_covariate_products",
            "batch_constant_covariates",
        ],
        _NO_PROFILE,
    ),
    **dict.fromkeys(
        ["batch_mean_level", "batch_single_level", "batch_value_products"], _LIKE_MEANS
    ),
}

UNKNOWN = "The audit has no attack for it, so its risk is unknown."


def unattacked(entries: Iterable[Entry], attacked: Iterable[str]) -> dict[str, str]:
    """Why each measurement in a ledger that met no attack did not."""
    done = set(attacked)
    return {
        entry.name: NOT_ATTACKED.get(entry.name, UNKNOWN)
        for entry in entries
        if entry.name not in done
        and (entry.kind is Kind.MEASUREMENTS or entry.name in NOT_ATTACKED)
    }
