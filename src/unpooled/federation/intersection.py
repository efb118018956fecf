"""Which pseudonyms all sites hold, by the elliptic-curve protocol of OpenMined PSI.

The first site intersects its set with each other site's, under fresh keys, and then names what is
common to all. It learns which of its own pseudonyms each other site holds, and how many that site
has. The others learn the common ones, and how many the first site has. No site sees a pseudonym
that it does not hold.
"""

from collections.abc import Sequence
from secrets import SystemRandom
from typing import Any

from unpooled.errors import ProtocolError
from unpooled.federation.link import Link
from unpooled.federation.openings import Kind, Opening, Openings

INTERSECTION_OPENINGS: Openings = {
    "blinded_pseudonyms": Opening(
        Kind.PROTOCOL,
        "This site's pseudonyms, or digests of the columns to be tested, under a secret key. "
        "Recipients learn only how many there are.",
    ),
    "pseudonym_answer": Opening(
        Kind.PSEUDONYMS,
        "Encrypted values from which the first site learns which of its own pseudonyms, or tested "
        "columns, this site holds too, and how many this site has.",
    ),
    "common_pseudonyms": Opening(
        Kind.PSEUDONYMS, "The pseudonyms, or digests of tested columns, that every site holds."
    ),
}


def intersect(link: Link, names: Sequence[str]) -> list[str]:
    """The names that every site has, in sorted order."""
    import private_set_intersection.python as psi

    first, *others = link.roster.sites
    own = list(names)
    SystemRandom().shuffle(own)
    if link.name == first:
        common = sorted(_ask(psi, link, own, others))
        link.send(others, {"common_pseudonyms": common})
        return common

    server = psi.server.CreateWithNewKey(reveal_intersection=True)
    # RAW is the exact structure. The two numbers only size the filters, which have false positives.
    setup = server.CreateSetupMessage(0.0, 0, own, psi.DataStructure.RAW)
    request = psi.Request.FromString(bytes(link.receive(first, "blinded_pseudonyms")[0]))
    answer = [message.SerializeToString() for message in (setup, server.ProcessRequest(request))]
    link.send([first], {"pseudonym_answer": answer})
    (common,) = link.receive(first, "common_pseudonyms")
    if not set(common) <= set(own):
        raise ProtocolError(f"{first} named a donor that {link.name} does not hold.")
    return list(common)


def _ask(psi: Any, link: Link, own: list[str], others: Sequence[str]) -> set[str]:
    client = psi.client.CreateWithNewKey(reveal_intersection=True)
    link.send(others, {"blinded_pseudonyms": client.CreateRequest(own).SerializeToString()})
    common = set(own)
    for site in others:
        setup, response = map(bytes, link.receive(site, "pseudonym_answer")[0])
        found = client.GetIntersection(
            psi.ServerSetup.FromString(setup), psi.Response.FromString(response)
        )
        common &= {own[place] for place in found}
    return common
