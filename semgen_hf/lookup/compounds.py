"""Splitting a compound that is written as one word, such as "Kellertürschlüssel", into words that a dictionary has."""

from collections.abc import Callable
from typing import NamedTuple

from semgen_hf.language.language import Language
from semgen_hf.modeling.inflections import Span

MIN_PART, MAX_PARTS, MAX_LETTERS = 3, 4, 60
PART_COST = 8.0  # It is taken off each part's Zipf frequency, so that few frequent parts win.
MIN_ZIPF = {3: 3.5, 4: 2.5, 5: 2.0}  # By a part's length. Many syllables are also some rare word.


class Part(NamedTuple):
    word: str  # As a dictionary finds it
    span: Span  # In the compound, without a linking sound


def split_compound(word: str, language: Language, is_listed: Callable[[str, bool], bool]) -> list[Part]:
    """Return the likeliest parts of a folded word, or none. `is_listed` also hears whether a part is the last."""
    links = ["", *language.conventions.compound_links.split()]
    if len(links) == 1 or not word.isalpha() or len(word) > MAX_LETTERS:
        return []
    best: dict[int, tuple[float, list[Part]]] = {0: (0.0, [])}  # By where the next part starts
    for start in range(len(word)):
        score, parts = best.get(start, (0.0, None))
        ends = range(start + MIN_PART, len(word) + bool(start)) if parts is not None and len(parts) < MAX_PARTS else ()
        for end in ends:
            text, is_last = word[start:end], end == len(word)
            # A first part may lose its ending, as "Schule" does in "Schulbus" and "waschen" in "Waschraum".
            spellings = [text] if is_last else [text, f"{text}e", f"{text}en", f"{text}er"]
            listed = (each for each in spellings if is_listed(each, is_last))
            if (part := next(listed, None)) and (zipf := _zipf(part, language)) >= MIN_ZIPF.get(len(text), 0):
                total = score + zipf - PART_COST - (part != text)
                for following in (end + len(link) for link in links if word.startswith(link, end)):
                    if (is_last or following < len(word)) and (following not in best or total > best[following][0]):
                        best[following] = total, [*(parts or []), Part(part, (start, end))]
    return best.get(len(word), (0.0, []))[1]


def _zipf(word: str, language: Language) -> float:
    return max(language.zipf(word), language.zipf(language.inflections.headword(word.capitalize())))
