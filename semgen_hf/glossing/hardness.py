"""Which of a text's spots get a gloss, and which the judge must read first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch import Tensor

from semgen_hf.lookup.answers import ranked_meanings
from semgen_hf.lookup.candidates import Candidates
from semgen_hf.lookup.encoder_judge import EncoderJudge
from semgen_hf.lookup.judge import Verdict
from semgen_hf.modeling.inflections import fold

from .spotting import Spot
from .vocabulary import Vocabulary

# A common word is glossed where it is this likely to have a rare sense, and where we are this sure which one.
MIN_RARE_CHANCE, MIN_RARE_CONFIDENCE = 0.8, 0.7
RARE_CHANCE_TO_JUDGE = 0.6  # The judge takes time, so it sees a common word only if the encoder gives this chance.
# The judge seldom overrules a meaning with this share among the listed, or a phrase's fit beyond these chances.
# They were chosen on the validation parts of SemCor and MAGPIE.
CLEAR_SHARE, SURELY_NO_PHRASE, SURELY_A_PHRASE = 0.75, 0.15, 0.85
FIT_MARGIN = 0.1


class HardSpot(NamedTuple):
    """A spot that gets a gloss, with the judge's verdict and the reason that it is hard."""

    spot: Spot
    verdict: Verdict
    reason: str


def may_be_hard(use: Candidates, judge: EncoderJudge, vocabulary: Vocabulary) -> bool:
    """Return whether a spot is worth a whole verdict. Most are common words in their common senses, which are not."""
    if use.is_phrase or _is_rare_or_joined(use, vocabulary):
        return True
    return _rare_chance(use, judge.probabilities(use), vocabulary) >= RARE_CHANCE_TO_JUDGE


def needs_judging(verdict: Verdict, vocabulary: Vocabulary) -> bool:
    """Return whether the judge, which takes time, has a fair chance to give the spot a gloss or to change its gloss."""
    use = verdict.candidates
    if not use.senses:
        return False
    if use.is_phrase:
        is_open = verdict.listed > SURELY_NO_PHRASE and (verdict.listed < SURELY_A_PHRASE or _is_torn(verdict))
        return is_open and any(vocabulary.is_hard_phrase(use.query.word, sense, use.senses) for sense in use.senses)
    may_not_fit = verdict.listed < verdict.min_fitting + FIT_MARGIN
    return not _is_rare_or_joined(use, vocabulary) or may_not_fit or _is_torn(verdict)


def _is_rare_or_joined(use: Candidates, vocabulary: Vocabulary) -> bool:
    return "-" in use.query.word or vocabulary.is_hard(fold(use.query.word))


def _is_torn(verdict: Verdict) -> bool:
    return verdict.confidences.max().item() < CLEAR_SHARE * verdict.listed


def hard_spots(spots: Sequence[Spot], verdicts: Sequence[Verdict], vocabulary: Vocabulary) -> Iterator[HardSpot]:
    """Yield the spots that get a gloss. The words within a phrase get none, even if the phrase is an easy one."""
    phrase_end = (0, 0)
    for spot, verdict in zip(spots, verdicts, strict=True):
        if (spot.paragraph, spot.place[0]) < phrase_end:
            continue
        senses = verdict.candidates.senses
        if spot.is_phrase or spot.is_compound:
            if verdict.fits:
                phrase_end = (spot.paragraph, spot.place[1])
                if vocabulary.is_hard_phrase(spot.query.word, senses[ranked_meanings(verdict)[0].place], senses):
                    yield HardSpot(spot, verdict, "phrase")
        elif vocabulary.is_hard(fold(spot.query.word)):
            yield HardSpot(spot, verdict, "rare word")
        elif verdict.fits and _rare_chance(verdict.candidates, verdict.probabilities, vocabulary) >= MIN_RARE_CHANCE:
            best = ranked_meanings(verdict)[0].place
            if vocabulary.rare_senses(senses)[best] and verdict.confidences[best] >= MIN_RARE_CONFIDENCE:
                yield HardSpot(spot, verdict, "rare sense")


def _rare_chance(use: Candidates, probabilities: Tensor, vocabulary: Vocabulary) -> float:
    """Return the probability of the meanings that are rare in every dictionary that has them."""
    are_rare, chances = vocabulary.rare_senses(use.senses), probabilities.tolist()
    rare = [meaning for meaning in use.listing.meanings if all(are_rare[place] for place in meaning)]
    return sum(chances[place] for meaning in rare for place in meaning)
