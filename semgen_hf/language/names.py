"""Other languages than that of the text: their names, and which one some words are in."""

import math
from collections.abc import Iterable

DOUBT = 8.0  # A few words leave several languages within this log-likelihood of the best, and a long text only one.


def language_name(code: str) -> str:
    """Return the English name for a code such as "de" or "pt-BR"."""
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(code.replace("-", "_")).get_display_name("en") or code
    except (ValueError, UnknownLocaleError):
        raise ValueError(f"There is no language {code!r}. Give a code such as de, fr, ja or pt-BR.") from None


def may_be_written_in(code: str, texts: Iterable[str]) -> bool:
    """Return whether these texts are likelier in this language than in English, and not clearly in another."""
    import py3langid
    from babel import Locale

    scores = dict(py3langid.rank(" ".join(texts)))
    own = scores.get(Locale.parse(code.replace("-", "_")).language.replace("nb", "no"), -math.inf)
    return own > scores["en"] and own >= max(scores.values()) - DOUBT
