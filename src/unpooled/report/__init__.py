"""Reports and their figures."""

from html import escape

from unpooled.record import Record
from unpooled.report.figure import Figure


def render(record: Record, site: str | None = None) -> str:
    """The shared report.html, or with `site` that site's own."""
    return f"<!doctype html><title>{record.analysis}</title><p>{escape(record.common.finding)}"


def figures(record: Record, site: str | None = None) -> dict[str, Figure]:
    """The figures of the shared report, or with `site` those about that site's samples."""
    return {}
