"""The interface of everything that chooses among a word's senses. Its callers need not know which kind they have."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from torch import Tensor

from .candidates import Candidates

MIN_FITTING = 0.5  # Nothing fits where the chance that any listed sense is right is lower.
# Our models know a rarer word too little to overrule its dictionary, or to write a better definition.
RARE_ZIPF, MIN_FITTING_IF_RARE = 3.5, 0.03


class Evidence(NamedTuple):
    """What a judge has measured, by name: values for each sense, and values for the use as a whole."""

    of_senses: dict[str, Tensor]
    of_use: dict[str, float]


class Verdict(NamedTuple):
    """A judge's answer for one use. Each tensor has a value for each of the candidate senses."""

    candidates: Candidates
    evidence: Evidence
    probabilities: Tensor  # Among the listed senses
    listed: float  # The chance that any of the senses is right
    confidences: Tensor  # The chance that a sense is right. Several that are alike can all be.
    error: str | None = None  # Why a reader that was asked gave no answer. The verdict is then the earlier judges'.

    @property
    def fits(self) -> bool:
        return self.listed >= self.min_fitting

    @property
    def min_fitting(self) -> float:
        use = self.candidates
        is_rare = (use.zipf < RARE_ZIPF or "-" in use.query.word) and not (use.is_phrase or use.is_like_name)
        return MIN_FITTING_IF_RARE if is_rare else MIN_FITTING


class Judge(Protocol):
    def __call__(self, uses: Sequence[Candidates]) -> list[Verdict]:
        """Return a verdict for each use. A use with no candidate senses gets one in which nothing fits."""
