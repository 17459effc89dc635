"""How well each attribute can be read from each area: Table 4 of the DWE paper."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from semgen_hf.data.attributes import LabelledWords
from semgen_hf.modeling.configuration_dwe import UNSEEN

FOLDS = 5
DRAWS = 3  # Each accuracy is the mean over this many balanced samples of the words.

# A probe table has the accuracy in percent for each area and attribute, or None where the words are too few.
ProbeTable = dict[str, dict[str, float | None]]


def probe_table(
    words: LabelledWords, rotation: Tensor, areas: Mapping[str, Sequence[int]], seed: int = 0
) -> ProbeTable:
    """Return how accurately each attribute can be read from each area of the rotated vectors.

    The probes are standardised logistic regressions, cross-validated within `words`, with as many negatives as
    positives.
    """
    z, random = (words.vectors @ rotation.detach().cpu()).numpy(), np.random.default_rng(seed)
    table: ProbeTable = {area: {} for area in areas}
    for attribute, labels in zip(words.attributes, words.labels.T.numpy(), strict=True):
        classes = [np.flatnonzero(labels == value) for value in (0, 1)]
        count = min(map(len, classes))
        draws = [np.concatenate([random.choice(c, count, replace=False) for c in classes]) for _ in range(DRAWS)]
        for area, dimensions in areas.items():
            accuracies = (_accuracy(z[rows][:, dimensions], labels[rows], seed) for rows in draws)
            table[area][attribute] = fmean(accuracies) if count >= FOLDS and dimensions else None
    return table


def _accuracy(features: np.ndarray, labels: np.ndarray, seed: int) -> float:
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    return 100 * float(cross_val_score(probe, features, labels, cv=folds).mean())


def probe_summary(table: ProbeTable) -> dict[str, float]:
    """Return the mean accuracy on an area's own attribute, on the other attributes, and from the Unseen area."""
    groups: dict[str, list[float]] = {"own": [], "others": [], UNSEEN: []}
    for area, row in table.items():
        for attribute, accuracy in row.items():
            if accuracy is not None:
                groups[UNSEEN if area == UNSEEN else "own" if area == attribute else "others"].append(accuracy)
    return {name: fmean(accuracies) for name, accuracies in groups.items() if accuracies}
