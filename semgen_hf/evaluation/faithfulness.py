"""Whether the definition from an area of a vector is about that word's sense in that area."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from semgen_hf.data.attributes import area_of
from semgen_hf.data.bootstrap import Scores, mean_with_interval
from semgen_hf.data.corpora.open_data import split_of
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.modeling.word_table import WordTable

from .model_metrics import Meaning


@dataclass(frozen=True)
class Case:
    """A held-out sense of a word, and the word's senses in the other named areas."""

    word: str
    area: str
    sense: str
    rivals: tuple[str, ...]


def find_cases(wordnet: WordNet, table: WordTable, attributes: Sequence[str], split: str) -> list[Case]:
    senses: dict[str, dict[str, str]] = defaultdict(dict)
    for synset in wordnet.synsets:
        if (area := area_of(synset.lexicographer_file, attributes)) in attributes:
            for word in map(str.lower, synset.lemmas):
                if word.isalpha() and word in table.index:
                    senses[word][synset.definition] = area
    cases = [
        Case(word, area, sense, tuple(rival for rival, other in own.items() if other != area))
        for word, own in senses.items()
        for sense, area in own.items()
        if split_of(sense) == split
    ]
    return [case for case in cases if case.rivals]


def donors(cases: Sequence[Case]) -> list[int]:
    """For each case, one of another word in the same area. A case that has none is its own, which gains nothing."""
    choose = random.Random(0).choice
    return [
        choose([i for i, other in enumerate(cases) if other.area == case.area and other.word != case.word] or [row])
        for row, case in enumerate(cases)
    ]


def score(cases: Sequence[Case], texts: Sequence[str], meaning: Meaning) -> tuple[list[float], list[list[bool]]]:
    """Each text's Meaning against its sense, and whether that beats its Meaning against each rival."""
    pairs = [(text, gloss, c.word) for c, text in zip(cases, texts, strict=True) for gloss in (c.sense, *c.rivals)]
    columns = dict(zip(("predictions", "references", "words"), zip(*pairs, strict=True), strict=True))
    values = iter(meaning.compute(**columns, per_row=True)[meaning.key])
    rows = [[next(values) for _ in range(1 + len(case.rivals))] for case in cases]
    return [own for own, *_ in rows], [[own > rival for rival in rivals] for own, *rivals in rows]


def compare(cases: Sequence[Case], texts: Sequence[str], model: str) -> dict[str, Scores]:
    """The scores of the texts under one sentence encoder, beside those of other words' texts."""
    words, meaning, table = [case.word for case in cases], Meaning(model), {}
    # Where the rival is held out too, neither sense was trained on.
    unseen = [(i, j) for i, c in enumerate(cases) for j, rival in enumerate(c.rivals) if split_of(rival) != "train"]
    own, control = (score(cases, written, meaning) for written in (texts, [texts[donor] for donor in donors(cases)]))
    for name, (values, wins) in (("Own area", own), ("Another word's area", control)):
        table[name] = {
            f"Nearer % ({len(cases)} senses)": mean_with_interval([100 * fmean(row) for row in wins], words),
            "Than all others %": mean_with_interval([100 * all(row) for row in wins], words),
            "Meaning": mean_with_interval(values, words),
        }
        if unseen:
            both = mean_with_interval([100 * wins[i][j] for i, j in unseen], [words[i] for i, _ in unseen])
            table[name][f"Both held out % ({len(unseen)} pairs)"] = both
    drops = [ours - other for ours, other in zip(own[0], control[0], strict=True)]
    return table | {"Drop": {"Meaning": mean_with_interval(drops, words)}}
