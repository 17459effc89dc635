"""The interface of everything that chooses among a word's senses. Its callers need not know which kind they have."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from torch import Tensor

from .candidates import Candidates


class Verdict(NamedTuple):
    """A judge's answer for one use. Each tensor has a probability for each of the candidate senses."""

    candidates: Candidates
    probabilities: Tensor  # For any word of running text
    if_hard: Tensor  # For a word that a reader stumbles over, which is less often in its usual sense
    fits: bool  # It is false where the use probably has none of these senses.


class Judge(Protocol):
    def __call__(self, uses: Sequence[Candidates]) -> list[Verdict]:
        """Return a verdict for each use. A use with no candidate senses gets one in which nothing fits."""
