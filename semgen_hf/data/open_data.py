"""The open benchmark, and training rows from open dictionaries that keep clear of it."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from .entry import Entry, split_hash, text_key, tokens_of
from .semcor import read_semcor
from .wiktionary import read_wiktionary
from .wordnet import WordNet

SPLITS = ("train", "validation", "test")
MAX_USAGE_WORDS = 16

# The sentences that show each (word, definition).
Senses = dict[tuple[str, str], list[str]]


def split_of(text: str) -> str:
    """The split of a definition, or of a SemCor document by its name."""
    return {0: "test", 1: "validation"}.get(split_hash(text) % 20, "train")


class _HeldOut:
    """Test and validation texts. Many WordNet examples are excerpts of SemCor, so excerpts count too."""

    OPENING = 4  # A shorter example is a common phrase, and counts only as a whole sentence.

    def __init__(self) -> None:
        self.definitions: set[str] = set()
        self._by_opening: dict[tuple[str, ...], list[list[str]]] = {}

    def add_sentence(self, sentence: str) -> None:
        tokens = tokens_of(sentence)
        self._by_opening.setdefault(tuple(tokens[: self.OPENING]), []).append(tokens)

    def is_in(self, sentence: str) -> bool:
        tokens = tokens_of(sentence)
        return any(
            tokens[start : start + len(held)] == held
            for start in range(max(1, len(tokens) - self.OPENING + 1))
            for held in self._by_opening.get(tuple(tokens[start : start + self.OPENING]), ())
        )


class OpenData:
    """(word, context, definition, usage) rows from WordNet and, optionally, SemCor and Wiktionary."""

    def __init__(
        self,
        wordnet: WordNet,
        semcor: str | os.PathLike | None = None,
        wiktionary: str | os.PathLike | None = None,
    ) -> None:
        self.wordnet, self.semcor, self.wiktionary = wordnet, semcor, wiktionary
        # From WordNet alone, so that the benchmark's rows do not depend on anything else.
        self.inflections = wordnet.inflections()

    def benchmark(self, split: str) -> list[Entry]:
        """A row for each WordNet example of a word. It has a usage if the sense has another example."""
        if split not in SPLITS:
            raise ValueError(f"Unknown split {split!r}. Choose from {', '.join(SPLITS)}.")
        return [
            entry
            for (word, definition), sentences in self._wordnet_senses.items()
            if split_of(definition) == split
            for entry in _rows(word, definition, sentences)
        ]

    def training(self, max_rows_per_sense: int = 4, has_vector: Callable[[str], bool] = bool) -> list[Entry]:
        """Each sense in a few of its sentences and, if `has_vector(word)`, without a context too."""
        senses: Senses = {sense: list(sentences) for sense, sentences in self._wordnet_senses.items()}
        held_out = _HeldOut()
        for synset in self.wordnet.synsets:
            if split_of(synset.definition) != "train":
                held_out.definitions.add(text_key(synset.definition))
                for example in synset.examples:
                    held_out.add_sentence(example)
        if self.semcor:
            self._add_semcor(senses, self.semcor, held_out)
        if self.wiktionary:
            for word, definition, examples in read_wiktionary(self.wiktionary):
                senses.setdefault((word, definition), []).extend(self._showing(word, examples))

        entries = []
        for (word, definition), sentences in senses.items():
            if text_key(definition) not in held_out.definitions:
                kept = [sentence for sentence in sentences if not held_out.is_in(sentence)]
                rows = list(_rows(word, definition, kept, max_rows_per_sense))
                if len(rows) < max_rows_per_sense and has_vector(word):
                    rows.append(Entry(word, None, definition, next(filter(_is_short, kept), None)))
                entries += rows
        return entries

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
        return [sentence for sentence in sentences if self.inflections.find(word, sentence)]

    def _add_semcor(self, senses: Senses, path: str | os.PathLike, held_out: _HeldOut) -> None:
        """Add the training documents' sentences, shortest first, and hold out the other documents'."""
        synsets = self.wordnet.sense_keys()
        for sentence in sorted(read_semcor(path), key=lambda sentence: len(sentence.text)):
            if split_of(sentence.document) != "train":
                held_out.add_sentence(sentence.text)
                continue
            for key, span in sentence.senses:
                word = key.partition("%")[0]
                sense = (word, synsets[key].definition if key in synsets else "")
                # The processor finds the word again by itself, and must land on the tagged one.
                if sense in senses and self.inflections.find(word, sentence.text) == span:
                    senses[sense].append(sentence.text)


def _is_short(sentence: str) -> bool:
    return len(sentence.split()) <= MAX_USAGE_WORDS


def _rows(word: str, definition: str, sentences: list[str], limit: int | None = None) -> Iterator[Entry]:
    """Each sentence as a context. Its usage is the next short one, unless one is an excerpt of the other."""
    distinct = list({f" {text_key(sentence)} ": sentence for sentence in sentences}.items())
    for i, (key, context) in enumerate(distinct[:limit]):
        others = (text for other, text in distinct[i + 1 :] + distinct[:i] if other not in key and key not in other)
        yield Entry(word, context, definition, next(filter(_is_short, others), None))
