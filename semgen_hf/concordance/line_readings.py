"""What the dictionaries say of lines while they are grouped: their parts of speech, senses and idioms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.dictionaries.sense import Sense
from semgen_hf.language.language import FUNCTION_WORD
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.lookup.answers import Answer, ranked_meanings
from semgen_hf.lookup.candidates import candidates_for
from semgen_hf.lookup.sense_finder import QUERIES_AT_ONCE, SenseFinder
from semgen_hf.modeling.inflections import tokens_of

from .grouping import Group
from .lines import Line

SURE_OF_POS, NEIGHBOURS = 0.8, 5
SURE_OF_IDIOM, PROBABLE = 0.6, 0.5


def with_parts_of_speech(lines: Sequence[Line], embeds: Tensor, finder: SenseFinder) -> list[Line]:
    """Return the lines, each with a part of speech: its own, its likeliest senses', or the nearest lines'."""
    tags = [line.pos for line in lines]
    untagged = [place for place, tag in enumerate(tags) if tag is None]
    for start in range(0, len(untagged), QUERIES_AT_ONCE):
        places = untagged[start : start + QUERIES_AT_ONCE]
        queries = [replace(lines[place].query, word=lines[place].word) for place in places]
        uses = candidates_for(
            queries, list(map(finder.dictionary.senses_for, queries)), finder.listings, embeds[places]
        )
        for place, verdict in zip(places, finder.quick_judge(uses), strict=True):
            chances = Counter[str | None]()
            for sense, chance in zip(verdict.candidates.senses, verdict.probabilities.tolist(), strict=True):
                chances[universal_tag(sense.pos)] += chance
            tags[place] = next((tag for tag, chance in chances.items() if chance >= SURE_OF_POS), None)
    if tagged := [place for place, tag in enumerate(tags) if tag]:
        known = embeds[tagged]
        for place in (place for place in untagged if tags[place] is None):
            cosines, nearest = (known @ embeds[place]).topk(min(NEIGHBOURS, len(tagged)))
            votes = Counter[str | None]()
            for weight, neighbour in zip(torch.softmax(10 * cosines, 0).tolist(), nearest.tolist(), strict=True):
                votes[tags[tagged[neighbour]]] += weight
            tags[place] = votes.most_common(1)[0][0]
    return [replace(line, pos=tag) for line, tag in zip(lines, tags, strict=True)]


def likeliest_sense(group: Group, finder: SenseFinder) -> tuple[Sense, str | None] | None:
    """Return the listed sense that the encoder finds probable for the group's centre, and its part of speech."""
    line, centre = group.lines[0], F.normalize(group.embeds.mean(0, keepdim=True))
    query = replace(line.query, word=line.word)
    [verdict] = finder.quick_judge(
        candidates_for([query], [finder.dictionary.senses_for(query, line.pos)], finder.listings, centre)
    )
    best = next(iter(ranked_meanings(verdict)), None) if verdict.fits else None
    return (verdict.candidates.senses[best.place], line.pos) if best and best.probability >= PROBABLE else None


def idioms_in(lines: Sequence[Line], finder: SenseFinder) -> list[Answer | None]:
    """Return the sense of the listed idiom that each line's word is part of. A compound such as "bar stool" is none."""

    def is_idiom(answer: Answer) -> bool:
        has_function_word = any(finder.language.zipf(word) >= FUNCTION_WORD for word in tokens_of(answer["lemma"]))
        may_be_noun = not answer["pos"] or universal_tag(answer["pos"]) == "NOUN"
        return answer["confidence"] >= SURE_OF_IDIOM and (has_function_word or not may_be_noun)

    queries = [line.query for line in lines]
    batches = (queries[start : start + QUERIES_AT_ONCE] for start in range(0, len(queries), QUERIES_AT_ONCE))
    answers = (answer for batch in batches for answer in finder.phrases_around(batch))
    return [answer if answer and is_idiom(answer) else None for answer in answers]
