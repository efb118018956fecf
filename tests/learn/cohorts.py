"""Small cohorts with a planted truth, and ways to run an analysis on them."""

import numpy as np
import pandas as pd

from unpooled.data.simulate import deal
from unpooled.data.simulate.sites import numbered, sheet_of
from unpooled.data.sites import open_sites
from unpooled.data.table import Table
from unpooled.federation.trial import run_trial
from unpooled.study.step import find_step


def table_of(values, **columns):
    sheet = sheet_of(numbered("sample", len(values)), **columns)
    return Table(np.asarray(values, float), numbered("feature", values.shape[1]), sheet)


def blobs(samples, features, groups, separation, seed=0):
    """Equally large Gaussian groups, named in the column `group`."""
    rng = np.random.default_rng(seed)
    group = rng.permutation(samples) % groups
    centres = rng.normal(0, separation, (groups, features))
    return table_of(centres[group] + rng.normal(size=(samples, features)), group=group)


def dealt(table, sites=3):
    return deal(table, [f"site_{row % sites}" for row in range(len(table.values))])


def stacked(result, name):
    """One of the sites' own files, for all sites, in order of sample."""
    return pd.concat([getattr(site, name) for site in result.sites.values()]).sort_index()


def recorded(sites, settings):
    """A trial that keeps everything each site receives."""
    step = find_step(settings.analysis)
    return run_trial(
        lambda site, federation: step.work(site, settings, federation),
        {site.name: site for site in open_sites(sites)},
        step.terms(settings, None, pooled=len(sites) == 1),
        record=True,
    )


def z_scores(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)
