"""The `predict` step."""

from collections.abc import Sequence
from pathlib import Path

from unpooled.analyses.classify.model import decode_model
from unpooled.analyses.classify.prediction import predict
from unpooled.data.artifacts import Output
from unpooled.data.files import read_text
from unpooled.data.sites import Site
from unpooled.record import Record
from unpooled.settings.predict import Predict
from unpooled.study.step import LocalStep, at_each_site


def _run(sites: Sequence[Site], settings: Predict) -> Record:
    model = decode_model(read_text(Path(settings.model)), settings.model)

    def at_site(site: Site, settings: Predict) -> Output:
        corrected = any(step["analysis"] == "correct" for step in site.history)
        return predict(site.table(), model, settings.batch, corrected=corrected)

    outputs = at_each_site(at_site, sites, settings)
    finding = " ".join(f"Predicted at {name}: {own.finding}." for name, own in outputs.items())
    counts = {name: own.summary for name, own in outputs.items()}
    summary = {"label": model.label, "classes": model.classes, "counts": counts}
    cautions = tuple(f"{name}: {text}" for name, own in outputs.items() for text in own.cautions)
    return Record(settings, tuple(outputs), Output(finding, summary, cautions=cautions), outputs)


STEP = LocalStep(_run)
