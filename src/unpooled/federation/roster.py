"""Who takes part in a run."""

from dataclasses import dataclass

from unpooled.errors import DisclosureError, SharedInputError, listing
from unpooled.federation.rules import MIN_SITES

# A secure sum keeps eight spare bits for carries.
MAX_MEMBERS = 256


@dataclass(frozen=True)
class Member:
    """A member's name and Ed25519 public key. With no key pinned, the relay is trusted."""

    name: str
    public_key: bytes | None
    has_data: bool = True


@dataclass(frozen=True)
class Roster:
    """The members in their agreed order. Those with data are sites; the first site adds sums."""

    members: tuple[Member, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members)

    @property
    def sites(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members if member.has_data)

    @property
    def assistants(self) -> tuple[str, ...]:
        """The members without data."""
        return tuple(member.name for member in self.members if not member.has_data)

    def check(self, *, vertical: bool) -> None:
        """Refuse a roster that cannot keep its sites' data apart."""
        if not self.sites:
            raise SharedInputError("Give at least one site with data.")
        if len(self.members) > MAX_MEMBERS:
            raise SharedInputError(f"A study can have at most {MAX_MEMBERS} members.")
        if len(set(self.names)) < len(self.members):
            raise SharedInputError(f"Members need different names, not {listing(self.names)}.")
        if 1 < len(self.sites) < MIN_SITES and not vertical:
            raise DisclosureError(
                f"Two sites ({listing(self.sites)}) cannot keep their data from each other: each "
                "could subtract its own part from a total. Add a third site, or give one site "
                "to run pooled. For programs from different cell types of the same donors, two "
                "sites will do with --layout vertical."
            )
        if len(self.sites) > 1 and len(self.members) < MIN_SITES:
            raise DisclosureError(
                "Two sites need a third member to run the sealed solver. Add a member without data."
            )
