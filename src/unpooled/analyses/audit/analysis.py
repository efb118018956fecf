"""The audit: split the donors, analyse the members, attack every release, and do it again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from unpooled.analyses.audit.campaign import Outcome, attack_split
from unpooled.analyses.audit.exposure import expose
from unpooled.analyses.audit.population import Population, Split
from unpooled.analyses.audit.profiles import Profiles, profile
from unpooled.analyses.programs.blocks import Blocks
from unpooled.errors import InputError, SharedInputError
from unpooled.federation import Federation
from unpooled.federation.link import Terms
from unpooled.federation.trial import run_trial
from unpooled.progress import advance, listening
from unpooled.settings.programs import Programs

LIST_LENGTHS = (3, 10, 30, 100, 300)


@dataclass(frozen=True)
class Findings:
    """The outcome of each split that could be analysed, and why the others could not."""

    outcomes: list[Outcome]
    refusals: list[str]


def audit(
    population: Population,
    splits: Sequence[Split],
    settings: Programs,
    terms: Terms,
    lengths: Iterable[int] = LIST_LENGTHS,
) -> Findings:
    """`terms` are those of `programs`. Lists of these `lengths` are tried beside the signature."""
    profiles = _profiles(population, settings, terms)
    attack = partial(attack_split, population=population, profiles=profiles, lengths=list(lengths))
    findings = Findings([], [])
    for done, split in enumerate(splits):
        advance("Attacking releases", done, len(splits))
        members = split.members
        try:
            with listening(None):
                exposure = expose(population.tables(members), profiles.grid, settings, terms)
        except InputError as refusal:
            findings.refusals.append(str(refusal))
        else:
            findings.outcomes.append(attack(exposure, split=split))
    advance("Attacking releases", len(splits), len(splits))
    if len(findings.refusals) >= len(splits) / 2:
        raise SharedInputError(
            f"There are too few donors for an audit: it analyses {len(members)} of the "
            f"{population.donors}, and {len(findings.refusals)} of {len(splits)} such groups were "
            f"refused, one of them so: {findings.refusals[0]}"
        )
    return findings


def _profiles(population: Population, settings: Programs, terms: Terms) -> Profiles:
    def work(blocks: Blocks, federation: Federation) -> Profiles:
        return profile(blocks, settings, federation)

    advance("Preparing profiles")
    with listening(None):
        trial = run_trial(work, {"all": population.blocks}, replace(terms, vertical=False))
    return trial.results["all"]
