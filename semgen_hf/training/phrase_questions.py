"""Questions for the judge about phrases, in which "none of these" says that the words are not meant as the phrase."""

import random
from collections import Counter
from collections.abc import Iterable

from semgen_hf.data.corpora.held_out import HeldOut
from semgen_hf.evaluation.labelled_uses import LabelledUse
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.lookup.reading_judge import SHORTLIST, as_shown

from .judge_questions import Question

USES_OF_A_PHRASE = 2  # As a phrase, and as many again where it is none


def phrase_questions(
    uses: Iterable[LabelledUse], dictionary: Dictionary, held_out: HeldOut, seed: int
) -> list[Question]:
    """Return a question for a few uses of each phrase, without any held-out sentence or definition."""
    chance, counts, questions = random.Random(seed), Counter[tuple](), []
    for use in chance.sample(uses := list(uses), len(uses)):
        query, senses = use.query, dictionary.senses_for(use.query, use.pos, is_phrase=True)
        senses = [sense for sense in senses if sense.may_be(use.pos) and not held_out.has_definition(sense.definition)]
        chance.shuffle(senses)
        senses = sorted(senses, key=lambda sense: not use.are_right([sense])[0])[:SHORTLIST]
        chance.shuffle(senses)
        right = [place for place, is_right in enumerate(use.are_right(senses)) if is_right]
        if senses and bool(right) == bool(use.right) and not held_out.is_in(query.context):
            counts[query.word, bool(right)] += 1
            if counts[query.word, bool(right)] <= USES_OF_A_PHRASE:
                shown = list(map(as_shown, senses))
                questions.append(
                    Question(context=query.context, span=query.span, senses=shown, right=right, source=use.source)
                )
    return questions
