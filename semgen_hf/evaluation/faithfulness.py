"""Whether the definition from an area of a vector is about that word's sense in that area."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from semgen_hf.data.attributes import area_of
from semgen_hf.data.bootstrap import Scores, mean_with_interval
from semgen_hf.data.corpora.open_data import split_of
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.sense_attributes import example_uses
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.word_table import WordTable

from .model_metrics import Meaning

RIVALS = 9


@dataclass(frozen=True)
class Case:
    """A held-out sense of a word that has senses in other named areas too.

    `sense` is its definition, and `rivals` are definitions of other words in the same area.
    """

    word: str
    area: str
    sense: str
    rivals: tuple[str, ...]


def find_cases(wordnet: WordNet, table: WordTable, attributes: Sequence[str], split: str) -> list[Case]:
    """Return a case for each sense in the split whose word has a vector, and senses in several named areas."""
    senses: dict[str, dict[str, str]] = defaultdict(dict)
    for synset in wordnet.synsets:
        if (area := area_of(synset.lexicographer_file, attributes)) in attributes:
            for word in map(str.lower, synset.lemmas):
                if word.isalpha() and word in table.index:
                    senses[word][synset.definition] = area
    in_area = {
        area: sorted({sense for areas in senses.values() for sense in areas if areas[sense] == area})
        for area in attributes
    }
    cases, draw = [], random.Random(0)
    for word, areas in senses.items():
        for sense, area in areas.items():
            if split_of(sense) == split and len(set(areas.values())) > 1:
                others = [other for other in in_area[area] if other not in areas]
                cases.append(Case(word, area, sense, tuple(draw.sample(others, min(RIVALS, len(others))))))
    return cases


def with_examples(cases: Sequence[Case], wordnet: WordNet, split: str) -> list[tuple[Case, Query]]:
    """Return the cases whose sense has an example with their word, each with that use."""
    uses = {(query.word, definition): query for query, _, definition in example_uses(wordnet, split)}
    return [(case, uses[case.word, case.sense]) for case in cases if (case.word, case.sense) in uses]


def donors(cases: Sequence[Case]) -> list[int]:
    """Return for each case the index of a random case of another word in the same area.

    A case that has no such donor gets its own index, and so shows no gain over the control.
    """
    choose = random.Random(0).choice
    return [
        choose([i for i, other in enumerate(cases) if other.area == case.area and other.word != case.word] or [row])
        for row, case in enumerate(cases)
    ]


def score(cases: Sequence[Case], texts: Sequence[str], meaning: Meaning) -> tuple[list[float], list[float]]:
    """Return each text's Meaning against its sense, and for each text 100 if that beats every rival or else 0."""
    pairs = [
        (text, definition, case.word)
        for case, text in zip(cases, texts, strict=True)
        for definition in (case.sense, *case.rivals)
    ]
    columns = dict(zip(("predictions", "references", "words"), zip(*pairs, strict=True), strict=True))
    values = iter(meaning.compute(**columns, per_row=True)[meaning.key])
    rows = [[next(values) for _ in range(1 + len(case.rivals))] for case in cases]
    return [right for right, *_ in rows], [100.0 * all(right > rival for rival in rivals) for right, *rivals in rows]


def compare(
    cases: Sequence[Case], texts: Sequence[str], model: str, others: Mapping[str, Sequence[str]] | None = None
) -> dict[str, Scores]:
    """Return the scores of the texts under one sentence encoder, beside those of other words' texts and of `others`."""
    words, meaning = [case.word for case in cases], Meaning(model)
    actual, control = (score(cases, written, meaning) for written in (texts, [texts[donor] for donor in donors(cases)]))
    drop = tuple([a - b for a, b in zip(*pair, strict=True)] for pair in zip(actual, control, strict=True))
    systems = {"Own area": actual, "Another word's area": control, "Drop": drop}
    systems |= {name: score(cases, written, meaning) for name, written in (others or {}).items()}
    return {
        name: {
            f"Picked % ({len(cases)} senses)": mean_with_interval(picked, words),
            "Meaning": mean_with_interval(values, words),
        }
        for name, (values, picked) in systems.items()
    }
