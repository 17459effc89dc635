"""Questions for the judge about uses whose right senses are known in every dictionary, as look-up would ask them."""

import random
from collections import Counter
from collections.abc import Sequence

from semgen_hf.data.corpora.held_out import HeldOut
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.evaluation.labelled_uses import LabelledUse
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.lookup.reading_judge import SHORTLIST, as_shown, is_unsure, shortlist_of
from semgen_hf.lookup.sense_finder import SenseFinder

from .judge_questions import Question

USES_OF_A_PHRASE = 2  # As a phrase, and as many again where it is none


def word_questions(uses: Sequence[LabelledUse], finder: SenseFinder, held_out: HeldOut, seed: int) -> list[Question]:
    """Return a question on the encoder's shortlist for each use, unless the encoder is both sure and right.

    No question shows a held-out definition. Where the shortlist lacks the right sense, the answer is "none of these".
    """
    chance, questions = random.Random(seed), []
    for use, listed in zip(uses, finder.candidates([use.query for use in uses], [None] * len(uses)), strict=True):
        places = [place for place, sense in enumerate(listed.senses) if not held_out.has_definition(sense.definition)]
        allowed = listed.only(places)
        if not places or any(use.are_right(allowed.senses)) != any(use.are_right(listed.senses)):
            continue
        [verdict] = finder.quick_judge([allowed])
        senses = [allowed.senses[meaning[0]] for meaning in shortlist_of(verdict)]
        if is_unsure(verdict) or not use.are_right(senses)[0]:
            questions.append(_question(use, senses, chance))
    return questions


def phrase_questions(
    uses: Sequence[LabelledUse], dictionary: Dictionary, held_out: HeldOut, seed: int
) -> list[Question]:
    """Return a question for a few uses of each phrase, without any held-out sentence or definition.

    The answer "none of these" says that the words are not meant as the phrase.
    """
    chance, counts, questions = random.Random(seed), Counter[tuple](), []
    for use in chance.sample(uses, len(uses)):
        query, senses = use.query, dictionary.senses_for(use.query, use.pos, is_phrase=True)
        senses = [sense for sense in senses if sense.may_be(use.pos) and not held_out.has_definition(sense.definition)]
        chance.shuffle(senses)
        senses = sorted(senses, key=lambda sense: not use.are_right([sense])[0])[:SHORTLIST]
        if senses and any(use.are_right(senses)) == bool(use.right) and not held_out.is_in(query.context):
            counts[query.word, bool(use.right)] += 1
            if counts[query.word, bool(use.right)] <= USES_OF_A_PHRASE:
                questions.append(_question(use, senses, chance))
    return questions


def _question(use: LabelledUse, senses: list[Sense], chance: random.Random) -> Question:
    senses = chance.sample(senses, len(senses))
    return Question(
        context=use.query.context,
        span=use.query.span,
        senses=list(map(as_shown, senses)),
        right=[place for place, is_right in enumerate(use.are_right(senses)) if is_right],
        source=use.source,
    )
