"""A linear map from a user's vector space into a model's, fitted on the words that they share."""

import warnings
from typing import TypedDict

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.data.entry import split_hash
from semgen_hf.modeling.word_table import WordTable

MIN_SHARED, MAX_SHARED, MAX_TESTED = 20, 30_000, 1000
TRUSTED_TOP_10 = 50.0


class AlignmentQuality(TypedDict):
    """`top_1` and `top_10` are the percentages of held-out words that land so near to themselves."""

    shared_words: int
    held_out_words: int
    cosine: float
    top_1: float
    top_10: float
    trusted: bool


class PoorAlignmentWarning(UserWarning):
    """Held-out words do not land near themselves."""


class Alignment:
    """Ridge regression between the vectors' directions. `quality` is measured on a tenth that it is not fitted on."""

    def __init__(self, source: WordTable, target: WordTable) -> None:
        from sklearn.linear_model import RidgeCV  # Slow to import

        shared: dict[int, int] = {}
        for row, word in enumerate(source.words):
            # Of a word in several cases, the target's own spelling counts, or else the first.
            if (own := target.find(word)) is not None and (own not in shared or word == target.words[own]):
                shared[own] = row
        if len(shared) < MIN_SHARED:
            raise ValueError(
                f"The vectors share {len(shared)} word(s) with the model, and aligning them takes {MIN_SHARED} at "
                f"least, and thousands to do it well. Give a larger vocabulary in the model's language. "
                + source.sample()
            )
        order = sorted(list(shared)[:MAX_SHARED], key=lambda row: split_hash(target.words[row]))
        count = min(MAX_TESTED, len(order) // 10)
        held, fitted = order[:count], order[count:]
        x, y = source.rows([shared[row] for row in fitted]), target.rows(fitted)
        ridge = RidgeCV(np.logspace(-3, 2, 6)).fit(F.normalize(x).double(), F.normalize(y).double())
        self.weight, self.bias = torch.tensor(ridge.coef_).float(), torch.tensor(ridge.intercept_).float()
        self.length = y.norm(dim=1).median()

        cosines = F.normalize(self(source.rows([shared[row] for row in held]))) @ F.normalize(target.rows()).T
        own_cosines = cosines[range(count), held]
        ranks = (cosines > own_cosines[:, None]).sum(1)
        top_1, top_10 = (100 * float((ranks < top).float().mean()) for top in (1, 10))
        self.quality: AlignmentQuality = {
            "shared_words": len(shared),
            "held_out_words": count,
            "cosine": float(own_cosines.mean()),
            "top_1": top_1,
            "top_10": top_10,
            "trusted": top_10 >= TRUSTED_TOP_10,
        }
        if not self.quality["trusted"]:
            warnings.warn(
                f"The alignment is too poor to trust: {self.quality['top_10']:.0f}% of held-out words land among "
                f"the ten nearest to themselves, and {TRUSTED_TOP_10:.0f}% are needed.",
                PoorAlignmentWarning,
                stacklevel=2,
            )

    def __call__(self, vectors: Tensor) -> Tensor:
        """At the typical length of the target's vectors, since a regression shrinks towards the mean."""
        return F.normalize(F.linear(F.normalize(vectors, dim=-1), self.weight, self.bias), dim=-1) * self.length
