"""Which language a text is in."""

from collections.abc import Iterable

import regex

from semgen_hf.modeling.inflections import ENGLISH, UNSPACED, tokens_of

from .codes import language_code, language_name
from .frequencies import has_frequencies, zipf

ENOUGH_CHARACTERS, SAMPLED_CHARACTERS = 500, 4000
MIN_WORDS = 4
# Hardly another language has these words. A text in which they have this share is English, or English in part.
_ONLY_ENGLISH = frozenset(["the", "and", "with", "from", "that", "which", "this", "you", "she", "they", "were", "his"])
MIN_ENGLISH_SHARE, UNSPACED_WEIGHT = 0.05, 3  # A character of a script without spaces says as much as three letters.
# A text is plainly in a language if this share of its words is this much more frequent there than in English.
PLAIN_SHARE, PLAIN_LEAD = 0.6, 0.5


def is_written_in(tag: str, texts: Iterable[str]) -> bool:
    """Return whether these texts, taken together, are in the language of this tag.

    A classifier guesses on a few words, so there most of them must be commoner in that language than in English.
    """
    text, code = " ".join(texts), language_code(tag)
    if len(text) < ENOUGH_CHARACTERS and has_frequencies(code) and code not in ("ja", "ko", "zh"):
        words = set(tokens_of(text))
        return 2 * sum(zipf(word, code) > zipf(word, ENGLISH) for word in words) > len(words)
    return _classified(text) == code.replace("nb", "no")


def foreign_language(text: str) -> str | None:
    """Return the code of the text's language if that plainly is not English, and else None."""
    words, unspaced = [word for word in tokens_of(text) if word.isalpha()], len(regex.findall(UNSPACED, text))
    if len(words) + unspaced < MIN_WORDS:
        return None
    other_script = regex.sub(r"\p{Latin}", "", "".join(words))
    if 2 * len(other_script) + (UNSPACED_WEIGHT - 1) * unspaced > len("".join(words)):
        return _classified(regex.sub(r"\p{Latin}", "", text))
    if is_plainly_english(text) or (code := _classified(text)) == ENGLISH:
        return None
    if not has_frequencies(code):
        return code if len(text) >= ENOUGH_CHARACTERS else None
    leads = [zipf(word, code) - zipf(word, ENGLISH) for word in words if len(word) > 1]
    return code if sum(lead >= PLAIN_LEAD for lead in leads) >= max(MIN_WORDS - 1, PLAIN_SHARE * len(leads)) else None


def is_plainly_english(text: str) -> bool:
    words = tokens_of(text)
    return sum(word in _ONLY_ENGLISH for word in words) > MIN_ENGLISH_SHARE * len(words)


def is_english_passage(text: str) -> bool:
    """Return whether a part of a text in another language is English, as a licence or an untranslated page may be."""
    return is_plainly_english(text) and _classified(text) == ENGLISH and not foreign_language(text)


def check_english(text: str, name: str = "The text") -> None:
    """Refuse a text that is plainly in another language, for which the user has named none."""
    if code := foreign_language(text):
        raise ValueError(
            f"{name} seems to be {language_name(code)}. Give its language, as --language {code} or "
            f'language="{code}", or give en to have it read as English.'
        )


def language_of_text(given: str | None, declared: str | None, texts: list[str], name: str = "The text") -> str:
    """Return the language that the user gave, or else the one that a document declares, or else English.

    Many documents keep the declaration of their template, so it does not count against a text that is plainly English.
    """
    if given:
        return language_code(given)
    step = max(1, sum(map(len, texts)) // SAMPLED_CHARACTERS)
    sample = " ".join(text[:SAMPLED_CHARACTERS] for text in texts[::step])[: 4 * SAMPLED_CHARACTERS]
    code = _code_if_known(declared)
    if code != ENGLISH and not is_english_passage(sample):
        return code
    check_english(sample, name)
    return ENGLISH


def _code_if_known(declared: str | None) -> str:
    try:
        return language_code(declared or None)
    except ValueError:
        return ENGLISH


def _classified(text: str) -> str:
    import py3langid

    return py3langid.classify(text)[0]
