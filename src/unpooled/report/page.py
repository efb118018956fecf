"""The layout of report.html: one file, with no scripts and nothing to fetch."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from markupsafe import Markup

from unpooled.record import Record
from unpooled.report.charts import HALF
from unpooled.report.content import Account, Block, Heading, Listing, Points, Quote, Section
from unpooled.report.figure import Figure
from unpooled.report.markup import Child, joined, tag
from unpooled.report.wording import counted, in_words

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_COMMAND = re.compile("`([a-z -]+)`")
_LONG_FINDING = 220
_TRUSTED_RELAY = (
    "The members' identity keys were not pinned, so this run trusted the platform's relay. "
    "Messages were encrypted, but a relay that swapped the members' keys could have read them."
)


@cache
def stylesheet() -> str:
    """The reports' CSS."""
    return Path(__file__).with_name("style.css").read_text(encoding="utf-8")


def page(
    record: Record,
    site: str | None,
    account: Account,
    results: Sequence[Section],
    closing: Sequence[Section],
) -> str:
    """The finding, then the results, then how they came about."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),
        tag("title", f"{account.title}: {'shared report' if site is None else site}"),
        tag("style", Markup(stylesheet())),
    )
    sections = [*results, *closing]
    parts = [_section(section, f"part-{place}") for place, section in enumerate(sections, 1)]
    links = [tag("a", each.title, href=f"#part-{place}") for place, each in enumerate(sections, 1)]
    main = tag(
        "main",
        _opening(record, account),
        tag("nav", links, aria_label="Contents"),
        parts[: len(results)],
        tag("div", parts[len(results) :], class_="appendix"),
    )
    body = tag("body", _banner(record, site), main)
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _banner(record: Record, site: str | None) -> Markup:
    if site is None and record.rules is None:
        audience = tag("b", "Overview."), " It names no sample."
    elif site is None:
        audience = tag("b", "Shared report."), " For all members. It shows no single sample."
    else:
        audience = tag("b", f"Stays at {site}."), " It shows your samples: do not pass it on."
    return tag(
        "header",
        tag("span", "unpooled", class_="brand"),
        tag("span", audience, class_="audience" if site is None else "audience private"),
    )


def _opening(record: Record, account: Account) -> Markup:
    finding, sites = record.common.finding, record.sites
    cautions = [*record.common.cautions, *[_TRUSTED_RELAY] * record.trusted_relay]
    numbers = [tag("div", tag("dt", what), tag("dd", value)) for value, what in account.numbers]
    warning = tag("h2", "Before you rely on this"), _block(Points(cautions))
    return joined(
        tag("h1", account.title),
        tag("p", finding, class_="finding long" if len(finding) > _LONG_FINDING else "finding"),
        tag("p", f"{counted(len(sites), 'site')}: {in_words(sites, 5)}", class_="sites"),
        tag("aside", warning, class_="cautions") if cautions else None,
        tag("dl", numbers, class_="numbers") if numbers else None,
    )


def _section(section: Section, anchor: str) -> Markup:
    return tag("section", tag("h2", section.title), _blocks(section.blocks), id=anchor)


def _blocks(blocks: Sequence[Block]) -> Iterator[Child]:
    """Figures that follow each other stand side by side where there is room."""
    for plots, run in groupby(filter(None, blocks), lambda block: isinstance(block, Figure)):
        laid_out = [_block(block) for block in run]
        yield tag("div", laid_out, class_="figures") if plots else laid_out


def _block(block: Block) -> Markup:
    match block:
        case Heading():
            return tag("h3", block.text)
        case Points():
            return tag("ul", [tag("li", _with_code(sentence)) for sentence in block.sentences])
        case Quote():
            return tag("blockquote", block.text)
        case Listing():
            return _listing(block)
        case Figure():
            return _figure(block)
        case _:
            return tag("p", _with_code(block or ""))


def _with_code(text: str) -> list[str]:
    """Messages that are also printed in the terminal put commands in backticks."""
    return [tag("code", part) if at % 2 else part for at, part in enumerate(_COMMAND.split(text))]


def _figure(figure: Figure) -> Markup:
    # A plot shrinks only as far as its text stays legible, and then scrolls.
    smallest = f"--smallest:{0.75 * figure.drawing.width:.0f}px"
    return tag(
        "figure",
        tag("h3", figure.title),
        tag("div", figure.svg, class_="scrolls", style=smallest),
        tag("figcaption", _with_code(figure.caption)) if figure.caption else None,
        class_="wide" if figure.drawing.width > HALF else None,
    )


def _listing(listing: Listing) -> Markup:
    kinds = ["number" if column in listing.numbers else None for column in listing.columns]

    def row(cell: str, entries: Sequence[str]) -> Markup:
        return tag(
            "tr", [tag(cell, _with_code(e), class_=k) for e, k in zip(entries, kinds, strict=True)]
        )

    body = tag("tbody", [row("td", entries) for entries in listing.rows])
    table = tag(
        "div", tag("table", tag("thead", row("th", listing.columns)), body), class_="scrolls"
    )
    return tag("details", tag("summary", listing.folded), table) if listing.folded else table
