"""A study: who takes part, where they meet, and which steps they run."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import msgspec

from unpooled.data.site_names import checked_name
from unpooled.data.sites import Site
from unpooled.data.table import fold
from unpooled.errors import InputError, listing
from unpooled.federation.roster import Member, Roster
from unpooled.federation.rules import Rules
from unpooled.federation.transports.nats.route import Hub
from unpooled.settings.options import Settings
from unpooled.study.identity import Identity, check_name
from unpooled.study.step import FederatedStep, Step, find_step, settings_digest

LEAST_MIN_SAMPLES = Rules().min_samples
LEDGER_FILE = "ledger.jsonl"


@dataclass(frozen=True)
class StudyStep:
    """One analysis of a study. It reads what the last step that changed the data put out."""

    name: str
    settings: Settings

    @property
    def code(self) -> Step:
        return find_step(self.settings.analysis)

    @property
    def federated(self) -> bool:
        return isinstance(self.code, FederatedStep)


@dataclass(frozen=True)
class Study:
    """All that members agree on. One that is only tried on one machine needs no keys or hub.

    `trial` holds members' data for `unpooled run`, and is no part of the agreement.
    """

    name: str
    members: tuple[Member, ...]
    steps: tuple[StudyStep, ...]
    hub: Hub | None = None
    min_samples: int = LEAST_MIN_SAMPLES
    trial: Mapping[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_name(self.name, "a study")
        _check_distinct((checked_name(member.name) for member in self.members), "members")
        _check_distinct((check_name(step.name, "a step") for step in self.steps), "steps")
        keys = Counter(member.public_key for member in self.members if member.public_key)
        if sharing := [m.name for m in self.members if m.public_key and keys[m.public_key] > 1]:
            raise InputError(f"{listing(sharing)} have the same key. Each member needs its own.")
        if not self.steps:
            raise InputError("A study needs at least one step.")
        for step in self.steps:
            if step.settings.analysis == "audit":
                raise InputError("audit is no step of a study: each site runs it beforehand.")
            if step.name.casefold() in (LEDGER_FILE, "shared", "sites"):
                raise InputError(f"'{step.name}' cannot be the name of a step. Choose another.")
        if self.min_samples < LEAST_MIN_SAMPLES:
            raise InputError(f"A study's min_samples must be at least {LEAST_MIN_SAMPLES}.")

    @property
    def roster(self) -> Roster:
        return Roster(self.members)

    @cached_property
    def digest(self) -> bytes:
        """Equal at two members just if their studies are, however the files are laid out."""
        hub = self.hub and [list(map(str, self.hub.addresses)), _bare(self.hub.certificate)]
        steps = [[s.name, s.settings.analysis, settings_digest(s.settings)] for s in self.steps]
        agreed = [self.name, self.members, hub, steps, self.min_samples]
        return hashlib.sha256(msgspec.json.encode(agreed)).digest()

    @property
    def fingerprint(self) -> str:
        """120 bits of the digest, for people to read to each other."""
        text = base64.b32encode(self.digest[:15]).decode()
        return "-".join(text[start : start + 4] for start in range(0, len(text), 4))

    def require_fingerprint(self, expected: str) -> None:
        """Refuse another study than the one expected. Case, spaces and hyphens do not count."""
        if "".join(filter(str.isalnum, expected.upper())) != self.fingerprint.replace("-", ""):
            raise InputError(
                f"This study's fingerprint is {self.fingerprint}, not {expected}. The file is not "
                "the one that was agreed: ask for it again."
            )

    def folder(self, step: StudyStep, out: Path) -> Path:
        """Where a step's shared/ and sites/ go."""
        return out if len(self.steps) == 1 else out / step.name

    def bind(self, site: Site, name: str | None = None) -> Site:
        """A site under its name in the study, with the stricter of its own and the study's rule."""
        least = max(self.min_samples, site.min_samples or 0)
        return replace(site, name=name or site.name, min_samples=least)

    def member_of(self, identity: Identity) -> Member:
        """The member whose key this is."""
        for member in self.members:
            if member.public_key == identity.member.public_key:
                return member
        raise InputError(
            f"The key of {identity.name} is not in the study '{self.name}', whose members are "
            f"{listing(self.roster.names)}. Send your .pub file to whoever wrote the study."
        )

    def meeting_place(self) -> Hub:
        """The hub, if this study has all that a run across machines needs."""
        if keyless := [member.name for member in self.members if member.public_key is None]:
            raise InputError(
                f"The study has no key for {listing(keyless)}, so it can only be tried."
            )
        if self.hub is None:
            raise InputError("The study names no hub, so it can only be tried with `unpooled run`.")
        if len(self.roster.sites) < 2:
            raise InputError("A study across machines needs several members with data.")
        return self.hub

    def check_steps(self) -> None:
        """Refuse steps that these members could not run together in safety."""
        if not any(step.federated for step in self.steps):
            raise InputError("No step of this study involves more than one site.")
        for step in self.steps:
            if isinstance(step.code, FederatedStep):
                self.roster.check(vertical=step.code.vertical(step.settings))


def named_steps(steps: Iterable[Settings]) -> tuple[StudyStep, ...]:
    """Steps called after their analyses: cluster, then cluster_2."""
    seen: Counter[str] = Counter()
    named = []
    for settings in steps:
        seen[settings.analysis] += 1
        suffix = f"_{seen[settings.analysis]}" if seen[settings.analysis] > 1 else ""
        named.append(StudyStep(settings.analysis + suffix, settings))
    return tuple(named)


def _check_distinct(names: Iterable[str], what: str) -> None:
    seen = set()
    for name in names:
        if not name.isprintable():
            raise InputError(f"The name {name!r} holds a character that cannot be shown.")
        if fold(name) in seen:
            raise InputError(f"Two {what} are called '{name}'. Each needs a name of its own.")
        seen.add(fold(name))


def _bare(certificate: str | None) -> str | None:
    return certificate and "".join(certificate.split())
