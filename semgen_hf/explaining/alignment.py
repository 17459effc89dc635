"""A linear map from a user's vector space into a model's, fitted on the words that they share."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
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


class TooFewWordsError(ValueError):
    """Two spaces share too few words to be aligned."""


@dataclass(frozen=True)
class DirectionMap:
    """Ridge regression between directions."""

    centre: Tensor
    spread: Tensor
    weight: Tensor
    bias: Tensor

    def __call__(self, vectors: Tensor) -> Tensor:
        x = F.normalize((vectors - self.centre) / self.spread, dim=-1)
        return F.normalize(F.linear(x, self.weight, self.bias), dim=-1)


@dataclass(frozen=True)
class Alignment(DirectionMap):
    """A map to word vectors. `quality` is measured on a tenth that it is not fitted on."""

    length: Tensor
    quality: AlignmentQuality

    def __call__(self, vectors: Tensor) -> Tensor:
        """At the typical length of the target's vectors, since a regression shrinks towards the mean."""
        return super().__call__(vectors) * self.length

    def warn_if_poor(self) -> None:
        if not self.quality["trusted"]:
            warnings.warn(
                f"The alignment is too poor to trust: {self.quality['top_10']:.0f}% of held-out words land among "
                f"the ten nearest to themselves, and {TRUSTED_TOP_10:.0f}% are needed.",
                PoorAlignmentWarning,
                stacklevel=2,
            )


def align(source: WordTable, target: WordTable) -> Alignment:
    shared = shared_rows(source, target)
    rows = list(shared)[:MAX_SHARED]
    try:
        alignment = fit_alignment(source.rows([shared[row] for row in rows]), target.rows(rows), rows, target)
    except TooFewWordsError as error:
        raise TooFewWordsError(f"{error} {source.sample()}") from None
    alignment.quality["shared_words"] = len(shared)
    alignment.warn_if_poor()
    return alignment


def shared_rows(source: WordTable, target: WordTable) -> dict[int, int]:
    """From the target's row to the source's. Of a word in several cases, the target's counts, or else the first."""
    shared: dict[int, int] = {}
    for row, word in enumerate(source.words):
        if (own := target.find(word)) is not None and (own not in shared or word == target.words[own]):
            shared[own] = row
    return shared


def is_same_space(first: WordTable, second: WordTable) -> bool:
    shared = shared_rows(first, second) if first.size == second.size else {}
    cosines = torch.cosine_similarity(first.rows([*shared.values()]), second.rows([*shared])) if shared else None
    return cosines is not None and bool(cosines.median() > 0.99)


def fit_map(x: Tensor, y: Tensor, standardise: bool) -> DirectionMap:
    from sklearn.linear_model import RidgeCV  # Slow to import

    centre, spread = (x.mean(0), x.std(0) + 1e-6) if standardise else (torch.zeros(()), torch.ones(()))
    ridge = RidgeCV(np.logspace(-3, 2, 6)).fit(F.normalize((x - centre) / spread).double(), F.normalize(y).double())
    return DirectionMap(centre, spread, torch.tensor(ridge.coef_).float(), torch.tensor(ridge.intercept_).float())


def fit_alignment(x: Tensor, y: Tensor, rows: Sequence[int], target: WordTable, standardise: bool = False) -> Alignment:
    """From `x` to `y`, which stand for the words in the target's `rows`. A word may come more than once."""
    words = sorted(set(rows), key=lambda row: split_hash(target.words[row]))
    if len(words) < MIN_SHARED:
        raise TooFewWordsError(
            f"The vectors share {len(words)} word(s) with the model, and aligning them takes {MIN_SHARED} at "
            "least, and thousands to do it well. Give a larger vocabulary in the model's language."
        )
    held, places = words[: min(MAX_TESTED, len(words) // 10)], {row: place for place, row in enumerate(rows)}
    is_fitted = ~torch.isin(torch.tensor(rows), torch.tensor(held))
    fitted = fit_map(x[is_fitted], y[is_fitted], standardise)
    quality = AlignmentQuality(
        shared_words=len(words), held_out_words=len(held), cosine=0.0, top_1=0.0, top_10=0.0, trusted=False
    )
    alignment = Alignment(**vars(fitted), length=target.rows(words[len(held) :]).norm(dim=1).median(), quality=quality)

    cosines = F.normalize(alignment(x[[places[row] for row in held]])) @ F.normalize(target.rows()).T
    own_cosines = cosines[range(len(held)), held]
    ranks = (cosines > own_cosines[:, None]).sum(1)
    top_1, top_10 = (100 * float((ranks < top).float().mean()) for top in (1, 10))
    quality |= {"cosine": float(own_cosines.mean()), "top_1": top_1, "top_10": top_10}
    quality["trusted"] = top_10 >= TRUSTED_TOP_10
    return alignment
