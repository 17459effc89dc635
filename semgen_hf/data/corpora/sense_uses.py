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
    """A word in a sentence, with its right sense and the senses to choose from."""

    word: str
    context: str
    span: Span
    right: str  # The sense text of the right sense
    choices: dict[str, int]  # The word's sense texts, each with how often it is right in the other running text


# A group holds uses that are cheap to encode together: those in one sentence, or those of one word.
UseGroup = list[TaggedUse]


def sense_text(words: Sequence[str], definition: str, kind: str | None = None) -> str:
    """Return the string that the sense encoder reads for a sense, such as "owl (noun animal): a bird of the night".

    `kind` is WordNet's lexicographer file, such as noun.animal.
    """
    label = kind and _ADJECTIVES_AND_ADVERBS.get(kind[:3], kind.replace(".", " "))
    return f"{', '.join(words)}{f' ({label})' if label else ''}: {definition}"


def by_word(groups: list[UseGroup]) -> list[UseGroup]:
    """Regroup the uses by word, so that a group shares its sense texts. A frequent word keeps only a sample."""
    uses_of_word = defaultdict(list)
    for use in dict.fromkeys(use for group in groups for use in group):
        uses_of_word[use.word].append(use)
    samples = (random.Random(0).sample(uses, min(len(uses), MAX_USES_OF_WORD)) for uses in uses_of_word.values())
    return [
        uses[start : start + MAX_USES_IN_GROUP] for uses in samples for start in range(0, len(uses), MAX_USES_IN_GROUP)
    ]


class SenseUses:
    """The sense encoder's training and validation data: uses of words that have several senses.

    Training meets no held-out sentence or definition, even as a wrong answer.
    """

    def __init__(self, data: OpenData) -> None:
        self.data = data
        self.sentences = list(read_semcor(data.semcor)) if data.semcor else []
        self.held_out = data.held_out(self.sentences)

    def training(self, semcor_repeats: int) -> list[UseGroup]:
        """Return SemCor's training uses `semcor_repeats` times over, and the dictionaries' examples once."""
        synsets = [
            synset for synset in self.data.wordnet.synsets if not self.held_out.has_definition(synset.definition)
        ]
        running_text = self._clear(self._running_text("train", synsets))
        return running_text * semcor_repeats + self._clear([*self._examples(synsets, synsets), *self._wiktionary()])

    def validation(self) -> list[UseGroup]:
        """Return the uses in SemCor's validation documents or, without SemCor, WordNet's validation examples."""
        synsets = self.data.wordnet.synsets
        held = [synset for synset in synsets if split_of(synset.definition) == "validation"]
        return self._running_text("validation", synsets) or list(self._examples(held, synsets))

    def _clear(self, groups: list[UseGroup]) -> list[UseGroup]:
        """Return the groups without the uses whose sentences are held out."""
        held = set(filter(self.held_out.is_in, {use.context for group in groups for use in group}))
        return [kept for group in groups if (kept := [use for use in group if use.context not in held])]

    def _running_text(self, split: str, synsets: list[Synset]) -> list[UseGroup]:
        """Return a group of uses for each SemCor sentence of the split.

        A form's choices are the senses of every lemma that it is seen with in training, as "saw" has those of "see".
        """
        keys = self.data.wordnet.sense_keys() if self.sentences else {}
        texts_of = _sense_texts_by_word(synsets)
        tags = [
            (sentence, span, sentence.text[slice(*span)].lower(), lemma_of_key(key), _sense_text_of(keys[key]))
            for sentence in self.sentences
            for key, span in sentence.senses
            if key in keys
        ]
        seen = [tag[2:] for tag in tags if split_of(tag[0].document) == "train"]
        counts = Counter((lemma, answer) for _, lemma, answer in seen)
        lemmas = defaultdict(set)
        for form, lemma, _ in seen:
            lemmas[form].add(lemma)

        groups = defaultdict(list)
        for sentence, span, form, lemma, answer in tags:
            if split_of(sentence.document) == split:
                others = sorted(lemmas[form] | {form})
                choices = {
                    choice: counts[word, choice] for word in [*others, lemma] for choice in texts_of.get(word, ())
                }
                if answer in choices and len(choices) > 1:
                    choices[answer] -= split == "train"  # A use must not count towards its own prior.
                    groups[sentence.text].append(TaggedUse(lemma, sentence.text, span, answer, choices))
        return list(groups.values())

    def _examples(self, shown: list[Synset], synsets: list[Synset]) -> Iterator[UseGroup]:
        """Yield groups of the examples of the `shown` synsets, with the choices taken from `synsets`."""
        examples: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
        for synset in shown:
            for word in synset.lemmas if synset.examples else ():
                examples[word.lower()][_sense_text_of(synset)] = synset.examples
        texts_of = _sense_texts_by_word(synsets)
        for word, by_sense in examples.items():
            yield from self._groups(word, by_sense, texts_of[word])

    def _wiktionary(self) -> Iterator[UseGroup]:
        """Yield groups of Wiktionary's examples.

        Only senses with examples are choices, since encoding the others would take most of the time.
        """
        examples: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
        for word, definition, sentences in read_wiktionary(self.data.wiktionary) if self.data.wiktionary else ():
            if sentences and not self.held_out.has_definition(definition):
                examples[word][sense_text([word], definition)] = sentences
        for word, by_sense in examples.items():
            yield from self._groups(word, by_sense, list(by_sense))

    def _groups(self, word: str, examples: dict[str, Sequence[str]], sense_texts: list[str]) -> Iterator[UseGroup]:
        """Yield a word's examples, which are keyed by sense text, in groups. A word of one sense gives none."""
        choices = dict.fromkeys(sense_texts, 0)
        uses = [
            TaggedUse(word, sentence, span, answer, choices)
            for answer, sentences in examples.items()
            for sentence in sentences
            if len(choices) > 1 and (span := find_target(word, sentence, self.data.inflections))
        ]
        for start in range(0, len(uses), MAX_EXAMPLES_IN_GROUP):
            yield uses[start : start + MAX_EXAMPLES_IN_GROUP]


def _sense_text_of(synset: Synset) -> str:
    return sense_text(synset.lemmas, synset.whole_definition, synset.lexicographer_file)


def _sense_texts_by_word(synsets: list[Synset]) -> dict[str, list[str]]:
    sense_texts = defaultdict(list)
    for synset in synsets:
        for word in dict.fromkeys(map(str.lower, synset.lemmas)):
            sense_texts[word].append(_sense_text_of(synset))
    return sense_texts
