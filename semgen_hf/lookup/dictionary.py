"""A dictionary's senses by word: WordNet's, or those of the user's table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from semgen_hf.data.corpora.sense_uses import gloss_of
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.tables.reading import read_entries
from semgen_hf.modeling.inflections import Inflections, fold, loosened
from semgen_hf.modeling.markup import word_within
from semgen_hf.modeling.queries import Query

from .lemmas import guessed_lemmas, listed_lemmas


@dataclass(frozen=True)
class Sense:
    word: str
    definition: str
    source: str
    synonyms: tuple[str, ...] = ()
    lexicographer_file: str | None = None
    benchmark_definition: str | None = None  # By which training holds a sense of WordNet out, and counts it

    @property
    def gloss(self) -> str:
        """What a context is matched with. It never has the sense's examples."""
        return gloss_of(self.synonyms or [self.word], self.definition)

    @property
    def pos(self) -> str | None:
        return self.lexicographer_file and self.lexicographer_file.partition(".")[0]

    def is_spelled(self, word: str) -> bool:
        return word in (self.synonyms or [self.word])


class Dictionary:
    def __init__(self, senses: Iterable[Sense], inflections: Inflections | None = None) -> None:
        self._inflections = inflections or Inflections()
        self._senses: dict[str, list[Sense]] = defaultdict(list)
        for sense in dict.fromkeys(senses):
            self._senses[_key(sense.word)].append(sense)

    def own_senses(self, lemma: str) -> list[Sense]:
        return self._senses.get(_key(lemma), [])

    def senses(self, word: str) -> list[Sense]:
        """The word's own senses, and those of the words that it is a form of: "saw" may be a tool, or "see"."""
        return self._of_form(_key(word)) or self._of_guesses(_key(word))

    def senses_for(self, query: Query) -> list[Sense]:
        """The same, of which those in the target's case win, where its case says anything: US, Polish, may."""
        senses, target = self.senses(query.word), query.context[slice(*query.span)]
        opens_sentence = query.has_context and re.search(r"(^|[.!?:])\W*$", query.context[: query.span[0]][-20:])
        is_uniform = query.has_context and (query.context.islower() or query.context.isupper())
        if is_uniform or (opens_sentence and target.istitle()) or not any(s.is_spelled(target) for s in senses):
            return senses
        return [s for s in senses if s.is_spelled(target) or (target.islower() and fold(s.word) != target)]

    def _of_form(self, key: str) -> list[Sense]:
        lemmas: dict[str, set[str]] = {key: set()} | listed_lemmas(key, self._inflections)
        return [
            sense
            for lemma, parts in lemmas.items()
            for sense in self._senses.get(lemma, [])
            if not (parts and sense.pos) or sense.pos in parts
        ]

    def _of_guesses(self, key: str) -> list[Sense]:
        """Under another spelling or, failing that, as a regular form of a word that no table lists."""
        for spellings in (
            [key, *listed_lemmas(loosened(key), self._inflections)],
            guessed_lemmas(key, self._inflections),
        ):
            keys = dict.fromkeys(own for word in spellings for own in self._by_spelling.get(_spelling(word), []))
            if keys:
                return [sense for own in keys for sense in self._senses[own]]
        return []

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in self._senses:
            keys[_spelling(key)].append(key)
        return keys


def wordnet_senses(wordnet: WordNet) -> list[Sense]:
    """In the order of the data files. WordNet's own order tells of all SemCor, held-out documents included."""
    return [
        Sense(word, own.whole_definition, "WordNet 3.0", own.lemmas, own.lexicographer_file, own.definition)
        for own in wordnet.synsets
        for word in dict.fromkeys(map(str.lower, own.lemmas))
        if own.definition
    ]


def read_senses(path: str | os.PathLike) -> list[Sense]:
    """A table with a row for each sense, in columns named word and definition."""
    entries = [entry for entry in read_entries(path) if entry.definition]
    if not entries:
        raise ValueError(f"{path} has no definitions. Add a column named definition.")
    return [Sense(entry.word, entry.definition or "", Path(path).name) for entry in entries]


def _key(word: str) -> str:
    return " ".join(fold(word).replace("_", " ").replace("-", " ").split())


def _spelling(key: str) -> str:
    """A query loses the punctuation at its edges, so a headword such as "Dr." must too."""
    return loosened(key if key.isalpha() else key[word_within(key)]).replace(".", "")
