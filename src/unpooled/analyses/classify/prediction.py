"""Label one site's samples with a saved forest. Nothing here leaves the site."""

from collections.abc import Sequence

import numpy as np

from unpooled.analyses.classify.model import Model
from unpooled.analyses.correct import read_design
from unpooled.analyses.learning import in_order
from unpooled.arrays import Matrix, Vector
from unpooled.data.artifacts import Frame, Output
from unpooled.data.names import feature_catalogue, match_features
from unpooled.data.table import Table
from unpooled.errors import InputError, listing

# A batch's mean stands for its level only if enough samples even out their classes.
LEAST_BATCH = 6
_LEAST_PRESENT = 0.5
# In the training samples' standard deviations, for the typical feature.
_SHIFTED, _OTHER_SCALE = 1, 10


def predictions_frame(
    ids: list[str], labels: Sequence[str | None] | None, classes: list[str], probabilities: Matrix
) -> Frame:
    """The content of predictions.tsv."""
    return Frame(
        {
            "sample": ids,
            **({} if labels is None else {"label": labels}),
            "predicted": [classes[best] for best in probabilities.argmax(axis=1)],
            **{f"probability_{c}": p for c, p in zip(classes, probabilities.T, strict=True)},
        }
    )


def predict(table: Table, model: Model, batch: str | None, *, corrected: bool) -> Output:
    """Each sample's class. `corrected` tells whether the table is a result of `correct`."""
    _check_preparation(model, batch, corrected=corrected)
    values, cautions = _model_columns(table, model)
    if model.preparation == "centred":
        values = _levelled(values, table, batch or model.batch, np.array(model.means))
        cautions.append(
            "Each batch was brought to the level of the training data. That assumes a similar mix "
            "of classes: a batch of one class alone will be split among them."
        )
    cautions += _drift(values, table, model)
    probabilities = model.forest().probabilities(values)
    counts = np.bincount(probabilities.argmax(axis=1), minlength=len(model.classes))
    labels = table.samples.text(model.label) if table.samples.has(model.label) else None
    frame = predictions_frame(table.samples.ids, labels, model.classes, probabilities)
    summary = dict(zip(model.classes, counts.tolist(), strict=True))
    finding = ", ".join(f"{count:,} {name}" for name, count in summary.items())
    return Output(
        finding,
        summary,
        cautions=tuple(cautions),
        local={"predictions.tsv": frame},
        notes=table.notes,
    )


def _check_preparation(model: Model, batch: str | None, *, corrected: bool) -> None:
    if batch and model.preparation != "centred":
        raise InputError(
            "--batch has no effect, since this forest was trained without --correct. Leave it out."
        )
    if model.preparation == "corrected" and not corrected:
        raise InputError(
            "this forest learned from the results of `correct`, and these data are not corrected, "
            "so its answers would follow their batch effects. Train with `classify --correct` on "
            "the uncorrected data: such a forest corrects each new site by itself."
        )


def _model_columns(table: Table, model: Model) -> tuple[Matrix, list[str]]:
    """The table's values of the model's features, and a caution if it lacks some."""
    ids = match_features({"the forest": model.features, "this site": feature_catalogue(table)}).ids
    values = in_order(table.values, ids["this site"], ids["the forest"])
    gaps = np.isnan(values)
    absent = [model.features[column] for column in np.flatnonzero(gaps.all(axis=0))]
    lack = f"{len(absent):,} of the forest's {len(model.features):,} features, {listing(absent, 3)}"
    if len(absent) > len(model.features) * _LEAST_PRESENT:
        raise InputError(
            f"{table.source} has no values for {lack}. Check the feature ids, or train on the "
            "features that this site measures."
        )
    if empty := [table.samples.ids[row] for row in np.flatnonzero(gaps.all(axis=1))]:
        raise InputError(
            f"{table.source} has none of the forest's features for {listing(empty)}. "
            "Leave those samples out."
        )
    return values, [f"There are no values for {lack}. They count as missing."] if absent else []


def _levelled(values: Matrix, table: Table, batch: str | None, level: Vector) -> Matrix:
    levelled = np.empty_like(values)
    for name, rows in read_design(table.samples, batch=batch).batches.items():
        if len(rows) < LEAST_BATCH:
            raise InputError(
                f"this forest corrects each batch by its mean, which takes at least {LEAST_BATCH} "
                f"samples, and {f'batch {name!r}' if name else table.source} has {len(rows)}. "
                "Give the whole batch, with samples of every class."
            )
        levelled[rows] = values[rows] - _means(values[rows]) + level
    return levelled


def _drift(values: Matrix, table: Table, model: Model) -> list[str]:
    """Refuse values on another scale than the training data's, and warn of a shift."""
    scores = ((values - model.means) / model.deviations)[:, ~np.isnan(values).all(axis=0)]
    if (distance := np.median(_means(np.abs(scores)))) > _OTHER_SCALE:
        raise InputError(
            f"{table.source} lies {distance:,.0f} standard deviations from the training data. "
            "Prepare it the same way: with the same units, and as logarithms if that was."
        )
    if (shift := np.median(np.abs(_means(scores)))) > _SHIFTED:
        return [
            f"The typical feature lies {shift:.1f} standard deviations from the training data, so "
            "the predictions may follow a batch effect. `classify --correct` guards against that."
        ]
    return []


def _means(values: Matrix) -> Vector:
    means: Vector = np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
    return means
