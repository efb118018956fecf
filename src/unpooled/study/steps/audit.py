"""The `audit` step."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from unpooled.analyses.audit.analysis import audit
from unpooled.analyses.audit.output import make_output
from unpooled.analyses.audit.population import gather
from unpooled.data.sites import Site, open_sites
from unpooled.federation.rules import strictest
from unpooled.record import Record
from unpooled.settings.audit import Audit
from unpooled.settings.programs import Programs
from unpooled.study.runner import run_step
from unpooled.study.step import LocalStep, at_each_site
from unpooled.study.steps import programs


def _run(sites: Sequence[Site], settings: Audit) -> Record:
    rng = np.random.default_rng(settings.seed)
    asked = Programs(**{field.name: getattr(settings, field.name) for field in fields(Programs)})
    inputs = at_each_site(programs.load, sites, asked)
    population = gather({name: own.blocks.table for name, own in inputs.items()}, asked, rng)
    rules = strictest(programs.STEP.terms(asked, site, pooled=False).rules for site in sites)
    terms = replace(programs.STEP.terms(asked, None, pooled=False), rules=rules)

    # What is opened is read from the ledgers of a real run, so that the list follows the code.
    everyone = open_sites(population.tables(np.arange(population.donors)))
    rehearsal = run_step(
        [replace(site, **vars(rules)) for site in everyone],
        replace(asked, donor="donor", cell_type="cell_type"),
    )
    ledger = [entry for entries in rehearsal.ledgers.values() for entry in entries]
    listed = sum(program["signature_genes"] for program in rehearsal.common.summary["programs"])

    splits = population.splits(settings.splits or (10 if population.donors >= 100 else 20), rng)
    findings = audit(population, list(splits), asked, terms)
    output = make_output(findings, population, ledger, listed, vertical=terms.vertical)
    outputs = {name: replace(output, notes=own.blocks.notes) for name, own in inputs.items()}
    return Record(settings, tuple(inputs), output, outputs)


STEP = LocalStep(_run)
