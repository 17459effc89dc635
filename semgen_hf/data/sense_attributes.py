"""Which uses of words have which attributes: those of the sense that is tagged there, or those in the user's table."""

import os
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from semgen_hf.modeling.queries import Query, Request

from .attributes import MIN_WORDS, area_of, attribute_of, chosen_attributes, wordnet_attributes
from .corpora.open_data import split_of
from .corpora.tagged_words import example_words
from .corpora.wordnet import WordNet
from .tables.reading import read_table

USES_PER_AREA = 600
OTHERS_PER_USE = 2  # For each use of one area, there are this many that have no attribute.


class LabelledUses(NamedTuple):
    """Words in their contexts, each with the attributes that it has there."""

    attributes: list[str]
    uses: list[tuple[Query, set[str]]]
    source: str


def wordnet_uses(wordnet: WordNet, names: Sequence[str] = (), count: int = USES_PER_AREA) -> LabelledUses:
    """Return up to `count` uses for each attribute, and some with none, from the benchmark's training senses.

    WordNet has examples for few animals or places. Where those run out, a word's definition serves as its context.
    """
    attributes, draw = list(wordnet_attributes(wordnet, names).words_of), random.Random(0)
    examples, defined = defaultdict[str, list[Query]](list), defaultdict[str, list[Query]](list)
    for query, lexicographer_file, _ in example_uses(wordnet, "train"):
        examples[area_of(lexicographer_file, attributes)].append(query)
    for synset in wordnet.synsets:
        if split_of(synset.definition) == "train" and (word := synset.lemmas[0]).isalpha():
            text = f"{' '.join(synset.definition.split(';')[0].split()[:8])}: the {word}"
            query = Query(word, text, (len(text) - len(word), len(text)))
            defined[area_of(synset.lexicographer_file, attributes)].append(query)
    uses = []
    for area in sorted({*examples, *defined}):
        queries = [query for group in (examples[area], defined[area]) for query in draw.sample(group, len(group))]
        wanted = count if area in attributes else count * OTHERS_PER_USE
        uses += [(query, {area} & set(attributes)) for query in queries[:wanted]]
    return _checked(LabelledUses(attributes, uses, "wordnet"))


def example_uses(wordnet: WordNet, split: str) -> Iterator[tuple[Query, str, str]]:
    """Yield the word in each of the split's examples, with its sense's lexicographer file and definition."""
    synsets = wordnet.sense_keys()
    for word in example_words(wordnet, split):
        synset = synsets[word.keys[0]]
        yield Query(word.lemma, word.context, word.span), synset.lexicographer_file, synset.definition


def read_uses(path: str | os.PathLike, names: Sequence[str], locate: Callable[[Request], Query]) -> LabelledUses:
    """Read a table of `word`, `context` and `attribute`. A use has a row for each attribute, or one with a blank."""
    uses: dict[tuple, tuple[Query, set[str]]] = {}
    found: dict[str, None] = {}
    for row in read_table(path):
        attribute = attribute_of(row)
        try:
            query = locate(row.request())
        except ValueError as error:
            raise ValueError(f"{row.place}: {error}") from None
        _, attributes = uses.setdefault((query.context, query.span), (query, set()))
        if attribute:
            attributes.add(attribute)
            found[attribute] = None
    chosen = chosen_attributes(list(found), names, path)
    return _checked(LabelledUses(chosen, list(uses.values()), f"Labels from {PurePath(path).name}"))


def _checked(labelled: LabelledUses) -> LabelledUses:
    for name in labelled.attributes:
        having = sum(name in attributes for _, attributes in labelled.uses)
        if min(having, lacking := len(labelled.uses) - having) < MIN_WORDS:
            raise ValueError(
                f"There are {having} uses with the attribute {name!r} and {lacking} without, and each side needs "
                f"{MIN_WORDS}. Leave the attribute out, or give more uses."
            )
    return labelled
