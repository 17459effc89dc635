"""Which words have which attributes: from WordNet's lexicographer files, or from the user's table."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import torch
from torch import Tensor

from semgen_hf.modeling.configuration_dwe import UNSEEN
from semgen_hf.modeling.inflections import fold
from semgen_hf.modeling.word_table import WordTable

from .corpora.wordnet import LEXICOGRAPHER_FILES, WordNet
from .entry import split_hash
from .tables.reading import read_table
from .tables.row import Row, column_key, label_of

PAPER_ATTRIBUTES = {
    "artifact": ("noun.artifact",),
    "location": ("noun.location",),
    "animal": ("noun.animal",),
    "adjective": ("adj.all", "adj.pert", "adj.ppl"),
    "adverb": ("adv.all",),
}
MIN_WORDS, WORD_FOLDS = 25, 5
UNLISTED_WORDS = 50_000


@dataclass(frozen=True)
class Attributes:
    """The words that have each attribute.

    The words in `others` are known too, and lack every attribute that does not list them. By default they are the first
    `UNLISTED_WORDS` of the file of vectors.
    """

    words_of: dict[str, set[str]]
    others: set[str] | None = None
    source: str = "wordnet"


@dataclass(frozen=True)
class LabelledWords:
    """Words with their vectors, and a label for each word and attribute."""

    attributes: list[str]
    words: list[str]
    vectors: Tensor
    labels: Tensor  # (words, attributes), 0 or 1

    def split(self, fold: int = 0) -> tuple["LabelledWords", "LabelledWords"]:
        """Return the words to fit on, and the words of this fold, which is a fifth of them by their hash."""
        held = [split_hash(word) % WORD_FOLDS == fold for word in self.words]
        return self.take([not is_held for is_held in held]), self.take(held)

    def take(self, mask: list[bool]) -> "LabelledWords":
        words = [word for word, is_taken in zip(self.words, mask, strict=True) if is_taken]
        return LabelledWords(self.attributes, words, self.vectors[mask], self.labels[mask])


def wordnet_attributes(wordnet: WordNet, names: Sequence[str] = ()) -> Attributes:
    """Return WordNet's words for each attribute in `names`, by default the paper's five.

    A word has an attribute if any of its senses does.
    """
    files = {name: PAPER_ATTRIBUTES.get(name, (name,)) for name in names or PAPER_ATTRIBUTES}
    if unknown := [name for name in files if name not in (*PAPER_ATTRIBUTES, *LEXICOGRAPHER_FILES)]:
        choices = ", ".join([*PAPER_ATTRIBUTES, *LEXICOGRAPHER_FILES])
        raise ValueError(f"There is no attribute {unknown[0]!r}. Choose from {choices}.")
    words_in: dict[str, set[str]] = {file: set() for file in LEXICOGRAPHER_FILES}
    for synset in wordnet.synsets:
        words_in[synset.lexicographer_file].update(lemma.lower().replace(" ", "_") for lemma in synset.lemmas)
    words_of = {
        name: set().union(*(words_in[file] for file in attribute_files)) for name, attribute_files in files.items()
    }
    return Attributes(words_of, others=set().union(*words_in.values()))


def area_of(lexicographer_file: str, areas: Sequence[str]) -> str:
    """Return the area that carries the senses of one of WordNet's lexicographer files."""
    return next((area for area in areas if lexicographer_file in PAPER_ATTRIBUTES.get(area, (area,))), UNSEEN)


def read_attributes(path: str | os.PathLike, names: Sequence[str] = ()) -> Attributes:
    """Read a table with `word` and `attribute` columns, and a row for each pair. `names` picks attributes."""
    words_of: dict[str, set[str]] = {}
    for row in read_table(path):
        attribute, word = attribute_of(row), row.fields()["word"]
        if not isinstance(word, str) or not attribute:
            raise ValueError(f"{row.place} lacks a word or an attribute. Fill in columns of those names.")
        words_of.setdefault(attribute, set()).add(_key(word))
    chosen = chosen_attributes(list(words_of), names, path)
    return Attributes({name: words_of[name] for name in chosen}, source=f"Labels from {PurePath(path).name}")


def attribute_of(row: Row) -> str:
    """Return the name in a row's column `attribute`, or an empty string."""
    return _name(label_of({column_key(name): cell for name, cell in row.checked().items()}.get("attribute")))


def chosen_attributes(found: list[str], names: Sequence[str], path: str | os.PathLike) -> list[str]:
    """Return the attributes in `names`, which must have been `found` in the table, or by default all of those."""
    if not found:
        raise ValueError(f"{path} has no rows with an attribute. List a word and an attribute on each.")
    if unknown := [name for name in map(_name, names) if name not in found]:
        raise ValueError(f"{path} has no attribute {unknown[0]!r}. Choose from {', '.join(found)}.")
    return list(map(_name, names)) or found


def label_words(chunks: Iterable[WordTable], attributes: Attributes) -> LabelledWords:
    """Return the words that `attributes` knows, with their vectors and labels.

    If the vectors have a word in several cases, the first is taken.
    """
    wanted = set().union(*attributes.words_of.values(), attributes.others or ())
    taken: dict[str, None] = {}
    parts, sample = [], ""
    for chunk in chunks:
        rows, sample = [], sample or chunk.sample()
        for row, word in enumerate(map(_key, chunk.words)):
            if word not in taken and (word in wanted or (attributes.others is None and len(taken) < UNLISTED_WORDS)):
                taken[word] = None
                rows.append(row)
        parts.append(chunk.rows(rows))

    for name, words in attributes.words_of.items():
        known = len(words & taken.keys())
        if min(known, len(taken) - known) < MIN_WORDS:
            raise ValueError(
                f"The vectors have {known} words with the attribute {name!r} and {len(taken) - known} without, and "
                f"each side needs {MIN_WORDS}. Leave the attribute out, or use a larger vocabulary. {sample}"
            )
    labels = torch.tensor([[word in words for words in attributes.words_of.values()] for word in taken])
    return LabelledWords(list(attributes.words_of), list(taken), torch.cat(parts), labels.float())


def _name(attribute: str) -> str:
    return unicodedata.normalize("NFKC", attribute).lower().strip(" .")


def _key(word: str) -> str:
    return "_".join(fold(word).split())
