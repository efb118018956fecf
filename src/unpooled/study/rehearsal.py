"""The `nats` engine: a loopback server and a process for each site."""

from collections.abc import Sequence

from unpooled.data.sites import Site
from unpooled.errors import UnpooledError
from unpooled.record import Record
from unpooled.settings.options import Settings


def rehearse(sites: Sequence[Site], settings: Settings) -> Record:
    """Run one federated step as a real study would."""
    raise UnpooledError("The nats engine is not built yet.")
