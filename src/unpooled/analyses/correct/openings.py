"""What batch correction opens."""

from unpooled.federation import Kind, Opening, Openings

BATCH_OPENINGS: Openings = {
    "batch_covariate_levels": Opening(
        Kind.NAMES,
        "The names of the groups, such as 'case' and 'control', that this site has in each column "
        "that is kept or removed, and which such columns hold only 0 and 1.",
    ),
    "batch_order": Opening(
        Kind.NAMES,
        "How many batches this site has, their place in the order of all batches, and how many "
        "sites it wants behind a feature.",
    ),
    "batch_feature_counts": Opening(
        Kind.COUNTS, "For each feature, how many samples, sites and batches have a value."
    ),
    "batch_group_counts": Opening(
        Kind.COUNTS,
        "For each feature, how many values are above zero, and how many lie in each group that a "
        "covariate compares. Each site stops counting at the minimum that the rules ask for.",
    ),
    "batch_group_sites": Opening(
        Kind.COUNTS,
        "For the same groups, a total that tells whether only one value lies outside some site. "
        "Such features are withheld.",
    ),
    "batch_covariate_means": Opening(
        Kind.MEASUREMENTS, "The mean and spread of each covariate, such as age, over all samples."
    ),
    "batch_covariate_products": Opening(
        Kind.MEASUREMENTS,
        "For each feature, how the covariates vary within batches, summed over all samples that "
        "have a value. If two features differ by one sample, the difference shows how far that "
        "unnamed sample's covariates, such as age, lie from its batch's mean.",
    ),
    "batch_leverage_flags": Opening(
        Kind.COUNTS,
        "For each feature, how many sites have a sample that would decide a covariate's effect. "
        "Such features are withheld.",
    ),
    "batch_constant_covariates": Opening(
        Kind.MEASUREMENTS,
        "For features on whose samples a kept covariate is constant within every batch, its mean "
        "over those samples.",
    ),
    "batch_confounding_flags": Opening(
        Kind.COUNTS,
        "For each feature, how many sites cannot tell a covariate from batch. Such features are "
        "withheld.",
    ),
    "batch_value_products": Opening(
        Kind.MEASUREMENTS,
        "For each feature, how its values vary with each covariate within batches, summed over all "
        "sites. It gives effects such as the difference between cases and controls. A group that "
        "only one site has is compared within that site.",
    ),
    "batch_mean_level": Opening(
        Kind.MEASUREMENTS,
        "For each feature, the mean level of all batches at three or more sites.",
    ),
    "batch_single_level": Opening(
        Kind.MEASUREMENTS,
        "Only with limma's level, and only for features that some batches lack: the mean level of "
        "one batch, if that has the minimum number of values. With the mean level this is empty.",
    ),
}

OPENINGS: Openings = {
    "features": Opening(Kind.NAMES, "The ids of the features that this site measured."),
    **BATCH_OPENINGS,
    "batch_places": Opening(
        Kind.COUNTS,
        "Only with limma's level: for each feature, the sum of the places of the batches that have "
        "it, and whether the final batch does. This can tell which batches have it.",
    ),
    "batch_holders": Opening(
        Kind.COUNTS,
        "Only with limma's level: for each feature, which sites have it, and whether their last "
        "batch with it has the minimum number of values.",
    ),
    "variance": Opening(
        Kind.MEASUREMENTS,
        "The variance due to batches, to each covariate and to neither, before and after, each as "
        "one number for all sites and at least ten features together.",
    ),
}
