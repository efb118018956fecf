"""All that `programs` may send, in words for a data protection officer."""

from unpooled.analyses.correct import BATCH_OPENINGS
from unpooled.federation import Kind, Opening, Openings, decomposition
from unpooled.federation.intersection import INTERSECTION_OPENINGS

_COHORT: Openings = {
    "genes": Opening(Kind.NAMES, "The names of the genes that this site measured."),
    "cell_types": Opening(Kind.NAMES, "The names of this site's cell types."),
    "donors": Opening(Kind.COUNTS, "How many donors there are."),
    "cell_type_donors": Opening(Kind.COUNTS, "How many donors have each cell type."),
    "donor_has_blocks": Opening(
        Kind.COUNTS, "For each shared donor, how many sites have enough cells of a kept cell type."
    ),
    "dominating_sites": Opening(
        Kind.COUNTS, "How many sites hold nearly all the donors who have each cell type."
    ),
    "lopsided_genes": Opening(
        Kind.COUNTS, "How many sites hold nearly all the donors who express each gene."
    ),
    "uncorrected_genes": Opening(Kind.COUNTS, "How many genes could not be batch-corrected."),
    "expressing_donors": Opening(
        Kind.COUNTS, "How many donors express each gene in each cell type."
    ),
}

_FIT: Openings = {
    "reference_profile": Opening(
        Kind.MEASUREMENTS, "Each gene's mean share of the counts in each cell type."
    ),
    "library_sizes": Opening(Kind.MEASUREMENTS, "The mean sequencing depth of each cell type."),
    "depth_factors": Opening(
        Kind.MEASUREMENTS, "The mean correction for sequencing depth in each cell type."
    ),
    "gene_totals": Opening(Kind.MEASUREMENTS, "The mean level of each gene in each cell type."),
    "gene_squares": Opening(Kind.MEASUREMENTS, "The variance of each gene in each cell type."),
    "columns": Opening(Kind.AGREED, "Which genes are used, and their weights."),
    "score_squares": Opening(Kind.MEASUREMENTS, "The variance of each program's scores."),
    "program_squares": Opening(
        Kind.AGREED, "The variance of each program's scores, which all sites hold."
    ),
    "programs": Opening(Kind.AGREED, "The loadings, turned to be easier to read."),
    "tables": Opening(
        Kind.AGREED, "The signature and other tables, worked out from the loadings and variances."
    ),
}

_TESTS: Openings = {
    "groups": Opening(Kind.COUNTS, "How many sites or batches there are."),
    "group_share": Opening(
        Kind.MEASUREMENTS,
        "How much of each program's variance lies between sites or batches, coarsely rounded.",
    ),
    "column_holders": Opening(Kind.COUNTS, "How many sites have each column that the study names."),
    "column_kinds": Opening(
        Kind.COUNTS, "Whether a tested column holds words or numbers, and how many of them."
    ),
    "levels": Opening(Kind.NAMES, "The names of the groups in a tested column, such as diagnoses."),
    "level_donors": Opening(Kind.COUNTS, "How many donors are in each of those groups."),
    "column_donors": Opening(Kind.COUNTS, "How many donors have a value in a numeric column."),
    "column_moments": Opening(Kind.MEASUREMENTS, "The mean and variance of a numeric column."),
    "complete_donors": Opening(Kind.COUNTS, "How many donors have all the values for a test."),
    "column_products": Opening(
        Kind.MEASUREMENTS, "How the tested columns go together, such as the mean age by diagnosis."
    ),
    "exposed_sites": Opening(
        Kind.COUNTS, "At how many sites a test would single out donors. If at any, it is not made."
    ),
    "score_sums": Opening(
        Kind.MEASUREMENTS, "Each program's mean score by group, or its covariance with a number."
    ),
    "score_bins": Opening(
        Kind.COUNTS,
        "How many donors have a score in each of a set of ranges, without their labels.",
    ),
    "rank_sums": Opening(Kind.MEASUREMENTS, "How far apart two groups' mean ranks are: the AUC."),
    "tests": Opening(Kind.AGREED, "The results of tests, worked out from what all sites know."),
    "class_donors": Opening(Kind.COUNTS, "How many donors of each class have each cell type."),
    "class_difference": Opening(
        Kind.MEASUREMENTS, "The difference between two classes' mean scores in a cell type."
    ),
    "gap_variance": Opening(Kind.MEASUREMENTS, "The uncertainty of a difference between two AUCs."),
    "comparison": Opening(
        Kind.MEASUREMENTS, "How well each of this site's cell types predicts the label: its AUC."
    ),
}

OPENINGS: Openings = {
    **_COHORT,
    **_FIT,
    **_TESTS,
    **decomposition.OPENINGS,
    **INTERSECTION_OPENINGS,
    **BATCH_OPENINGS,
}
