"""What the sealed solver sends, in words for a data protection officer."""

from unpooled.federation.openings import Kind, Opening, Openings

SOLVER_OPENINGS: Openings = {
    "solver_request": Opening(
        Kind.PROTOCOL,
        "The request for one pass of the solver. By its end the recipient has learned how the "
        "variance of all sites' data spreads over directions (the eigenvalues), but not which "
        "donor is which.",
    ),
    "solver_size": Opening(Kind.COUNTS, "The size of this site's matrix, such as its donor count."),
    "solver_plan": Opening(Kind.COUNTS, "The sizes of all sites' matrices."),
    "pad_seeds": Opening(Kind.PROTOCOL, "Random seeds with which a site hides its own rows."),
    "dealt_seeds": Opening(Kind.PROTOCOL, "Random seeds for one half of each pad and share."),
    "pad_product": Opening(Kind.PROTOCOL, "A share of a product of random numbers."),
    "rounding": Opening(Kind.PROTOCOL, "Shares of random numbers, used to round hidden values."),
    "padded_rows": Opening(
        Kind.PROTOCOL,
        "This site's donors' values under a one-time pad. A recipient could read them only "
        "together with the other recipient or with the member that dealt the pad.",
    ),
    "gram_share": Opening(
        Kind.PROTOCOL,
        "One of two random shares of the similarities between donors in this site's cell types. "
        "The two recipients could read them only together.",
    ),
    "rotation": Opening(Kind.PROTOCOL, "A random rotation and a random seed."),
    "blinded_product": Opening(Kind.PROTOCOL, "A share of an interim result under a random mask."),
    "rotated_gram": Opening(
        Kind.PROTOCOL,
        "A share of the donors' similarities after a secret rotation. Its recipient learns all "
        "eigenvalues of every pass, but not which donor is which.",
    ),
    "rotated_vectors": Opening(Kind.PROTOCOL, "A share of the eigenvectors, still rotated."),
    "blurred_leverage": Opening(
        Kind.PROTOCOL,
        "A share of each donor's weight in the programs, shuffled and blurred. Its recipient "
        "learns roughly how large the weights are. A site can tie the largest to the "
        "donors that are then shrunk.",
    ),
    "shuffled_verdicts": Opening(Kind.PROTOCOL, "Which of the shuffled weights are the largest."),
    "dominant_rows": Opening(
        Kind.PROTOCOL,
        "Which of the shared donors weigh so much in the programs that they must be shrunk.",
    ),
    "own_vectors": Opening(
        Kind.PROTOCOL, "A share from which the recipient learns the scores of the donors it holds."
    ),
}
