"""Uses of words with their senses, from open dictionaries and SemCor, to train the sense encoder."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from semgen_hf.modeling.inflections import Span
from semgen_hf.modeling.queries import find_target

from .open_data import OpenData, split_of
from .semcor import read_semcor
from .wiktionary import read_wiktionary
from .wordnet import Synset, lemma_of_key

MAX_EXAMPLES_IN_GROUP = 12
MAX_USES_IN_GROUP, MAX_USES_OF_WORD = 64, 192
_ADJECTIVES_AND_ADVERBS = {"adj": "adjective", "adv": "adverb"}


@dataclass(frozen=True, eq=False)
class TaggedUse:
    word: str
    context: str
    span: Span
    gloss: str
    choices: dict[str, int]  # The word's glosses, each with how often it is right in the other running text


# Uses that are cheap to encode together: those in one sentence, or those of one word.
UseGroup = list[TaggedUse]


def sense_text(words: Sequence[str], definition: str, kind: str | None = None) -> str:
    """`kind` is WordNet's lexicographer file, such as noun.animal."""
    label = kind and _ADJECTIVES_AND_ADVERBS.get(kind[:3], kind.replace(".", " "))
    return f"{', '.join(words)}{f' ({label})' if label else ''}: {definition}"


def by_word(groups: list[UseGroup]) -> list[UseGroup]:
    """The same uses in groups that share their glosses. A frequent word gives a sample."""
    words = defaultdict(list)
    for use in dict.fromkeys(use for group in groups for use in group):
        words[use.word].append(use)
    samples = (random.Random(0).sample(own, min(len(own), MAX_USES_OF_WORD)) for own in words.values())
    return [own[at : at + MAX_USES_IN_GROUP] for own in samples for at in range(0, len(own), MAX_USES_IN_GROUP)]


class SenseUses:
    """Uses of words with several senses. Training meets no held-out sentence or definition, even as a wrong answer."""

    def __init__(self, data: OpenData) -> None:
        self.data = data
        self.sentences = list(read_semcor(data.semcor)) if data.semcor else []
        self.held_out = data.held_out(self.sentences)

    def training(self, semcor_repeats: int) -> list[UseGroup]:
        synsets = [own for own in self.data.wordnet.synsets if not self.held_out.has_definition(own.definition)]
        running_text = self._clear(self._running_text("train", synsets))
        return running_text * semcor_repeats + self._clear([*self._examples(synsets, synsets), *self._wiktionary()])

    def validation(self) -> list[UseGroup]:
        """SemCor's validation documents, or else WordNet's validation examples."""
        synsets = self.data.wordnet.synsets
        held = [own for own in synsets if split_of(own.definition) == "validation"]
        return self._running_text("validation", synsets) or list(self._examples(held, synsets))

    def _clear(self, groups: list[UseGroup]) -> list[UseGroup]:
        held = set(filter(self.held_out.is_in, {use.context for group in groups for use in group}))
        return [kept for group in groups if (kept := [use for use in group if use.context not in held])]

    def _running_text(self, split: str, synsets: list[Synset]) -> list[UseGroup]:
        """A form's choices are those of every lemma that it is seen with, as "saw" has those of "see"."""
        keys, glosses = self.data.wordnet.sense_keys() if self.sentences else {}, _glosses_by_word(synsets)
        tags = [
            (sentence, span, sentence.text[slice(*span)].lower(), lemma_of_key(key), _gloss(keys[key]))
            for sentence in self.sentences
            for key, span in sentence.senses
            if key in keys
        ]
        seen = [tag[2:] for tag in tags if split_of(tag[0].document) == "train"]
        counts, lemmas = Counter((lemma, gloss) for _, lemma, gloss in seen), defaultdict(set)
        for form, lemma, _ in seen:
            lemmas[form].add(lemma)

        groups = defaultdict(list)
        for sentence, span, form, lemma, gloss in tags:
            if split_of(sentence.document) == split:
                others = sorted(lemmas[form] | {form})
                choices = {own: counts[word, own] for word in [*others, lemma] for own in glosses.get(word, ())}
                if gloss in choices and len(choices) > 1:
                    choices[gloss] -= split == "train"
                    groups[sentence.text].append(TaggedUse(lemma, sentence.text, span, gloss, choices))
        return list(groups.values())

    def _examples(self, shown: list[Synset], synsets: list[Synset]) -> Iterator[UseGroup]:
        examples: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
        for synset in shown:
            for word in synset.lemmas if synset.examples else ():
                examples[word.lower()][_gloss(synset)] = synset.examples
        glosses = _glosses_by_word(synsets)
        for word, own in examples.items():
            yield from self._groups(word, own, glosses[word])

    def _wiktionary(self) -> Iterator[UseGroup]:
        """Only senses with examples are choices: the others would take most of the time."""
        examples: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
        for word, definition, sentences in read_wiktionary(self.data.wiktionary) if self.data.wiktionary else ():
            if sentences and not self.held_out.has_definition(definition):
                examples[word][sense_text([word], definition)] = sentences
        for word, own in examples.items():
            yield from self._groups(word, own, list(own))

    def _groups(self, word: str, examples: dict[str, Sequence[str]], glosses: list[str]) -> Iterator[UseGroup]:
        choices = dict.fromkeys(glosses, 0)
        uses = [
            TaggedUse(word, sentence, span, gloss, choices)
            for gloss, sentences in examples.items()
            for sentence in sentences
            if len(choices) > 1 and (span := find_target(word, sentence, self.data.inflections))
        ]
        for start in range(0, len(uses), MAX_EXAMPLES_IN_GROUP):
            yield uses[start : start + MAX_EXAMPLES_IN_GROUP]


def _gloss(synset: Synset) -> str:
    return sense_text(synset.lemmas, synset.whole_definition, synset.lexicographer_file)


def _glosses_by_word(synsets: list[Synset]) -> dict[str, list[str]]:
    glosses = defaultdict(list)
    for synset in synsets:
        for word in dict.fromkeys(map(str.lower, synset.lemmas)):
            glosses[word].append(_gloss(synset))
    return glosses
