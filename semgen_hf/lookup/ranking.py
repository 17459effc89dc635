"""From the cosines of a use with its candidate senses, to their probabilities."""

from collections.abc import Sequence
from math import log, log1p

import torch
from torch import Tensor

from .dictionary import Sense

# `python -m semgen_hf.recipes.lookup_scores --fit` gives these, from validation data.
WEIGHTS = (13.42, 0.37, -0.94)  # Of the cosine, the log of the sense's count, and the log of its rank
MIN_FITTING_COSINE = 0.383


def evidence(cosines: Tensor, senses: Sequence[Sense]) -> Tensor:
    """A row for each sense, with a column for each weight."""
    return torch.column_stack([cosines, torch.tensor([(log1p(sense.count), log(sense.rank)) for sense in senses])])


def probabilities(cosines: Tensor, senses: Sequence[Sense]) -> Tensor:
    return (evidence(cosines, senses) @ torch.tensor(WEIGHTS)).softmax(0)
