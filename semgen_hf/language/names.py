"""Other languages than that of the text: their names, and which one some words are in."""

from collections.abc import Iterable


def language_name(code: str) -> str:
    """Return the English name for a code such as "de" or "pt-BR"."""
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(code.replace("-", "_")).get_display_name("en") or code
    except (ValueError, UnknownLocaleError):
        raise ValueError(f"There is no language {code!r}. Give a code such as de, fr, ja or pt-BR.") from None


def is_written_in(code: str, texts: Iterable[str]) -> bool:
    """Return whether these texts, taken together, are in the language of this code."""
    import py3langid
    from babel import Locale

    found, _ = py3langid.classify(" ".join(texts))
    return found == Locale.parse(code.replace("-", "_")).language.replace("nb", "no")
