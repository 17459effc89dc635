"""Confidence intervals for a mean over rows."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

RESAMPLES = 1000


class Score(TypedDict):
    """A mean over rows has its 95% interval."""

    value: float
    low: NotRequired[float]
    high: NotRequired[float]


Scores = dict[str, Score]


def mean_with_interval(scores: Sequence[float], groups: Sequence[str], seed: int = 0) -> Score:
    """The mean and its 95% interval. Rows of one group, such as one sense, are resampled together."""
    _, group_of = np.unique(groups, return_inverse=True)
    totals, sizes = np.bincount(group_of, scores), np.bincount(group_of)
    random = np.random.default_rng(seed)
    draws = (random.integers(len(totals), size=len(totals)) for _ in range(RESAMPLES))
    low, high = np.percentile([totals[draw].sum() / sizes[draw].sum() for draw in draws], [2.5, 97.5])
    return {"value": float(np.mean(scores)), "low": float(low), "high": float(high)}
