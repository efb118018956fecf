"""HTML and SVG elements. Text is escaped unless it is `Markup`, which only this code makes."""

import re
from collections.abc import Iterable

from markupsafe import Markup, escape

Child = str | None | Iterable["Child"]

_VOID = frozenset({"br", "link", "meta"})
# XML forbids control characters even when escaped, and direction overrides reorder other text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\u202a-\u202e\ud800-\udfff\ufffe\uffff]")


def tag(element: str, /, *children: Child, **attributes: str | float | None) -> Markup:
    """An element. `text_anchor` is written text-anchor and `class_` class; None is left out."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    end = "" if element in _VOID else f"</{element}>"
    return Markup(f"<{element}{written}>{_content(children)}{end}")


def joined(*children: Child) -> Markup:
    """Elements and text, one after another."""
    return Markup(_content(children))


def _content(child: Child) -> str:
    if isinstance(child, Markup):
        return child
    if isinstance(child, str):
        return escape(_UNPRINTABLE.sub("\ufffd", child))
    return "" if child is None else "".join(map(_content, child))


def _attribute(value: str | float) -> str:
    return _content(str(value)) if isinstance(value, str) else f"{round(value, 1):g}"
