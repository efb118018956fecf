"""Settings of `predict`."""

from dataclasses import dataclass

from unpooled.settings.options import REQUIRED, Settings, option


@dataclass(frozen=True, kw_only=True)
class Predict(Settings):
    """Label new samples with a saved forest, alone and offline."""

    analysis = "predict"

    model: str = option(REQUIRED, "The model.json that `classify` wrote.", role="file")
    batch: str | None = option(
        None,
        "For a forest that corrects: the column that names batches, if not the one it learned on.",
        role="column",
    )
