"""The judge that has a model read the sentence together with the encoder's shortlist of senses."""

from collections.abc import Callable, Sequence
from functools import cache
from math import log
from typing import Protocol

import torch
from torch import Tensor

from semgen_hf.chat.chat import Failure
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.language.parts_of_speech import name_of
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.processing_judge import CandidateSense
from semgen_hf.modeling.queries import Query

from .judge import Evidence, Verdict
from .weighing import Calibration, is_weighable, penalties, weigh

SHORTLIST = 6
# The reader is not asked if the first judge is this sure of one meaning among the listed, and that the sense is listed.
SURE_OF_MEANING, SURE_OF_LISTING = 0.85, 0.6
# A second reader costs far more, so it is asked only between this chance of a listed sense and this confidence.
SURELY_UNLISTED, SURE_AFTER_READING = 0.1, 0.8
# A meaning that is less likely is left out of a shortlist, which makes the question shorter.
HOPELESS, HOPELESS_AFTER_READING = 0.01, 0.03
UNREAD = log(0.03)  # The most that a sense outside the shortlist gets from the reader
UNCALIBRATED = Calibration(
    ranking={"first judge": 1.0, "reader": 0.5},
    listed={"first judge": 1.0},
    listed_phrase={"first judge": 0.5, "none": -0.5},
    right={"agreement": 1.0},
)
# A chat model's logits lie much further apart than its accuracy warrants, and it is slow to answer "none of these".
UNCALIBRATED_CHAT = Calibration(
    ranking={"first judge": 0.8, "reader": 0.4},
    listed={"first judge": 1.0, "none": -0.15, "bias": -0.8},
    listed_phrase={"first judge": 0.8, "none": -0.25, "bias": -0.8},
    right={"agreement": 0.6},
)


class Reader(Protocol):
    """A model that answers multiple-choice questions about senses."""

    @property
    def calibration(self) -> Settings | None: ...

    def __call__(
        self, queries: Sequence[Query], shortlists: Sequence[Sequence[CandidateSense]]
    ) -> Sequence[Tensor | Failure]:
        """Return the logits of each query's answers: first "none of these", and then its senses."""


class ReadingJudge:
    """A judge that asks a reader wherever earlier judges are unsure, and weighs what they and the reader say.

    `load` returns the reader, or None if it cannot be had. It is not called until a use needs it.
    """

    def __init__(self, load: Callable[[], Reader | None], uncalibrated: Calibration = UNCALIBRATED) -> None:
        self.reader, self.uncalibrated = cache(load), uncalibrated

    def reconsider(self, earlier: Sequence[Verdict]) -> list[Verdict]:
        verdicts = list(earlier)
        unsure = [place for place, verdict in enumerate(verdicts) if is_unsure(verdict)]
        if unsure and (reader := self.reader()):
            calibration = Calibration(**reader.calibration) if reader.calibration else self.uncalibrated
            for place, evidence in zip(unsure, read([verdicts[place] for place in unsure], reader), strict=True):
                if isinstance(evidence, Failure):
                    verdicts[place] = verdicts[place]._replace(error=evidence.reason)
                else:
                    verdicts[place] = weigh(verdicts[place].candidates, evidence, calibration)
        return verdicts


def is_unsure(verdict: Verdict) -> bool:
    """Return whether the verdict leaves a doubt, between different meanings or over whether any of them is right.

    The encoder tells poorly whether a phrase is meant, so that is always in doubt until a reader has seen it.
    """
    if not (is_weighable(verdict.candidates) and verdict.listed > 0):
        return False
    surest = verdict.confidences.max().item()
    if _was_read(verdict):
        return verdict.listed > SURELY_UNLISTED and surest < SURE_AFTER_READING
    return surest < SURE_OF_MEANING * verdict.listed or verdict.listed < SURE_OF_LISTING or verdict.candidates.is_phrase


def _was_read(verdict: Verdict) -> bool:
    return "reader" in verdict.evidence.of_senses


def read(verdicts: Sequence[Verdict], reader: Reader) -> list[Evidence | Failure]:
    """Ask the reader about each use, and return its answers together with the earlier judges'."""
    shortlists = list(map(shortlist_of, verdicts))
    shown = [
        [as_shown(verdict.candidates.senses[meaning[0]]) for meaning in shortlist]
        for verdict, shortlist in zip(verdicts, shortlists, strict=True)
    ]
    answers = reader([verdict.candidates.query for verdict in verdicts], shown)
    return [
        logits if isinstance(logits, Failure) else _evidence(verdict, shortlist, logits)
        for verdict, shortlist, logits in zip(verdicts, shortlists, answers, strict=True)
    ]


def shortlist_of(verdict: Verdict) -> list[list[int]]:
    """Return the likeliest meanings, each as the places of its senses with the likeliest first."""
    chances = verdict.probabilities.tolist()
    meanings = [sorted(meaning, key=lambda place: -chances[place]) for meaning in verdict.candidates.listing.meanings]
    meanings.sort(key=lambda meaning: -sum(chances[place] for place in meaning))
    least = HOPELESS_AFTER_READING if _was_read(verdict) else HOPELESS
    return [meaning for rank, meaning in enumerate(meanings[:SHORTLIST]) if rank < 2 or chances[meaning[0]] >= least]


def as_shown(sense: Sense) -> CandidateSense:
    """Return what the reader is shown of a sense."""
    synonyms = [word for word in sense.synonyms if word.lower() != sense.word.lower()]
    labels = () if sense.synonyms else sense.labels  # It was trained without WordNet's labels, which are few.
    pos = name_of(sense.pos) or sense.pos
    return CandidateSense(definition=sense.wording, pos=pos, labels=labels, synonyms=synonyms)


def _evidence(first: Verdict, shortlist: list[list[int]], logits: Tensor) -> Evidence:
    use, logs = first.candidates, logits[1:].log_softmax(0)
    from_reader = torch.full([len(use.senses)], min(UNREAD, logs.min().item()))
    for meaning, value in zip(shortlist, logs, strict=True):
        from_reader[meaning] = value
    # Weighing subtracts the penalties again, so they are added back here.
    of_senses = {"first judge": first.probabilities.clamp(min=1e-9).log() + penalties(use), "reader": from_reader}
    # A reader may favour the first letter, and a weight on this takes that out again.
    of_senses["shown first"] = torch.zeros(len(use.senses)).index_fill(0, torch.tensor(shortlist[0]), 1)
    of_use = {
        "bias": 1.0,
        "first judge": torch.tensor(first.listed).logit(1e-4).item(),
        "none": (logits[0] - logits[1:].logsumexp(0)).item(),
    }
    return Evidence(of_senses, of_use)
