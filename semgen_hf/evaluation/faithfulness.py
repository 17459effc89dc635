"""Whether the definition from an area of a vector is about that word's sense in that area."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from semgen_hf.data.attributes import area_of
from semgen_hf.data.bootstrap import Scores, mean_with_interval
from semgen_hf.data.corpora.open_data import split_of
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.modeling.word_table import WordTable

from .model_metrics import Meaning

RIVALS = 9


@dataclass(frozen=True)
class Case:
    """A held-out sense of a word that has senses in other named areas too. `rivals` are other words' in its area."""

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
    in_area = {area: sorted({s for own in senses.values() for s in own if own[s] == area}) for area in attributes}
    cases, draw = [], random.Random(0)
    for word, own in senses.items():
        for sense, area in own.items():
            if split_of(sense) == split and len(set(own.values())) > 1:
                others = [other for other in in_area[area] if other not in own]
                cases.append(Case(word, area, sense, tuple(draw.sample(others, min(RIVALS, len(others))))))
    return cases


def donors(cases: Sequence[Case]) -> list[int]:
    """For each case, one of another word in the same area. A case that has none is its own, which gains nothing."""
    choose = random.Random(0).choice
    return [
        choose([i for i, other in enumerate(cases) if other.area == case.area and other.word != case.word] or [row])
        for row, case in enumerate(cases)
    ]


def score(cases: Sequence[Case], texts: Sequence[str], meaning: Meaning) -> tuple[list[float], list[float]]:
    """Each text's Meaning against its sense, and 100 if that beats its Meaning against every rival."""
    pairs = [(text, gloss, c.word) for c, text in zip(cases, texts, strict=True) for gloss in (c.sense, *c.rivals)]
    columns = dict(zip(("predictions", "references", "words"), zip(*pairs, strict=True), strict=True))
    values = iter(meaning.compute(**columns, per_row=True)[meaning.key])
    rows = [[next(values) for _ in range(1 + len(case.rivals))] for case in cases]
    return [own for own, *_ in rows], [100.0 * all(own > rival for rival in rivals) for own, *rivals in rows]


def compare(cases: Sequence[Case], texts: Sequence[str], model: str) -> dict[str, Scores]:
    """The scores of the texts under one sentence encoder, beside those of other words' texts."""
    words, meaning = [case.word for case in cases], Meaning(model)
    own, control = (score(cases, written, meaning) for written in (texts, [texts[donor] for donor in donors(cases)]))
    drop = tuple([a - b for a, b in zip(*pair, strict=True)] for pair in zip(own, control, strict=True))
    return {
        name: {
            f"Picked % ({len(cases)} senses)": mean_with_interval(picked, words),
            "Meaning": mean_with_interval(values, words),
        }
        for name, (values, picked) in (("Own area", own), ("Another word's area", control), ("Drop", drop))
    }
