"""A definition for each of a word's groups that suits most of its lines: a listed one if there is one."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import torch

from semgen_hf.data.entry import text_key
from semgen_hf.lookup.answers import GENERATED, Answer, listed_senses
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.queries import Query

from .grouping import Group
from .labellers import Labeller
from .labels import distinct_labels, scored_candidates

JUDGED_LINES, JUDGED_TEXTS = 5, 3
ACCEPTED = 0.4  # The judges accept a sense for a line where they give it this chance of being right.
MOST = 0.5
GIVEN = "given"  # The source of a definition that the user wrote


class Definition(NamedTuple):
    text: str
    source: str
    agreement: float | None  # The share of the judged lines for which the judges accept it
    known: Answer | None = None  # The listed sense that they accept for most of the lines
    rejected_rows: frozenset[int] = frozenset()


def judged_places(group: Group) -> list[int]:
    """Return the places of a few lines, spread evenly from the most typical one down."""
    count = min(JUDGED_LINES, len(group.lines))
    return [number * len(group.lines) // count for number in range(count)]


def listed_definitions(group: Group, finder: SenseFinder) -> list[Definition]:
    """Return the listed senses that the judges accept for most of the group's lines, the surest first."""
    lines = [group.lines[place] for place in judged_places(group)]
    verdicts = finder.verdicts([replace(line.query, word=line.word) for line in lines], [line.pos for line in lines])
    chances: dict[tuple[str, str | None], list[float]] = {}
    answers: dict[tuple[str, str | None], Answer] = {}
    for place, verdict in enumerate(verdicts):
        for sense in listed_senses(finder.answer(verdict)):
            key = sense["source"], sense["id"]
            chances.setdefault(key, [0.0] * len(lines))[place] = max(
                sense["confidence"], sense["probability"] * verdict.listed
            )
            answers.setdefault(key, {**sense, "fits": True, "is_close": False, "alternatives": []})
    found = []
    for key in sorted(chances, key=lambda key: -fmean(chances[key])):
        rejected = frozenset(line.row for line, chance in zip(lines, chances[key], strict=True) if chance < ACCEPTED)
        if (agreement := 1 - len(rejected) / len(lines)) >= MOST:
            known = answers[key] | {"confidence": fmean(chances[key])}
            found.append(Definition(known["definition"], known["source"], agreement, known, rejected))
    return found


def definitions_for(
    groups: Sequence[Group], given: Sequence[str | None], finder: SenseFinder, writer: Labeller
) -> list[Definition]:
    """Return a different definition for each group: the `given` one, or else a listed one, or else a written one."""
    listed = [listed_definitions(group, finder) for group in groups]
    chosen = {place: _as_given(text, listed[place], groups[place], finder) for place, text in enumerate(given) if text}
    offers = [(place, offer) for place, its_offers in enumerate(listed) for offer in its_offers]
    for place, offer in sorted(offers, key=lambda pair: -pair[1].known["confidence"]):  # type: ignore[index]
        if place not in chosen and all(text_key(offer.text) != text_key(other.text) for other in chosen.values()):
            chosen[place] = offer
    if places := [place for place in range(len(groups)) if place not in chosen]:
        taken = {text_key(definition.text) for definition in chosen.values()}
        written = _written([groups[place] for place in places], groups, taken, finder, writer)
        for place, definition in zip(places, written, strict=True):
            # The group may be a narrower use of a listed sense that labels another group.
            chosen[place] = definition._replace(known=listed[place][0].known if listed[place] else None)
    return [chosen[place] for place in range(len(groups))]


def _as_given(text: str, listed: Sequence[Definition], group: Group, finder: SenseFinder) -> Definition:
    """Return the user's definition. One that is a dictionary's wording keeps that dictionary as its source."""
    sources = {sense.definition: sense.source for sense in finder.dictionary.senses(group.lines[0].word)}
    same = next((definition for definition in listed if definition.text == text), None)
    return same or Definition(text, sources.get(text, GIVEN), None, listed[0].known if listed else None)


def _written(
    groups: Sequence[Group], all_groups: Sequence[Group], taken: set[str], finder: SenseFinder, writer: Labeller
) -> list[Definition]:
    """Return for each group the best written text that the judges accept for most of its lines, or else the nearest."""
    centres = torch.stack([group.embeds.mean(0) for group in dict.fromkeys([*groups, *all_groups])])
    texts, scores = scored_candidates([group.typical_queries for group in groups], centres, writer, finder.encoder)
    scores[:, [text_key(text) in taken for text in texts]] -= 100
    judged: dict[tuple[int, str], frozenset[int]] = {}
    for row, group in enumerate(groups):
        for column in scores[row].argsort(descending=True)[:JUDGED_TEXTS].tolist():
            judged[row, texts[column]] = rejected = _rejected_rows(group, texts[column], finder)
            scores[row, column] += 1 - len(rejected) / len(judged_places(group))
            if not rejected:
                break
    # Outside English, the writer's candidates may be the dictionary's senses.
    sources = {sense.definition: sense.source for sense in finder.dictionary.senses(groups[0].lines[0].word)}
    definitions = []
    for row, (group, text) in enumerate(zip(groups, distinct_labels(texts, scores), strict=True)):
        rejected = judged[row, text] if (row, text) in judged else _rejected_rows(group, text, finder)
        label = f"{text} ({len(taken) + row + 1})" if text_key(text) in taken else text
        source = sources.get(text, GENERATED)
        definitions.append(Definition(label, source, 1 - len(rejected) / len(judged_places(group)), None, rejected))
    return definitions


def _rejected_rows(group: Group, text: str, finder: SenseFinder) -> frozenset[int]:
    lines = [group.lines[place] for place in judged_places(group)]
    queries: list[Query] = [replace(line.query, word=line.word) for line in lines]
    chances = finder.chances_of(queries, [text] * len(lines))
    return frozenset(line.row for line, chance in zip(lines, chances, strict=True) if chance < MOST)
