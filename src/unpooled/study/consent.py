"""What a member agrees to by joining: what will be opened, to whom, and under which rules."""

import textwrap
from dataclasses import dataclass
from typing import Any

from unpooled.data.sites import Site
from unpooled.federation.openings import Kind, Opening, Openings
from unpooled.federation.rules import MIN_SITES, Rules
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
        "this too.",
    ),
}

_HEADINGS = {
    Kind.NAMES: "Names",
    Kind.COUNTS: "Counts",
    Kind.MEASUREMENTS: "Computed from measurements",
    Kind.AGREED: "Computed from what is already shared",
    Kind.PROTOCOL: "Parts of the protocols",
}
_WIDTH = 100


@dataclass(frozen=True)
class Disclosure:
    """One thing that a step may open."""

    name: str
    kind: Kind
    meaning: str
    learned_by: str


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
        Disclosure(name, opening.kind, opening.meaning, _audience(opening.kind))
        for name, opening in terms.openings.items()
    )
    remarks = []
    if rules.max_leverage > Rules().max_leverage:
        remarks.append(
            f"This step lets one donor weigh up to {rules.max_leverage:g} in the programs, where "
            f"{Rules().max_leverage:g} is usual. Your own max_leverage would overrule it."
        )
    if terms.vertical:
        remarks.append(
            "In the vertical layout each site's own columns are opened as they are summarised, "
            f"not as totals over {MIN_SITES} sites, and every site learns the donors' scores."
        )
    return StepConsent(*head, rules, openings, tuple(remarks))


def _audience(kind: Kind) -> str:
    return "other members" if kind is Kind.PROTOCOL else "every site"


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
    closing = (
        "Nothing else about the data leaves a site. The hub sees who takes part, their rules, and "
        "the size and time of messages, which it cannot read. Compare the fingerprint with the "
        "other members by a way that you trust, such as the telephone."
    )
    return "\n".join([*lines, "", _wrap(closing, "")])


def _step_lines(step: StepConsent) -> list[str]:
    # repr() keeps control characters in someone else's file from reaching the terminal.
    settings = ", ".join(f"{name} = {value!r}" for name, value in step.settings.items())
    lines = [_wrap(f"Runs {step.analysis} with {settings}.", "  ")]
    if step.rules is not None:
        least = f"No sum of measurements rests on fewer than {step.rules.min_samples} samples."
        lines.append(_wrap(least, "  "))
    lines += [_wrap(remark, "  ") for remark in step.remarks]
    for kind in Kind:
        if alike := [opening for opening in step.openings if opening.kind is kind]:
            heading = _HEADINGS.get(kind, kind.capitalize())
            lines.append(f"  {heading}, which {alike[0].learned_by} may learn:")
            meanings = dict.fromkeys(opening.meaning for opening in alike)
            lines += [_wrap(meaning, "    - ") for meaning in meanings]
    return lines


def _wrap(text: str, lead: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead))
