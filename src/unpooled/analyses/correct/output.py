"""A fitted correction as tables and sentences."""

from dataclasses import asdict, fields, replace

import numpy as np

from unpooled.analyses.correct.batches import take_features
from unpooled.analyses.correct.components import components_frame
from unpooled.analyses.correct.fates import Fate, tally
from unpooled.analyses.correct.model import Correction
from unpooled.analyses.correct.variance import LEAST_FEATURES, Share, Variance
from unpooled.arrays import Integers, Mask
from unpooled.data.artifacts import Artifact, Frame, Output, table_files
from unpooled.data.table import Table
from unpooled.errors import listing

# Values in log2 spread 3.3 times as widely as the same in log10.
_ODD_SPREAD = 2.0


def correction_output(
    correction: Correction,
    variance: Variance,
    table: Table,
    *,
    site: str,
    features: list[str],
    positions: Integers,
    cautions: tuple[str, ...],
    annotated: bool,
) -> Output:
    """One site's output. `positions` are the places of its table's features among `features`."""
    done = correction.corrected[positions]
    result = _select(table, done)
    values = correction.apply(result.values, positions[done], in_place=result is not table)
    result = replace(result, values=values, notes=())
    local: dict[str, Artifact] = {
        **table_files(result, annotated=annotated),
        "uncorrected.tsv": _select(table, ~done),
        "components.tsv": components_frame(correction, site),
    }
    shares = [asdict(share) for share in variance.shares]
    columns = {field.name: [share[field.name] for share in shares] for field in fields(Share)}
    shared: dict[str, Artifact] = {
        "features.tsv": _features_frame(correction, features),
        "variance.tsv": Frame(columns),
    }
    summary = {
        "samples": int(correction.counts.everyone.samples),
        "batches": correction.layout.batches,
        "features": len(features),
        "corrected": int(correction.corrected.sum()),
        "withheld_features": int((~correction.corrected).sum()),
        "fates": [
            {"status": fate.status, "reason": fate.reason, "features": count}
            for fate, count in tally(correction.fates).items()
        ],
    }
    finding = (
        "Corrected {corrected:,} of {features:,} features in {samples:,} samples from {batches:,} "
        f"batch{'es' * (correction.layout.batches > 1)}."
    ).format(**summary)
    return Output(
        finding + _variance_sentence(variance),
        summary | {"variance": shares, "variance_features": variance.features},
        shared,
        (*cautions, *correction.cautions, *_cautions(correction)),
        (*correction.withheld, *_missing_variance(variance)),
        local,
        (*table.notes, *_notes(correction, variance)),
        onward=result,
    )


def _select(table: Table, wanted: Mask) -> Table:
    if wanted.all():
        return table
    places = np.flatnonzero(wanted)
    chosen = places.tolist()
    return replace(
        table,
        values=take_features(table.values, places),
        features=[table.features[place] for place in chosen],
        aliases={name: [ids[place] for place in chosen] for name, ids in table.aliases.items()},
    )


def _features_frame(correction: Correction, features: list[str]) -> Frame:
    counts = correction.counts

    def by_fate(texts: list[str]) -> list[str]:
        return list(np.array(texts, object)[correction.fates].tolist())

    return Frame(
        {
            "feature": features,
            "status": by_fate([fate.status for fate in Fate]),
            "reason": by_fate([fate.reason for fate in Fate]),
            "samples": counts.support.samples,
            "sites": counts.support.sites,
            "batches": counts.batches,
        }
    )


def _variance_sentence(variance: Variance) -> str:
    if not variance.shares:
        return ""
    batch = variance.shares[0]
    kept = "".join(
        f"; that of {share.source} went from {share.before:.1%} to {share.after:.1%}"
        for share in variance.shares
        if share.role == "kept" and len(variance.shares) <= 4
    )
    change = f"from {batch.before:.1%} to {batch.after:.1%}"
    return f" The batches' share of the variance went {change}{kept}."


def _missing_variance(variance: Variance) -> list[str]:
    sentence = (
        f"Shares of variance are not given: they need {LEAST_FEATURES} features that vary and "
        "were brought to the mean level."
    )
    return [] if variance.shares else [sentence]


def _cautions(correction: Correction) -> list[str]:
    cautions = []
    if not any(covariate.kept for covariate in correction.layout.design.covariates):
        cautions.append(
            "No column was kept. If a condition is more common in some batches than in others, "
            "part of its effect was removed with them; name it in --keep to prevent that."
        )
    if count := tally(correction.fates).get(Fate.MEAN_INSTEAD):
        cautions.append(
            f"For {count:,} of the features, limma would use the level of a batch that has too few "
            "values to be opened. The mean level was used, so all values of such a feature differ "
            "from limma's by one constant."
        )
    return cautions


def _notes(correction: Correction, variance: Variance) -> list[str]:
    notes = []
    ids = correction.layout.design.sheet.ids
    if alone := [ids[batch.rows[0]] for batch in correction.batches if len(batch.rows) == 1]:
        notes.append(
            f"A sample that is alone in its batch cannot be told from it: {listing(alone)} got the "
            "common level and the kept effects, and lost all else. Merge such a batch with "
            "another, or leave the sample out of later analyses."
        )
    if not 1 / _ODD_SPREAD < variance.own_spread < _ODD_SPREAD:
        notes.append(
            f"Within batches, this site's values spread {variance.own_spread:.2g} times as widely "
            "as the study's. Correction does not change that. Check that all sites use the same "
            "base of logarithm."
        )
    return notes
