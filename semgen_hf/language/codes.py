"""Languages' codes and names."""

from functools import cache

from semgen_hf.modeling.inflections import ENGLISH


@cache
def language_code(tag: str | None) -> str:
    """Return the code of a tag's language, as Wiktionary has it: "pt" for "pt-BR", "de" for "ger", "en" for None."""
    if tag is None or tag == ENGLISH:
        return ENGLISH
    from babel import Locale
    from babel.core import get_global

    names, code = Locale(ENGLISH).languages, tag.strip().lower().replace("_", "-").partition("-")[0]
    code = code if code in names else get_global("language_aliases").get(code, "").partition("_")[0]
    if code in names and code not in ("und", "mul", "zxx"):  # These say that the language is unknown.
        return code
    meant = next((known for known, name in names.items() if name.lower() == tag.strip().lower()), None)
    raise ValueError(f"There is no language {tag!r}. Give a code such as {meant or 'de, fr, ja or pt-BR'}.")


def language_name(tag: str) -> str:
    """Return the English name for a tag such as "de" or "pt-BR"."""
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(tag.replace("-", "_")).get_display_name(ENGLISH) or tag
    except (ValueError, UnknownLocaleError):  # A language may have a name and no locale.
        return Locale(ENGLISH).languages[language_code(tag)]
