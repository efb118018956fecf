"""What the name of a column says that it holds."""

import re

_SEPARATORS = re.compile(r"[\s._\-/]+")
_SAMPLES = re.compile(
    r"(sample|donor|patient|subject|individual|run|file|barcode|cell)s? ?(id|name|no|number)?"
)
_FEATURES = re.compile(
    r"((ensembl|entrez|uniprot|hgnc|majority|pg) ?)?"
    r"(feature|gene|protein|peptide|probe|transcript|metabolite|symbol|accession)s? ?"
    r"(id|name|symbol|group|accession)?s?|(ensembl|entrez|uniprot) ?(ids?)?"
)
# The numeric annotations of DIA-NN, Spectronaut, featureCounts, biomaRt and their like.
_ABOUT_FEATURES = re.compile(
    r"((.* )?(length|start|end|strand|score|mass|weight|charge|coverage|width|position)"
    r"|(.* )?(peptides|sequences|precursors|psms?|proteins)|[pq] ?value|fdr|pep"
    r"|chr|chrom|chromosome( name)?|gc( content)?|m ?z|rt|retention time|id|index)( [\[(].*)?"
)


def _words(column: str) -> str:
    return _SEPARATORS.sub(" ", column.casefold()).strip()


def names_samples(column: str) -> bool:
    """Whether a column is named as one of sample ids."""
    return bool(_SAMPLES.fullmatch(_words(column)))


def names_features(column: str) -> bool:
    """Whether a column is named as one of feature ids."""
    return bool(_FEATURES.fullmatch(_words(column)))


def describes_features(column: str) -> bool:
    """Whether a column is named as an annotation of features, though it may hold numbers."""
    return names_features(column) or bool(_ABOUT_FEATURES.fullmatch(_words(column)))
