"""What a member agrees to by joining: what will be opened, to whom, and under which rules."""

import textwrap
from dataclasses import dataclass
from typing import Any

from unpooled.data.sites import Site
from unpooled.federation.crypto.solver import roles
from unpooled.federation.openings import RUN_OPENINGS, Kind, Opening, Openings
from unpooled.federation.rules import Rules
from unpooled.study.step import FederatedStep
from unpooled.study.studies import Study, StudyStep

# What a member says outside the steps, and so without encryption beyond TLS.
HUB_OPENINGS: Openings = {
    "notice": Opening(
        Kind.PROTOCOL,
        "This member's name, the study's digest, which steps it has saved, and a keyed checksum "
        "that shows only whether its data have changed. The hub can read this too.",
    ),
    "pulse": Opening(
        Kind.PROTOCOL,
        "Every second, a sign of life with how many letters have come and gone. The hub can read "
        "this too. The ledger has one entry a step for them all, without their size.",
    ),
}

CLOSING = (
    "Nothing else about the data leaves a site. The hub sees who takes part, their rules, and "
    "the size and time of messages, which it cannot read. Compare the fingerprint with the "
    "other members by a way that you trust, such as the telephone."
)

_HEADINGS = {
    Kind.NAMES: "Names, which every site may learn",
    Kind.PSEUDONYMS: "About donors' pseudonyms, between the sites",
    Kind.COUNTS: "Counts, which every site may learn",
    Kind.MEASUREMENTS: "Computed from measurements, which every site may learn",
    Kind.AGREED: "Computed from what is already shared, for every site",
    Kind.PROTOCOL: "Parts of the protocols, which other members receive",
}
_WIDTH = 100


@dataclass(frozen=True)
class Disclosure:
    """One thing that a step may open."""

    name: str
    kind: Kind
    meaning: str


@dataclass(frozen=True)
class StepConsent:
    """One step. Without `rules` it runs at each site alone, and opens nothing."""

    name: str
    analysis: str
    settings: dict[str, Any]
    rules: Rules | None
    openings: tuple[Disclosure, ...]
    remarks: tuple[str, ...]


@dataclass(frozen=True)
class Consent:
    """A study as one member, or anyone, should see it before saying yes."""

    study: str
    fingerprint: str
    member: str | None
    sites: tuple[str, ...]
    assistants: tuple[str, ...]
    hub: tuple[str, ...]
    steps: tuple[StepConsent, ...]


def describe(study: Study, member: str | None = None, site: Site | None = None) -> Consent:
    """What the study asks of a member, whose own rules come with its `site`."""
    roster, bound = study.roster, site and study.bind(site)
    hub = tuple(map(str, study.hub.addresses)) if study.hub else ()
    steps = tuple(_describe_step(study, step, bound) for step in study.steps)
    return Consent(
        study.name, study.fingerprint, member, roster.sites, roster.assistants, hub, steps
    )


def _describe_step(study: Study, step: StudyStep, site: Site | None) -> StepConsent:
    head = step.name, step.settings.analysis, step.settings.as_dict()
    if not isinstance(step.code, FederatedStep):
        return StepConsent(*head, None, (), ("Each site runs this alone, and nothing leaves it.",))
    terms = step.code.terms(step.settings, site, pooled=False)
    rules = Rules(max(terms.rules.min_samples, study.min_samples), terms.rules.max_leverage)
    openings = tuple(
        Disclosure(name, opening.kind, opening.meaning)
        for name, opening in {**terms.openings, **RUN_OPENINGS, **HUB_OPENINGS}.items()
    )
    remarks = []
    if rules.max_leverage > Rules().max_leverage:
        remarks.append(
            f"This step lets one donor weigh up to {rules.max_leverage:g} in the programs, where "
            f"{Rules().max_leverage:g} is usual. Your own max_leverage would overrule it."
        )
    if [each.settings.analysis for each in study.steps].count(step.settings.analysis) > 1:
        remarks.append(
            f"The study runs {step.settings.analysis} more than once. The rules hold within each "
            "step, but the difference between two steps' results could show single samples."
        )
    earlier = [each.name for each in study.steps[: study.steps.index(step)] if each.federated]
    if step.settings.analysis == "correct" and earlier:
        remarks.append(
            f"The step '{earlier[0]}' opens sums of the same data before correction. Set beside "
            "this step's, they can show a site the other sites' own means."
        )
    if "solver_size" in terms.openings and len(study.roster.sites) > 1:
        first, second, dealer = roles(study.roster)
        remarks.append(
            f"{first}, {second} and {dealer} run the sealed solver. None can read the data alone, "
            "but any two of them together could recover every site's."
        )
    if terms.vertical:
        remarks.append(
            "In the vertical layout, results about a cell type come from the one site that holds "
            "it, and every site learns the shared donors' scores."
        )
    return StepConsent(*head, rules, openings, tuple(remarks))


def consent_text(consent: Consent) -> str:
    """The same in plain text."""
    facts = {
        "Study": consent.study,
        "Fingerprint": consent.fingerprint,
        "You": consent.member,
        "Sites": ", ".join(consent.sites),
        "Without data": ", ".join(consent.assistants),
        "Hub": ", ".join(consent.hub),
    }
    lines = [f"{label + ':':14}{value}" for label, value in facts.items() if value]
    for number, step in enumerate(consent.steps, 1):
        lines += ["", f"Step {number}: {step.name}", *_step_lines(step)]
    return "\n".join([*lines, "", _wrap(CLOSING, "")])


def _step_lines(step: StepConsent) -> list[str]:
    # repr() keeps control characters in someone else's file from reaching the terminal.
    settings = ", ".join(f"{name} = {value!r}" for name, value in step.settings.items())
    lines = [_wrap(f"Runs {step.analysis} with {settings}.", "  ")]
    if step.rules is not None:
        least = f"No sum of measurements rests on fewer than {step.rules.min_samples} samples."
        lines.append(_wrap(least, "  "))
    lines += [_wrap(remark, "  ") for remark in step.remarks]
    for heading, meanings in opening_groups(step):
        lines += [f"  {heading}:", *(_wrap(meaning, "    - ") for meaning in meanings)]
    return lines


def opening_groups(step: StepConsent) -> list[tuple[str, list[str]]]:
    """What a step opens, under headings that say who learns it."""
    return [
        (_HEADINGS[kind], list(dict.fromkeys(opening.meaning for opening in alike)))
        for kind in Kind
        if (alike := [opening for opening in step.openings if opening.kind is kind])
    ]


def _wrap(text: str, lead: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead))
