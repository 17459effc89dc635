"""Words with their WordNet senses, to score a look-up: the all-words test, and our own held-out data."""

import os
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from semgen_hf.modeling.inflections import Span

from .open_data import OpenData, split_of
from .semcor import joined, read_semcor
from .wordnet import WordNet, lemma_of_key

_TAGS = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}


@dataclass(frozen=True)
class TaggedWord:
    """A word in its context, with the WordNet sense keys that are right for it."""

    document: str
    context: str
    span: Span
    keys: tuple[str, ...]  # Any of them is right.

    @property
    def lemma(self) -> str:
        return lemma_of_key(self.keys[0])

    @property
    def pos(self) -> str:
        return _TAGS[self.keys[0].partition("%")[2][0]]


def read_all_words(path: str | os.PathLike) -> list[TaggedWord]:
    """Read the tagged words of a NAME.data.xml of Raganato et al. 2017, with NAME.gold.key.txt beside it."""
    gold = Path(path).with_name(Path(path).name.removesuffix(".data.xml") + ".gold.key.txt")
    lines = map(str.split, gold.read_text(encoding="utf-8-sig").splitlines())
    keys = {name: tuple(sense_keys) for name, *sense_keys in filter(None, lines)}
    words = []
    try:
        for text in ElementTree.parse(path).iter("text"):
            for sentence in text:
                context, spans = joined([token.text or "" for token in sentence])
                named = [
                    (token.attrib["id"], span) for token, span in zip(sentence, spans, strict=True) if token.get("id")
                ]
                words += [TaggedWord(text.attrib["id"], context, span, keys[name]) for name, span in named]
    except (ElementTree.ParseError, KeyError) as error:
        raise ValueError(f"{path} is damaged, or does not match {gold.name} ({error}). Get both again.") from None
    return words


def semcor_words(wordnet: WordNet, semcor: str | os.PathLike, split: str) -> list[TaggedWord]:
    known = wordnet.sense_keys()
    return [
        TaggedWord(sentence.document, sentence.text, span, (key,))
        for sentence in read_semcor(semcor)
        if split_of(sentence.document) == split
        for key, span in sentence.senses
        if key in known
    ]


def example_words(wordnet: WordNet, split: str) -> list[TaggedWord]:
    """Return the benchmark's rows as tagged words. No bundled weights have seen the senses of its held-out splits."""
    data = OpenData(wordnet)
    keys = {(lemma_of_key(key), synset.definition): key for key, synset in wordnet.sense_keys().items()}
    return [
        TaggedWord(entry.definition or "", entry.context or "", span, (keys[entry.word, entry.definition or ""],))
        for entry in data.benchmark(split)
        if (span := data.inflections.find(entry.word, entry.context or ""))
    ]
