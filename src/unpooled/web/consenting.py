"""What the pages need to show a study's terms."""

from collections.abc import Mapping

from unpooled.settings import ANALYSES
from unpooled.settings.options import options
from unpooled.study.consent import CLOSING, Consent, opening_groups
from unpooled.web.analyses import find_analysis
from unpooled.web.forms import setting_label


def consent_content(consent: Consent) -> dict[str, object]:
    """The values that the template terms.html reads."""
    return {
        "consent": consent,
        "closing": CLOSING,
        "opening_groups": opening_groups,
        "find_analysis": find_analysis,
        "settings_in_words": settings_in_words,
    }


def settings_in_words(analysis: str, settings: Mapping[str, object]) -> str:
    """Such as "Keep: condition; Log2: no". Settings that are blank are left out."""
    return "; ".join(
        f"{setting_label(option)}: {_in_words(settings[option.name])}"
        for option in options(ANALYSES[analysis])
        if settings.get(option.name, []) != []
    )


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, list) else str(value)
