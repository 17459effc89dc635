"""What a reader is taken to know. Frequencies are on the Zipf scale: the log10 of uses in a billion words."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from wordfreq import zipf_frequency

from semgen_hf.data.tables.reading import entry_of, read_table
from semgen_hf.lookup.dictionary import Dictionary, Sense
from semgen_hf.lookup.lemmas import guessed_lemmas, listed_lemmas
from semgen_hf.modeling.inflections import Inflections, fold, tokens_of

LEVELS = {"beginner": 4.5, "intermediate": 3.7, "advanced": 3.0}
TOO_COMMON = 5.5  # Words such as "have" and "make", whose many fine senses the encoder does not tell apart
FUNCTION_WORD = 6.0
ONCE_IN_SEMCOR = 3.45
RARE_SHARE = 0.25  # Of a word's uses
REMEMBERED_WORDS = 2**16

Known = str | os.PathLike | Iterable[str]


class Vocabulary:
    """Words are given folded."""

    def __init__(self, dictionary: Dictionary, inflections: Inflections, level: str | float, known: Known) -> None:
        self.dictionary, self.inflections, self.level = dictionary, inflections, zipf_of(level)
        self._known = {" ".join(tokens_of(word)) for word in known_words(known)}
        self._lemmas = lru_cache(REMEMBERED_WORDS)(self._find_lemmas)
        self.zipf = lru_cache(REMEMBERED_WORDS)(self._find_zipf)
        self.may_be_hard = lru_cache(REMEMBERED_WORDS)(self._may_be_hard)

    def is_hard(self, word: str) -> bool:
        return self.zipf(word) < self.level

    def is_hard_phrase(self, phrase: str, definition: str, senses: Sequence[Sense]) -> bool:
        """No list has the frequencies of phrases, so SemCor's counts stand in. One that it lacks counts a third."""
        words = tokens_of(phrase)
        if self.is_known(" ".join(words)):
            return False
        if any(map(self.is_hard, words)):
            return True
        telling = {lemma for word in words if self.zipf(word) < FUNCTION_WORD for lemma in self._lemmas(word)}
        is_literal = not telling.isdisjoint(tokens_of(definition))  # A sales tax is a tax.
        return not is_literal and ONCE_IN_SEMCOR + math.log10(sum(own.count for own in senses) + 0.3) < self.level

    def is_known(self, word: str) -> bool:
        return any(" ".join(tokens_of(own)) in self._known for own in self._lemmas(word))

    def is_common_word(self, word: str) -> bool:
        """Whether it is ever written without a capital."""
        senses = self.dictionary.senses(word)
        return any(sense.word.islower() for sense in senses) if senses else self.inflections.knows(word)

    def has_phrase(self, words: Sequence[str]) -> bool:
        first, *middle, last = words
        forms = [(own, *middle, last) for own in self._lemmas(first)] + [
            (first, *middle, w) for w in self._lemmas(last)
        ]
        return any(" ".join(form) in self.dictionary for form in forms) and min(map(self.zipf, words)) < FUNCTION_WORD

    def rare_senses(self, senses: Sequence[Sense]) -> list[bool]:
        """A sense has its share of its word's frequency: by SemCor's counts, or else by its place in the dictionary."""
        weights: dict[str, list[float]] = defaultdict(list)
        own = []
        for sense in senses:
            earlier = weights[fold(sense.word)]
            earlier.append(sense.count + (sense.rank if sense.synonyms else 1 + len(earlier)) ** -2)
            own.append((fold(sense.word), earlier[-1]))
        shares = [(word, weight / sum(weights[word]), weight == max(weights[word])) for word, weight in own]
        return [
            share < RARE_SHARE and not is_first and self.zipf(word) + math.log10(share) < self.level
            for word, share, is_first in shares
        ]

    def _may_be_hard(self, word: str) -> bool:
        if self.is_known(word):
            return False
        if self.is_hard(word):
            return "'" not in word or bool(self.dictionary.senses(word))  # "shan't" needs no definition.
        return self.zipf(word) < TOO_COMMON and any(self.rare_senses(self.dictionary.senses(word)))

    def _find_lemmas(self, word: str) -> list[str]:
        listed = list(listed_lemmas(word, self.inflections))
        return [word, *(listed if listed or self.inflections.knows(word) else guessed_lemmas(word, self.inflections))]

    def _find_zipf(self, word: str) -> float:
        """Whoever knows a word knows its forms."""
        return max(zipf_frequency(own, "en") for own in (word, *listed_lemmas(word, self.inflections)))


def zipf_of(level: str | float) -> float:
    try:
        zipf = LEVELS.get(str(level).lower()) or float(level)
    except (TypeError, ValueError):
        zipf = math.nan
    if not 1 <= zipf <= 8:
        raise ValueError(f"There is no level {level!r}. Give {', '.join(LEVELS)} or a Zipf frequency from 1 to 8.")
    return zipf


def known_words(known: Known) -> list[str]:
    """A path is a table, a list with a word on each line, or Anki's export."""
    return [entry_of(row).word for row in read_table(known)] if isinstance(known, str | os.PathLike) else list(known)
