"""What a reader is taken to know. Frequencies are on the Zipf scale: the log10 of uses in a billion words."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from semgen_hf.dictionaries.labels import is_name
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.language.frequencies import has_frequencies
from semgen_hf.language.language import FUNCTION_WORD
from semgen_hf.language.levels import zipf_of
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.modeling.inflections import fold, loosened, tokens_of

from .known_words import Known, known_words, words_in

TOO_COMMON = 5.5  # Above this are words such as "have" and "make", whose many fine senses the encoder confuses.
ONCE_IN_SEMCOR = 3.45  # The frequency that one occurrence in SemCor stands for
SENSE_UNDER_WORD = 0.3  # A sense of a known word is easier to guess, so it must be this much rarer to be hard.
PHRASE_OVER_WORD = 0.5  # A phrase must be this much more frequent than a word to be as well known.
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
        self._known = self._forms_of(known_words(known, self.language))
        if not has_frequencies(self.language.code):
            message = (
                f"There are no frequencies of {self.language.name} words, so all but the known ones count as hard."
            )
            warnings.warn(message, stacklevel=2)

    def is_hard(self, word: str) -> bool:
        return self.zipf(word) < self.level

    def is_hard_phrase(self, phrase: str, meant: Sense, senses: Sequence[Sense]) -> bool:
        """Return whether a phrase needs a gloss in the sense that is `meant`, which is one of its `senses`.

        No list has the frequencies of phrases, so SemCor's counts stand in. A phrase that SemCor lacks counts as about
        a third of an occurrence.
        """
        words = tokens_of(phrase)
        if self.is_known(fold(phrase)):
            return False
        if any(self.is_hard(word) for word in words if len(word) > 2):
            return True
        if not self.language.is_english and (len(words) < 3 or not meant.may_be("VERB")) and not meant.may_be("NOUN"):
            # Most such phrases are as plain as "par exemple", and they make up much of their rarest word's uses.
            is_idiom = any(label.startswith(("idiom", "figurative")) for label in meant.labels)
            return is_idiom or min(map(self.zipf, words)) < self.level + PHRASE_OVER_WORD
        # A sales tax is a tax, but a rule of thumb is no plain rule.
        is_compound = meant.may_be("NOUN") and all(self.zipf(word) < FUNCTION_WORD for word in words)
        if is_compound and not set(self._lemmas(words[-1])).isdisjoint(tokens_of(meant.definition)):
            return False
        count = max(sense.count or 0 for sense in senses) if meant.count is None else meant.count
        return ONCE_IN_SEMCOR + math.log10(count + 0.3) < self.level + PHRASE_OVER_WORD

    def is_known(self, word: str) -> bool:
        """Return whether the word, or one of its lemmas, is in the reader's list of known words."""
        return any(_spelling(lemma) in self._known for lemma in self._lemmas(word))

    def is_common_word(self, word: str) -> bool:
        """Return whether the word is ever written without a capital, so that it need not be a name."""
        senses = self.dictionary.senses(word)
        if self.language.conventions.capitalises_nouns and not senses:
            is_compound = self.dictionary.parts_of(word) or any(map(self.dictionary.senses, word.split("-")[1:]))
            return bool(is_compound) or self.language.zipf(word) >= FUNCTION_WORD
        return not all(map(is_name, senses)) if senses else all(map(self.language.inflections.knows, word.split("-")))

    def has_acronym(self, word: str) -> bool:
        """Return whether a user's dictionary lists the word in exactly these capitals.

        WordNet and Wiktionary do not count, because many of their acronyms are only names.
        """
        return any(sense.word == word and sense.is_preferred for sense in self.dictionary.senses(word))

    def rare_senses(self, senses: Sequence[Sense]) -> list[bool]:
        """Return for each sense whether it is too rare for the reader to know.

        A sense gets a share of its word's frequency, by SemCor's counts or else by its place in its dictionary.
        """
        weights: dict[tuple[str, str], list[float]] = defaultdict(list)
        weighted = []
        for sense in senses:
            entry = fold(sense.word), sense.source
            rank = 1 + len(weights[entry]) if sense.is_preferred else sense.rank
            weights[entry].append((sense.count or 0) + rank**-2)
            weighted.append((entry, weights[entry][-1]))
        shares = [(entry[0], weight / sum(weights[entry]), weight == max(weights[entry])) for entry, weight in weighted]
        return [
            share < RARE_SHARE and not is_first and self.zipf(word) + math.log10(share) < self.level - SENSE_UNDER_WORD
            for word, share, is_first in shares
        ]

    def _forms_of(self, entries: Sequence[str]) -> set[str]:
        """Return the spellings that a reader's entries stand for, and warn of the entries that stand for no word."""
        spellings, unused = set[str](), []
        for entry in entries:
            words = list(map(fold, words_in(entry, self.language)))
            for word in words:
                # "Herons" stands for "heron", but "ground" is a word of its own, and does not stand for "grind".
                is_form = self.language.looks_inflected(word)
                spellings.update(map(_spelling, self._lemmas(word) if is_form else [word]))
                if " " in word:  # "Pull my leg" stands for "pull someone's leg".
                    spellings.update(_spelling(sense.word) for sense in self.dictionary.senses(word))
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
        if not self.language.is_english:  # There, a lemma is only a guess until a dictionary lists it.
            headwords = {fold(sense.word) for sense in self.dictionary.senses(word)}
            return max(map(self.language.zipf, [word, *(headwords & lemmas.keys())]))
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
