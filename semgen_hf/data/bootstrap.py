"""Confidence intervals, by SciPy's bootstrap."""

from collections.abc import Callable, Sequence
from typing import NotRequired, TypedDict

import numpy as np

RESAMPLES = 1000


class Score(TypedDict):
    """A metric's value. If it is a mean over rows, `low` and `high` bound its 95% interval."""

    value: float
    low: NotRequired[float]
    high: NotRequired[float]


Scores = dict[str, Score]


def mean_with_interval(scores: Sequence[float], groups: Sequence[str], seed: int = 0) -> Score:
    """Return the mean and its 95% interval. Rows of one group, such as one sense, are resampled together."""
    _, group_of = np.unique(groups, return_inverse=True)
    totals, sizes = np.bincount(group_of, scores), np.bincount(group_of)
    low, high = interval(lambda drawn: totals[drawn].sum() / sizes[drawn].sum(), [len(totals)], seed)
    return {"value": float(np.mean(scores)), "low": low, "high": high}


def interval(statistic: Callable[..., float], sizes: Sequence[int], seed: int = 0) -> tuple[float, float]:
    """Return a statistic's 95% interval.

    `sizes` gives the size of each sample. `statistic` is called with an array of drawn indices for each sample.
    """
    from scipy import stats  # It takes half a second to import.

    samples = [np.arange(size) for size in sizes]
    if min(sizes) < 2:  # SciPy refuses a sample that has no spread to estimate.
        return (float(statistic(*samples)),) * 2
    result = stats.bootstrap(samples, statistic, n_resamples=RESAMPLES, batch=100, method="percentile", rng=seed)
    return float(result.confidence_interval.low), float(result.confidence_interval.high)
