"""How wide text will be, and how to make it fit. The widths are near those of Helvetica."""

FONT_SIZE = 12
LINE_HEIGHT = 13
ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"

_EMS = {
    **dict.fromkeys("ijl.,:;'|! ", 0.28),
    **dict.fromkeys("frtI()[]/-", 0.35),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZ&w", 0.72),
    **dict.fromkeys("mMW%@", 0.9),
}


def text_width(text: str) -> float:
    """Erring on the wide side, since readers' fonts differ."""
    ems = sum(_EMS.get(letter, 0.57 if letter < "\u2000" else 1.0) for letter in text)
    return 1.05 * FONT_SIZE * ems


def shortened(text: str, room: float) -> str:
    """Cut out the middle of a long name: names that start alike tend to differ at the end."""
    if text_width(text) <= room:
        return text
    for kept in range(min(len(text), int(room / 3)), 2, -1):
        end = max(1, 2 * kept // 5)
        short = f"{text[: kept - end]}{ELLIPSIS}{text[-end:]}"
        if text_width(short) <= room:
            return short
    return ELLIPSIS


def wrapped(text: str, room: float) -> list[str]:
    """One line, or two that break after a space, an underscore or a hyphen."""
    if text_width(text) > room:
        for cut in range(min(len(text) - 1, int(room / 3)), 0, -1):
            if text[cut - 1] in " _-" and room / 4 < text_width(text[:cut]) <= room:
                return [text[:cut].rstrip(), shortened(text[cut:], room)]
    return [shortened(text, room)]


def fits(text: str, room: float) -> bool:
    """Whether two lines hold all of a text."""
    return text.endswith(wrapped(text, room)[-1])
