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
STATES_PENALTY = 1.0  # For inputs of length 1, this suits a map that explains about half of its targets.


class AlignmentQuality(TypedDict):
    """How well an alignment maps words that it was not fitted on.

    `top_1` and `top_10` are the percentages of those words whose true vector is the nearest, or among the ten nearest,
    to where they land.
    """

    shared_words: int
    held_out_words: int
    cosine: float
    top_1: float
    top_10: float
    trusted: bool


class PoorAlignmentWarning(UserWarning):
    """The warning for an alignment whose held-out words do not land near their true vectors."""

    topic = "poor alignment"


class TooFewWordsError(ValueError):
    """The error for two spaces that share too few words to be aligned."""


@dataclass(frozen=True)
class DirectionMap:
    """A linear map from directions in one space to directions in another, fitted by ridge regression."""

    centre: Tensor
    spread: Tensor
    weight: Tensor
    bias: Tensor

    def __call__(self, vectors: Tensor) -> Tensor:
        x = F.normalize((vectors - self.centre) / self.spread, dim=-1)
        return F.normalize(F.linear(x, self.weight, self.bias), dim=-1)


@dataclass(frozen=True)
class Alignment(DirectionMap):
    """A map to word vectors. Its `quality` is measured on up to a tenth of the words, which it is not fitted on."""

    length: Tensor
    quality: AlignmentQuality

    def __call__(self, vectors: Tensor) -> Tensor:
        """Return the mapped vectors at the target's typical length, since a regression shrinks towards the mean."""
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
    """Fit a map from `source` to `target` on the words that they share, and warn if it is too poor to trust."""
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
    """Map the target's row of each shared word to its row in the source.

    If the source has a word in several cases, the target's spelling is taken, or else the first.
    """
    shared: dict[int, int] = {}
    for source_row, word in enumerate(source.words):
        if (target_row := target.find(word)) is not None and (
            target_row not in shared or word == target.words[target_row]
        ):
            shared[target_row] = source_row
    return shared


def is_same_space(first: WordTable, second: WordTable) -> bool:
    """Return whether two tables give nearly the same directions to the words that they share."""
    if first.words == second.words and first.values.equal(second.values):
        return True
    shared = shared_rows(first, second) if first.size == second.size else {}
    cosines = torch.cosine_similarity(first.rows([*shared.values()]), second.rows([*shared])) if shared else None
    return cosines is not None and bool(cosines.median() > 0.99)


def fit_map(x: Tensor, y: Tensor, are_states: bool) -> DirectionMap:
    """Fit a map from the directions of `x` to those of `y`. Hidden states are centred and scaled first."""
    from sklearn.linear_model import Ridge, RidgeCV  # Slow to import

    centre, spread = (x.mean(0), x.std(0) + 1e-6) if are_states else (torch.zeros(()), torch.ones(()))
    # A search for the penalty takes ten times as long, and each of a model's layers needs two maps.
    ridge = Ridge(STATES_PENALTY) if are_states else RidgeCV(np.logspace(-3, 2, 6))
    ridge.fit(F.normalize((x - centre) / spread).double().numpy(), F.normalize(y).double().numpy())
    return DirectionMap(centre, spread, torch.tensor(ridge.coef_).float(), torch.tensor(ridge.intercept_).float())


def fit_alignment(x: Tensor, y: Tensor, rows: Sequence[int], target: WordTable, are_states: bool = False) -> Alignment:
    """Fit an alignment from `x` to `y`, and measure its quality on held-out words.

    `rows` gives the target's row of the word that each pair of vectors stands for. A word may come more than once.
    """
    words = sorted(set(rows), key=lambda row: split_hash(target.words[row]))
    if len(words) < MIN_SHARED:
        raise TooFewWordsError(
            f"The vectors share {len(words)} word(s) with the model, and aligning them takes {MIN_SHARED} at "
            "least, and thousands to do it well. Give a larger vocabulary in the model's language."
        )
    held = words[: min(MAX_TESTED, len(words) // 10)]
    places = {row: place for place, row in enumerate(rows)}
    is_fitted = ~torch.isin(torch.tensor(rows), torch.tensor(held))
    fitted = fit_map(x[is_fitted], y[is_fitted], are_states)
    quality = AlignmentQuality(
        shared_words=len(words), held_out_words=len(held), cosine=0.0, top_1=0.0, top_10=0.0, trusted=False
    )
    alignment = Alignment(**vars(fitted), length=target.rows(words[len(held) :]).norm(dim=1).median(), quality=quality)

    cosines = F.normalize(alignment(x[[places[row] for row in held]])) @ F.normalize(target.rows()).T
    true_cosines = cosines[range(len(held)), held]
    ranks = (cosines > true_cosines[:, None]).sum(1)
    top_1, top_10 = (100 * float((ranks < top).float().mean()) for top in (1, 10))
    quality |= {"cosine": float(true_cosines.mean()), "top_1": top_1, "top_10": top_10}
    quality["trusted"] = top_10 >= TRUSTED_TOP_10
    return alignment
