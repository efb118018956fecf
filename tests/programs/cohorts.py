"""Small cohorts, and what the tests do to them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import subspace_angles

from unpooled.data.simulate import simulate_cohort
from unpooled.data.sites import open_site
from unpooled.federation.trial import run_trial
from unpooled.settings.programs import Programs
from unpooled.study.steps.programs import STEP

STEPS_OFF = {
    "normalize": "none",
    "genes": "all",
    "scale": "none",
    "rotation": "none",
    "max_leverage": 1,
}


def cohort(donors=60, cell_types=3, genes=120, programs=3, **options):
    return simulate_cohort(donors, cell_types, genes, programs, **{"active": 0.15, **options})


def sine(first, second):
    return np.sin(subspace_angles(np.asarray(first), np.asarray(second)).max())


def scores_of(result):
    return pd.concat([site.scores for site in result.sites.values()]).sort_index()


def metadata(table):
    return pd.DataFrame(table.samples.columns).drop_duplicates("donor").set_index("donor")


def where(table, keep):
    """The blocks whose sheet rows pass a test."""
    return table.take(np.flatnonzero(keep(pd.DataFrame(table.samples.columns))))


def with_column(table, name, by_donor):
    entries = [by_donor.get(donor) for donor in table.samples.text("donor")]
    entries = [None if pd.isna(entry) else str(entry) for entry in entries]
    return replace(
        table, samples=replace(table.samples, columns=table.samples.columns | {name: entries})
    )


def without_column(table, name):
    columns = {other: each for other, each in table.samples.columns.items() if other != name}
    return replace(table, samples=replace(table.samples, columns=columns))


def unfolded(table):
    """Donors x (cell type, gene), centred, with missing blocks at the mean."""
    index = pd.MultiIndex.from_arrays([table.samples.text(c) for c in ("donor", "cell_type")])
    wide = pd.DataFrame(table.values, index, table.features).unstack().swaplevel(axis=1)
    return (wide - wide.mean()).fillna(0).sort_index(axis=1)


def recorded(sites, assistants=(), **given):
    """A trial that keeps all that each member received."""
    settings = Programs(**given)
    return run_trial(
        lambda site, federation: STEP.work(site, settings, federation),
        {name: open_site(table, name) for name, table in sites.items()},
        STEP.terms(settings, None, pooled=False),
        assistants=assistants,
        record=True,
    )
