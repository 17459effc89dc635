"""What a reader is taken to know. Frequencies are on the Zipf scale: the log10 of uses in a billion words."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from semgen_hf.lookup.dictionary import Dictionary, Sense
from semgen_hf.modeling.inflections import fold, loosened, tokens_of

from .known_words import Known, known_words, words_in

LEVELS = {"beginner": 4.5, "intermediate": 3.7, "advanced": 3.0}
TOO_COMMON = 5.5  # Above this are words such as "have" and "make", whose many fine senses the encoder confuses.
FUNCTION_WORD = 6.0
ONCE_IN_SEMCOR = 3.45  # The frequency that one occurrence in SemCor stands for
VERB_OVER_ITS_FORM = 1.0  # A verb is taken to be at most this much more frequent than its -ed or -ing form.
RARE_SHARE = 0.25  # A rare sense has less than this share of its word's uses.
MAX_NAMED_ENTRIES = 20
REMEMBERED_WORDS = 2**16


class Vocabulary:
    """The words and senses that a reader is taken to know, from a level and a list of known words.

    The methods expect words that have been through `fold`, unless they ask about capitals.
    """

    def __init__(self, dictionary: Dictionary, level: str | float, known: Known) -> None:
        self.dictionary, self.language, self.level = dictionary, dictionary.language, zipf_of(level)
        self._lemmas = lru_cache(REMEMBERED_WORDS)(self._find_lemmas)
        self.zipf = lru_cache(REMEMBERED_WORDS)(self._find_zipf)
        self.may_be_hard = lru_cache(REMEMBERED_WORDS)(self._may_be_hard)
        self._known = self._forms_of(known_words(known))

    def is_hard(self, word: str) -> bool:
        return self.zipf(word) < self.level

    def is_hard_phrase(self, phrase: str, definition: str, senses: Sequence[Sense]) -> bool:
        """Return whether a phrase with this definition needs a gloss.

        No list has the frequencies of phrases, so SemCor's counts stand in. A phrase that SemCor lacks counts as about
        a third of an occurrence.
        """
        words = tokens_of(phrase)
        if self.is_known(fold(phrase)):
            return False
        if any(self.is_hard(word) for word in words if len(word) > 2):
            return True
        content_lemmas = {lemma for word in words if self.zipf(word) < FUNCTION_WORD for lemma in self._lemmas(word)}
        is_literal = not content_lemmas.isdisjoint(tokens_of(definition))  # A sales tax is a tax.
        return not is_literal and ONCE_IN_SEMCOR + math.log10(sum(sense.count for sense in senses) + 0.3) < self.level

    def is_known(self, word: str) -> bool:
        """Return whether the word, or one of its lemmas, is in the reader's list of known words."""
        return any(_spelling(lemma) in self._known for lemma in self._lemmas(word))

    def is_common_word(self, word: str) -> bool:
        """Return whether the word is ever written without a capital, so that it need not be a name."""
        senses = self.dictionary.senses(word)
        return (
            any(map(_may_be_lower_case, senses))
            if senses
            else all(map(self.language.inflections.knows, word.split("-")))
        )

    def has_acronym(self, word: str) -> bool:
        """Return whether a user's dictionary lists the word in exactly these capitals.

        WordNet does not count, because many of its acronyms are only names.
        """
        return any(sense.word == word and not sense.synonyms for sense in self.dictionary.senses(word))

    def has_phrase(self, phrase: str) -> bool:
        """Return whether the dictionary lists these words as a phrase, and they are not all function words.

        "A part" must not match "apart", and "of the" needs no gloss.
        """
        is_listed = any(re.search("[ -]", sense.word) for sense in self.dictionary.senses(phrase))
        return is_listed and min(map(self.zipf, tokens_of(phrase))) < FUNCTION_WORD

    def rare_senses(self, senses: Sequence[Sense]) -> list[bool]:
        """Return for each sense whether it is too rare for the reader to know.

        A sense gets a share of its word's frequency, by SemCor's counts or else by its place in the dictionary.
        """
        weights: dict[str, list[float]] = defaultdict(list)
        weighted = []
        for sense in senses:
            word_weights = weights[fold(sense.word)]
            word_weights.append(sense.count + (sense.rank if sense.synonyms else 1 + len(word_weights)) ** -2)
            weighted.append((fold(sense.word), word_weights[-1]))
        shares = [(word, weight / sum(weights[word]), weight == max(weights[word])) for word, weight in weighted]
        return [
            share < RARE_SHARE and not is_first and self.zipf(word) + math.log10(share) < self.level
            for word, share, is_first in shares
        ]

    def _forms_of(self, entries: Sequence[str]) -> set[str]:
        """Return the spellings that a reader's entries stand for, and warn of the entries that stand for no word."""
        spellings, unused = set[str](), []
        for entry in entries:
            words = list(map(fold, words_in(entry)))
            for word in words:
                # "Herons" stands for "heron", but "ground" is a word of its own, and does not stand for "grind".
                is_form = self.language.looks_inflected(word)
                spellings.update(map(_spelling, self._lemmas(word) if is_form else [word]))
            if entry.strip() and not any(map(self._is_word, words)):
                unused.append(entry)
        if unused:
            named = ", ".join(repr(entry[:40]) for entry in unused[:MAX_NAMED_ENTRIES])
            warnings.warn(
                f"Some known words match no word or listed phrase: {len(unused)} in all, such as {named}. "
                "Check their spelling, and put a tab or a dash before any translation.",
                stacklevel=2,
            )
        return spellings

    def _is_word(self, text: str) -> bool:
        return (" " not in text and self.zipf(text) > 0) or bool(self.dictionary.senses(text))

    def _may_be_hard(self, word: str) -> bool:
        """Return whether a word is worth looking up, because it is rare or has a rare sense."""
        if self.is_known(word):
            return False
        if self.is_hard(word):
            return not re.search(r"['\d]", word) or bool(
                self.dictionary.senses(word)
            )  # "shan't" and "x2" get no gloss.
        return self.zipf(word) < TOO_COMMON and any(self.rare_senses(self.dictionary.senses(word)))

    def _find_lemmas(self, word: str) -> list[str]:
        """Return the word and its lemmas. They are guessed if no table knows the word."""
        listed = list(self.language.lemmas(word))
        return [
            word,
            *(listed if listed or self.language.inflections.knows(word) else self.language.guessed_lemmas(word)),
        ]

    def _find_zipf(self, word: str) -> float:
        """Return the highest frequency among a word, its lemmas and its spellings without hyphens.

        Whoever knows a word also knows its forms and its other spellings.
        """
        if "-" in word and (
            spellings := [sense.word for sense in self.dictionary.senses(word) if sense.word.isalpha()]
        ):
            return max(self.zipf(fold(spelling)) for spelling in spellings)
        lemmas = self.language.lemmas(word)
        return max([self.language.zipf(word), *(self._zipf_as_lemma(word, lemma) for lemma in lemmas)])

    def _zipf_as_lemma(self, form: str, lemma: str) -> float:
        """Return the frequency that a form inherits from its lemma, which is capped for a verb's form.

        "Divine" is a common adjective and a rare verb, so knowing it does not help with "divined".
        """
        zipf = self.language.zipf(lemma)
        if not self.language.is_verb_form(form) or all(sense.may_be("VERB") for sense in self.dictionary.senses(lemma)):
            return zipf
        verb_forms = [form, *filter(self.language.is_verb_form, self.language.inflections.forms(lemma))]
        return min(zipf, max(self.language.zipf(other) for other in verb_forms) + VERB_OVER_ITS_FORM)


def _spelling(word: str) -> str:
    """Return a key that ignores a word's case, accents, hyphens and spaces."""
    return loosened("".join(tokens_of(word)))


def _may_be_lower_case(sense: Sense) -> bool:
    """Return whether the sense's word may be written without a capital.

    A user's table may open every headword with a capital, so only WordNet's capitals mark a name.
    """
    return sense.word.islower() or not sense.synonyms


def zipf_of(level: str | float) -> float:
    """Return the Zipf frequency below which a word is hard, for a level given by name or by number."""
    try:
        zipf = LEVELS.get(str(level).lower()) or float(level)
    except (TypeError, ValueError):
        zipf = math.nan
    if not 1 <= zipf <= 8:
        raise ValueError(f"There is no level {level!r}. Give {', '.join(LEVELS)} or a Zipf frequency from 1 to 8.")
    return zipf
