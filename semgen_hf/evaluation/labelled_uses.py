"""Uses of words and phrases whose right senses are known, from the recipes' files and from SemCor.

The files name a sense, and a sentence that is not ours, by a hash, so they hold no text of a dictionary or corpus.
"""

import csv
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from semgen_hf.data.corpora.open_data import split_hash
from semgen_hf.data.corpora.tagged_words import TaggedWord
from semgen_hf.data.entry import text_key
from semgen_hf.dictionaries.sense import Sense, key_of
from semgen_hf.hub.bundled import folder_of
from semgen_hf.language.phrases import PREPOSITIONS
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.modeling.queries import Query, within_window

WINDOW = 300
VALIDATION_IDIOMS, VALIDATION_WORDS = 5, 12  # One in this many is kept from the judge's training.


class LabelledUse(NamedTuple):
    query: Query
    right: frozenset[str]  # The ids of the right senses, or the hashes of their definitions. It may be empty.
    source: str
    is_phrase: bool = False
    pos: str | None = None

    def are_right(self, senses: Iterable[Sense]) -> list[bool]:
        return [sense.id in self.right or hash_of(sense.definition) in self.right for sense in senses]


def hash_of(text: str) -> str:
    return hashlib.sha256(text_key(text).encode()).hexdigest()[:7]


def judged_uses(sentences: Iterable[str] = ()) -> list[LabelledUse]:
    """Return the model-labelled uses whose sentence a model wrote, or whose sentence is among `sentences`."""
    by_hash, uses = {hash_of(sentence): sentence for sentence in sentences}, []
    for row in _rows("judged_senses.tsv"):
        if row["source"] in ("written", "subsenses"):
            query = _marked(row["word"], row["context"])
        else:
            sentence_hash, start, end = row["context"].split(":")
            if sentence_hash not in by_hash:
                continue
            query = _at(row["word"], by_hash[sentence_hash], int(start), int(end))
        uses.append(LabelledUse(query, frozenset(row["right"].split()), row["source"]))
    return uses


def written_senses(split: str) -> list[LabelledUse]:
    """Return the model-written uses of "train" or "validation", most of whose senses have no example elsewhere."""
    return [
        LabelledUse(_marked(row["word"], row["context"]), frozenset(row["right"].split()), "rare senses")
        for row in _rows("written_senses.tsv")
        if (split_hash(row["word"]) % VALIDATION_WORDS == 0) == (split == "validation")
    ]


def written_idioms(split: str, dictionary: Dictionary) -> list[LabelledUse]:
    """Return the model-written uses of the idioms that are labelled for this dictionary. A literal one has no sense."""
    uses = [
        LabelledUse(_marked(row["idiom"], row["context"]), frozenset(row["right"].split()), "idioms", is_phrase=True)
        for row in _rows("written_idioms.tsv")
        if (split_hash(row["idiom"]) % VALIDATION_IDIOMS == 0) == (split == "validation")
    ]
    labelled = {use.query.word for use in uses if any(use.are_right(dictionary.senses(use.query.word)))}
    return [use for use in uses if use.query.word in labelled]


def written_in(language: str) -> list[LabelledUse]:
    """Return the model-written uses in this language. Their word is given as it stands, and not as its lemma."""
    uses = []
    for row in (row for row in _rows("written_languages.tsv") if row["language"] == language):
        is_phrase = row["kind"] == "phrases"
        query = _marked(row["word"], row["context"]) if is_phrase else _as_it_stands(row["context"])
        uses.append(LabelledUse(query, frozenset(row["right"].split()), row["kind"], is_phrase))
    return uses


def written_forms(split: str) -> list[tuple[str, str, str, Query]]:
    """Return the language, the kind, the headword and the use of each hard form in "validation" or "test"."""
    rows = _rows("written_forms.tsv")[split == "test" :: 2]
    return [(row["language"], row["kind"], row["headword"], _as_it_stands(row["context"])) for row in rows]


def tagged_uses(words: Iterable[TaggedWord], source: str) -> list[LabelledUse]:
    return [
        LabelledUse(_at(word.lemma, word.context, *word.span), frozenset(word.keys), source)
        for word in words
        if word.span[0] < word.span[1]
    ]


def tagged_phrases(words: Sequence[TaggedWord], dictionary: Dictionary) -> Iterator[LabelledUse]:
    """Yield each phrase that is found in a tagged text. Where people tagged its words one by one, no sense is right."""
    by_sentence = defaultdict(list)
    for word in words:
        by_sentence[word.context].append(word)
    for sentence, tagged in by_sentence.items():
        for match in dictionary.phrases(sentence):
            start, end = match.span
            within = [word for word in tagged if word.span[0] < end and start < word.span[1]]
            right = [key for word in within if key_of(word.lemma) == match.key for key in word.keys]
            # The taggers often left a compound noun in two, so that is no sign that it was not meant. Nor is another
            # phrase that overlaps this one.
            is_apart = bool(within) and all(" " not in key_of(word.lemma) for word in within)
            if right or (is_apart and not PREPOSITIONS.isdisjoint(match.key.split())):
                yield LabelledUse(_at(match.key, sentence, start, end), frozenset(right), "phrases", True, match.pos)


def _rows(name: str) -> list[dict[str, str]]:
    with (folder_of("recipes") / name).open(encoding="utf-8") as lines:
        return list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t", quoting=csv.QUOTE_NONE))


def _marked(word: str, sentence: str) -> Query:
    before, _, rest = sentence.partition("[")
    target, _, after = rest.partition("]")
    return within_window(word, before, target, after, WINDOW)


def _as_it_stands(sentence: str) -> Query:
    return _marked(sentence.partition("[")[2].partition("]")[0], sentence)


def _at(word: str, sentence: str, start: int, end: int) -> Query:
    return within_window(word, sentence[:start], sentence[start:end], sentence[end:], WINDOW)
