"""How often an idiom is glossed where it is meant, and where its words are meant literally."""

import csv
import os
from collections.abc import Sequence
from typing import NamedTuple

import regex

from semgen_hf.data.bootstrap import Scores, mean_with_interval
from semgen_hf.data.corpora.open_data import split_hash
from semgen_hf.data.documents.paragraph import Paragraph, Piece
from semgen_hf.data.files import open_binary
from semgen_hf.data.text import open_text
from semgen_hf.glossing.glosser import Glosser
from semgen_hf.language.levels import DEFAULT_LEVEL
from semgen_hf.modeling.inflections import Span


class IdiomUse(NamedTuple):
    idiom: str
    sentence: str
    words: list[Span]  # Where the idiom's words stand
    label: str  # "figurative" or "literal"


def read_magpie(path: str | os.PathLike, split: str) -> list[IdiomUse]:
    """Read the "validation" or the "test" half of the idioms, from a table of sentence, mask, idiom and label."""
    with open_binary(path) as stream, open_text(stream, str(path)) as text:
        rows = list(csv.DictReader(text, delimiter="\t", quoting=csv.QUOTE_NONE))
    uses = []
    for row in (row for row in rows if split_hash(row["idiom"]) % 2 == (split == "test")):
        tokens = zip(regex.finditer("[^ ]+", row["sentence"]), row["mask"].split(), strict=False)
        uses.append(
            IdiomUse(row["idiom"], row["sentence"], [t.span() for t, bit in tokens if bit == "1"], row["label"])
        )
    return uses


def idiom_scores(glosser: Glosser, uses: Sequence[IdiomUse]) -> Scores:
    """Return the percentage of each kind of use in which a phrase's gloss covers at least half of the idiom's words."""
    paragraphs = [Paragraph([Piece(use.sentence, 0, len(use.sentence))]) for use in uses]
    glossed = set()
    for gloss, number, (start, end) in glosser(paragraphs, DEFAULT_LEVEL):
        covered = sum(first < end and start < last for first, last in uses[number].words)
        if regex.search("[ -]", gloss["lemma"]) and 2 * covered >= len(uses[number].words):
            glossed.add(number)
    scores = {}
    for label in sorted({use.label for use in uses}):
        numbers = [number for number, use in enumerate(uses) if use.label == label]
        outcomes, idioms = [100.0 * (number in glossed) for number in numbers], [uses[n].idiom for n in numbers]
        scores[f"{label.capitalize()} uses glossed, of {len(numbers):,}"] = mean_with_interval(outcomes, idioms)
    return scores
