"""A dictionary's senses by word: WordNet's, or those of the user's table."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.tables.reading import read_entries
from semgen_hf.modeling.inflections import Inflections, fold


@dataclass(frozen=True)
class Sense:
    word: str
    definition: str
    source: str
    synonyms: tuple[str, ...] = ()
    lexicographer_file: str | None = None

    @property
    def gloss(self) -> str:
        """What a context is matched with. It never has the sense's examples."""
        return f"{', '.join(self.synonyms or [self.word])}: {self.definition}"


class Dictionary:
    def __init__(self, senses: Iterable[Sense], inflections: Inflections | None = None) -> None:
        self._senses: dict[str, list[Sense]] = defaultdict(list)
        for sense in dict.fromkeys(senses):
            self._senses[_key(sense.word)].append(sense)
        self._lemmas: dict[str, list[str]] = defaultdict(list)
        for lemma, forms in (inflections.table if inflections else {}).items():
            for form in forms:
                self._lemmas[_key(form)].append(_key(lemma))

    def senses(self, word: str) -> list[Sense]:
        """The word's own senses or, if it has none, those of the words that it is a form of."""
        lemmas = [_key(word)] if _key(word) in self._senses else self._lemmas.get(_key(word), [])
        return [sense for lemma in lemmas for sense in self._senses.get(lemma, [])]


def wordnet_senses(wordnet: WordNet) -> list[Sense]:
    """In the order of the data files. WordNet's own order tells of all SemCor, held-out documents included."""
    return [
        Sense(word, synset.definition, "WordNet 3.0", synset.lemmas, synset.lexicographer_file)
        for synset in wordnet.synsets
        for word in dict.fromkeys(map(str.lower, synset.lemmas))
        if synset.definition
    ]


def read_senses(path: str | os.PathLike) -> list[Sense]:
    """A table with a row for each sense, in columns named word and definition."""
    senses = [Sense(e.word, e.definition, Path(path).name) for e in read_entries(path) if e.definition]
    if not senses:
        raise ValueError(f"{path} has no definitions. Add a column named definition.")
    return senses


def _key(word: str) -> str:
    return " ".join(fold(word).replace("_", " ").replace("-", " ").split())
