"""How well each attribute can be read from each area: Table 4 of the DWE paper."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import TypedDict

import numpy as np
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from semgen_hf.data.attributes import LabelledWords
from semgen_hf.modeling.configuration_dwe import UNSEEN

FOLDS, MIN_PROBED, CHANCE = 5, 3, 50.0
DRAWS = 3  # Each accuracy is the mean over this many balanced samples of the words.

# A probe table has the accuracy in percent for each area and attribute, or None where the words are too few.
ProbeTable = dict[str, dict[str, float | None]]


class ProbeReport(TypedDict):
    """The probes' accuracy, with all that it takes to weigh it."""

    probes: ProbeTable
    probe_intervals: dict[str, dict[str, tuple[float, float] | None]]  # 95%, in the same shape
    probe_words: dict[str, int]  # For each attribute, the probed words that have it. As many others lack it.
    probe_folds: int  # How many rotations were probed, each on words that it was not fitted to
    doubts: list[str]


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
            accuracies = (_accuracy(z[rows][:, dimensions], labels[rows], min(FOLDS, count), seed) for rows in draws)
            table[area][attribute] = fmean(accuracies) if count >= MIN_PROBED and dimensions else None
    return table


def probed_counts(words: LabelledWords) -> dict[str, int]:
    """Return for each attribute the size of the smaller class, which is how many words of each class are probed."""
    counts = words.labels.sum(0).long().tolist()
    return {name: min(count, len(words.words) - count) for name, count in zip(words.attributes, counts, strict=True)}


def probe_report(folds: Sequence[tuple[ProbeTable, Mapping[str, int]]]) -> ProbeReport:
    """Pool the tables of rotations that were probed on different words, each of which comes with its counts."""
    areas, attributes = list(folds[0][0]), list(folds[0][1])
    report = ProbeReport(probes={}, probe_intervals={}, probe_words={}, probe_folds=len(folds), doubts=[])
    for area, attribute in product(areas, attributes):
        scored = [
            (value, counts[attribute]) for table, counts in folds if (value := table[area][attribute]) is not None
        ]
        words = sum(count for _, count in scored)
        accuracy = sum(value * count for value, count in scored) / words if words else None
        report["probes"].setdefault(area, {})[attribute] = accuracy
        report["probe_intervals"].setdefault(area, {})[attribute] = (
            None if accuracy is None else _interval(accuracy, 2 * words)
        )
        report["probe_words"][attribute] = max(words, report["probe_words"].get(attribute, 0))
    report["doubts"] = [doubt for area in attributes for doubt in _doubts(area, report)]
    return report


def _interval(accuracy: float, words: int) -> tuple[float, float]:
    low, high = binomtest(round(accuracy * words / 100), words).proportion_ci(method="wilson")
    return 100 * float(low), 100 * float(high)


def _doubts(area: str, report: ProbeReport) -> Iterator[str]:
    """Yield a sentence for each way in which an area fails to carry its own attribute."""
    row, interval = report["probes"][area], report["probe_intervals"][area][area]
    if (own := row[area]) is None or interval is None:
        yield f"The area {area} could not be probed, for lack of dimensions or of words."
        return
    if interval[0] <= CHANCE:
        yield f"The area {area} is no better than chance: {own:.1f}, from {interval[0]:.1f} to {interval[1]:.1f}."
    for other, accuracy in row.items():
        if accuracy is not None and accuracy > own:
            yield f"The area {area} predicts {other} better than its own attribute: {accuracy:.1f} against {own:.1f}."
        elif other != area and (rival := report["probe_intervals"][area][other]) and rival[1] >= interval[0]:
            yield f"The area {area} predicts {other} about as well as its own attribute: their intervals overlap."


def _accuracy(features: np.ndarray, labels: np.ndarray, folds: int, seed: int) -> float:
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    splits = StratifiedKFold(folds, shuffle=True, random_state=seed)
    return 100 * float(cross_val_score(probe, features, labels, cv=splits).mean())


def probe_summary(table: ProbeTable) -> dict[str, float]:
    """Return the mean accuracy on an area's own attribute, on the other attributes, and from the Unseen area."""
    groups: dict[str, list[float]] = {"own": [], "others": [], UNSEEN: []}
    for area, row in table.items():
        for attribute, accuracy in row.items():
            if accuracy is not None:
                groups[UNSEEN if area == UNSEEN else "own" if area == attribute else "others"].append(accuracy)
    return {name: fmean(accuracies) for name, accuracies in groups.items() if accuracies}
