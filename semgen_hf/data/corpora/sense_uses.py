"""Uses of words with their senses, from open dictionaries and SemCor, to train the sense encoder."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from semgen_hf.modeling.inflections import Span
from semgen_hf.modeling.targets import find_target

from .open_data import OpenData, split_of
from .semcor import read_semcor
from .wiktionary import read_wiktionary
from .wordnet import Synset

MAX_USES_IN_GROUP = 24


@dataclass(frozen=True)
class TaggedUse:
    context: str
    span: Span
    gloss: str


@dataclass(frozen=True)
class UseGroup:
    """Some uses of a word, and all its glosses in one dictionary. Together, they cost one pass over the glosses."""

    word: str
    uses: list[TaggedUse]
    glosses: list[str]


def gloss_of(words: Sequence[str], definition: str) -> str:
    return f"{', '.join(words)}: {definition}"


class SenseUses:
    """Training never meets a held-out definition, even as a wrong answer, nor a held-out sentence."""

    def __init__(self, data: OpenData) -> None:
        self.data = data
        self.sentences = list(read_semcor(data.semcor)) if data.semcor else []
        self.held_out = data.held_out(self.sentences)

    def training(self, max_uses_per_sense: int) -> list[UseGroup]:
        synsets = [own for own in self.data.wordnet.synsets if not self.held_out.has_definition(own.definition)]
        dictionaries = [([*self._examples(synsets), *self._running_text("train")], _glosses_by_word(synsets))]
        if self.data.wiktionary:
            dictionaries.append(self._wiktionary())
        groups: list[UseGroup] = []
        for uses, glosses in dictionaries:
            kept = [(word, use) for word, use in uses if not self.held_out.is_in(use.context)]
            groups += _groups(kept, glosses, max_uses_per_sense)
        return groups

    def validation(self) -> list[UseGroup]:
        """The words with several senses in SemCor's validation documents, or else in WordNet's validation examples."""
        synsets = self.data.wordnet.synsets
        held = [own for own in synsets if split_of(own.definition) == "validation"]
        uses = list(self._running_text("validation")) or list(self._examples(held))
        return [group for group in _groups(uses, _glosses_by_word(synsets), len(uses)) if len(group.glosses) > 1]

    def _examples(self, synsets: list[Synset]) -> Iterator[tuple[str, TaggedUse]]:
        for synset in synsets:
            for word in dict.fromkeys(map(str.lower, synset.lemmas)):
                yield from self._found(word, synset.examples, _gloss(synset))

    def _running_text(self, split: str) -> Iterator[tuple[str, TaggedUse]]:
        synsets = self.data.wordnet.sense_keys() if self.sentences else {}
        for sentence in self.sentences:
            for key, span in sentence.senses if split_of(sentence.document) == split else ():
                if key in synsets:
                    yield key.partition("%")[0].replace("_", " "), TaggedUse(sentence.text, span, _gloss(synsets[key]))

    def _wiktionary(self) -> tuple[list[tuple[str, TaggedUse]], dict[str, list[str]]]:
        uses: list[tuple[str, TaggedUse]] = []
        glosses = defaultdict(list)
        for word, definition, examples in read_wiktionary(self.data.wiktionary or ""):
            if not self.held_out.has_definition(definition):
                glosses[word].append(gloss := gloss_of([word], definition))
                uses += self._found(word, examples, gloss)
        return uses, glosses

    def _found(self, word: str, sentences: Sequence[str], gloss: str) -> Iterator[tuple[str, TaggedUse]]:
        for sentence in sentences:
            if span := find_target(word, sentence, self.data.inflections):
                yield word, TaggedUse(sentence, span, gloss)


def _gloss(synset: Synset) -> str:
    return gloss_of(synset.lemmas, synset.whole_definition)


def _glosses_by_word(synsets: list[Synset]) -> dict[str, list[str]]:
    glosses = defaultdict(list)
    for synset in synsets:
        for word in dict.fromkeys(map(str.lower, synset.lemmas)):
            glosses[word].append(_gloss(synset))
    return glosses


def _groups(uses: list[tuple[str, TaggedUse]], glosses: dict[str, list[str]], limit: int) -> Iterator[UseGroup]:
    """At most `limit` random uses of each word's sense, so that "be" and "say" do not take the time."""
    kept: dict[str, list[TaggedUse]] = defaultdict(list)
    counts: dict[tuple[str, str], int] = defaultdict(int)
    for word, use in random.Random(0).sample(uses, len(uses)):
        if use.gloss in glosses.get(word, ()) and counts[word, use.gloss] < limit:
            counts[word, use.gloss] += 1
            kept[word].append(use)
    for word, own in kept.items():
        for start in range(0, len(own), MAX_USES_IN_GROUP):
            yield UseGroup(word, own[start : start + MAX_USES_IN_GROUP], glosses[word])
