"""The open benchmark, and training rows from open dictionaries that keep clear of it."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from semgen_hf.data.entry import Entry, split_hash, text_key

from .held_out import HeldOut
from .semcor import TaggedSentence, read_semcor
from .wiktionary import read_wiktionary
from .wordnet import WordNet

SPLITS = ("train", "validation", "test")
MAX_USAGE_WORDS = 16
SENTENCE_WORDS = range(6, 25)
_SUBJECTS = ("he", "she", "we", "they", "you", "it")
MAX_DEFINITION_WORDS = 20  # Longer ones in Wiktionary are mostly encyclopedic.

# The sentences that show each (word, definition).
Senses = dict[tuple[str, str], list[str]]


def split_of(text: str) -> str:
    """Return the split of a definition, or of a SemCor document given its name."""
    return {0: "test", 1: "validation"}.get(split_hash(text) % 20, "train")


def is_short(text: str) -> bool:
    return len(text.split()) <= MAX_USAGE_WORDS


def is_sentence(text: str) -> bool:
    """Return whether an example is a whole sentence of a moderate length.

    Dictionaries open a whole sentence with a capital or, in WordNet, with a subject, and a phrase with neither.
    """
    words = text.split()
    return len(words) in SENTENCE_WORDS and (text[0].isupper() or words[0] in _SUBJECTS)


def as_sentence(text: str) -> str:
    """Return the text with the capital and the full stop that WordNet leaves out."""
    return text[0].upper() + text[1:] + ("." if text[-1].isalnum() else "")


class OpenData:
    """A source of (word, context, definition, usage) rows from WordNet and, optionally, SemCor and Wiktionary.

    `is_usage` says which of a sense's examples may be a row's usage.
    """

    def __init__(
        self,
        wordnet: WordNet,
        semcor: str | os.PathLike | None = None,
        wiktionary: str | os.PathLike | None = None,
        is_usage: Callable[[str], bool] = is_short,
    ) -> None:
        self.wordnet, self.semcor, self.wiktionary, self.is_usage = wordnet, semcor, wiktionary, is_usage
        # The forms come from WordNet alone, so that the benchmark's rows do not depend on anything else.
        self.inflections = wordnet.inflections()

    def benchmark(self, split: str) -> list[Entry]:
        """Return a row for each WordNet example of a word in the split.

        A row has a usage if its sense has another example.
        """
        if split not in SPLITS:
            raise ValueError(f"Unknown split {split!r}. Choose from {', '.join(SPLITS)}.")
        return [
            entry
            for (word, definition), sentences in self._wordnet_senses.items()
            if split_of(definition) == split
            for entry in self._rows(word, definition, sentences)
        ]

    def training(self, max_rows_per_sense: int = 4, has_vector: Callable[[str], bool] = bool) -> list[Entry]:
        """Return the training rows, which hold nothing that is held out.

        Each sense gets a row for each of a few of its sentences. If that leaves room and `has_vector(word)`, it also
        gets a row without a context.
        """
        senses: Senses = {sense: list(sentences) for sense, sentences in self._wordnet_senses.items()}
        tagged = list(read_semcor(self.semcor)) if self.semcor else []
        held_out = self.held_out(tagged)
        if tagged:
            self._add_semcor(senses, tagged)
        if self.wiktionary:
            for word, definition, examples in read_wiktionary(self.wiktionary):
                if len(definition.split()) <= MAX_DEFINITION_WORDS and (word, definition) not in self._wordnet_senses:
                    senses.setdefault((word, definition), []).extend(self._showing(word, examples))

        files = {synset.definition: synset.lexicographer_file for synset in self.wordnet.synsets}
        entries = []
        for (word, definition), sentences in senses.items():
            if not held_out.has_definition(definition):
                kept = [sentence for sentence in sentences if not held_out.is_in(sentence)]
                rows = list(self._rows(word, definition, kept, max_rows_per_sense))
                if len(rows) < max_rows_per_sense and has_vector(word):
                    rows.append(Entry(word, None, definition, next(filter(self.is_usage, kept), None)))
                wordnet_examples = self._wordnet_senses.get((word, definition))
                for row in rows:
                    if wordnet_examples is None:
                        source = "wiktionary"
                    else:
                        source = "wordnet" if row.context in (None, *wordnet_examples) else "semcor"
                    entries.append(replace(row, source=source, lexicographer_file=files.get(definition)))
        return entries

    def held_out(self, tagged: list[TaggedSentence]) -> HeldOut:
        """Return WordNet's definitions and examples and SemCor's sentences that lie outside the train split."""
        held_out = HeldOut()
        for synset in self.wordnet.synsets:
            if split_of(synset.definition) != "train":
                held_out.add_definition(synset.definition)
                for example in synset.examples:
                    held_out.add_sentence(example)
        for sentence in tagged:
            if split_of(sentence.document) != "train":
                held_out.add_sentence(sentence.text)
        return held_out

    @cached_property
    def _wordnet_senses(self) -> Senses:
        senses: Senses = defaultdict(list)
        for synset in self.wordnet.synsets:
            # Biographies of named people cannot be learned from a vector, only invented.
            if synset.is_instance and synset.lexicographer_file == "noun.person" and not synset.examples:
                continue
            for word in dict.fromkeys(lemma.lower() for lemma in synset.lemmas if lemma.isalpha()):
                if synset.definition:
                    senses[word, synset.definition] += self._showing(word, synset.examples)
        return dict(senses)

    def _showing(self, word: str, sentences: list[str] | tuple[str, ...]) -> list[str]:
        """Return the sentences that contain a form of the word."""
        return [sentence for sentence in sentences if self.inflections.find(word, sentence)]

    def _add_semcor(self, senses: Senses, tagged: list[TaggedSentence]) -> None:
        """Add the sentences of SemCor's training documents to their senses, shortest first."""
        synsets = self.wordnet.sense_keys()
        for sentence in sorted(tagged, key=lambda sentence: len(sentence.text)):
            if split_of(sentence.document) != "train":
                continue
            for key, span in sentence.senses:
                word = key.partition("%")[0]
                sense = (word, synsets[key].definition if key in synsets else "")
                # The processor finds the word again by itself, so the tagged one must come first.
                if sense in senses and self.inflections.find(word, sentence.text) == span:
                    senses[sense].append(sentence.text)

    def _rows(self, word: str, definition: str, sentences: list[str], limit: int | None = None) -> Iterator[Entry]:
        """Yield a row with each distinct sentence as its context, up to `limit` rows.

        A row's usage is the next sentence that may be a usage, skipping any where one is an excerpt of the other.
        """
        distinct = list({f" {text_key(sentence)} ": sentence for sentence in sentences}.items())
        for i, (key, context) in enumerate(distinct[:limit]):
            later = distinct[i + 1 :] + distinct[:i]
            others = (text for other, text in later if other not in key and key not in other)
            yield Entry(word, context, definition, next(filter(self.is_usage, others), None))
