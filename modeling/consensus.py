"""Choosing among beams by their agreement with the model's other guesses.

Beams differ little, and the likeliest is often one odd guess. Short texts that each open with another token
show what else the model has in mind, and the beam that shares most words with them is more often right.
"""

import re
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import LogitsProcessor

NUM_GUESSES = 8
GUESS_LENGTH = 12


class BranchLogitsProcessor(LogitsProcessor):
    """Makes the n-th of a row's `NUM_GUESSES` copies open with its n-th best token."""

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        if input_ids.shape[1] > 1:
            return scores
        ranks = torch.arange(len(scores), device=scores.device)[:, None] % NUM_GUESSES
        openers = scores.topk(NUM_GUESSES).indices.gather(1, ranks)
        return (scores - 1e4).scatter(1, openers, 0.0)  # The others stay possible, in case the opener is banned.


def rank_by_agreement(candidates: Sequence[str], guesses: Sequence[str]) -> list[int]:
    """The candidates' positions, by their summed word overlap (F1) with the guesses. Ties keep their order."""
    ours, theirs = ([Counter(re.findall(r"\w+", text)) for text in texts] for texts in (candidates, guesses))
    agreement = [sum(2 * (a & b).total() / max(1, a.total() + b.total()) for b in theirs) for a in ours]
    return sorted(range(len(candidates)), key=lambda position: -agreement[position])
