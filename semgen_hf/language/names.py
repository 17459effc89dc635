"""Other languages than that of the text: their names, and which one some words are in."""

from collections.abc import Iterable

from semgen_hf.modeling.inflections import tokens_of

ENOUGH_CHARACTERS = 500
_WITHOUT_SPACES = ("ja", "ko", "zh")  # wordfreq needs further packages for these.


def language_name(code: str) -> str:
    """Return the English name for a code such as "de" or "pt-BR"."""
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(code.replace("-", "_")).get_display_name("en") or code
    except (ValueError, UnknownLocaleError):
        raise ValueError(f"There is no language {code!r}. Give a code such as de, fr, ja or pt-BR.") from None


def is_written_in(code: str, texts: Iterable[str]) -> bool:
    """Return whether these texts, taken together, are in the language of this code.

    A classifier guesses on a few words, so there most of them must be commoner in that language than in English.
    """
    import py3langid
    from babel import Locale
    from wordfreq import available_languages, zipf_frequency

    text, language = " ".join(texts), Locale.parse(code.replace("-", "_")).language
    if len(text) < ENOUGH_CHARACTERS and language in available_languages() and language not in _WITHOUT_SPACES:
        words = set(tokens_of(text))
        return 2 * sum(zipf_frequency(word, language) > zipf_frequency(word, "en") for word in words) > len(words)
    return py3langid.classify(text)[0] == language.replace("nb", "no")
