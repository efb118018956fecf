"""How sites compute together. Analyses see only the names below."""

from unpooled.federation.federation import Federation
from unpooled.federation.openings import Kind, Opening, Openings
from unpooled.federation.rules import Backed, Rules, Support

__all__ = ["Backed", "Federation", "Kind", "Opening", "Openings", "Rules", "Support"]
