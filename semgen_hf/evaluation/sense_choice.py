"""How often look-up's answer is one that a file lists as right, and how honest its confidence is."""

from collections.abc import Sequence

import numpy as np

from semgen_hf.data.bootstrap import Score, Scores, mean_with_interval
from semgen_hf.data.tables.row import Cells
from semgen_hf.dictionaries.articles import without_labels
from semgen_hf.lookup.answers import GENERATED

HIGH_CONFIDENCE = 0.9
BINS = 5


def sense_choice_scores(rows: Sequence[Cells], answers: Sequence[Cells]) -> Scores:
    """Return percentages of the rows. Each has the definitions that are `right`, so no generated answer can be."""
    hits = np.array([_is_among(answer["definition"], row["right"]) for row, answer in zip(rows, answers, strict=True)])
    confidences = np.array([answer["confidence"] or 0.0 for answer in answers])
    is_generated = np.array([answer["source"] == GENERATED for answer in answers])
    is_unknown = np.array([answer["definition"] is None for answer in answers])
    is_listed = ~is_generated & ~is_unknown
    is_sure = is_listed & (confidences >= HIGH_CONFIDENCE)
    bins = np.minimum(confidences[is_listed] * BINS, BINS - 1).astype(int)
    gaps = np.abs(np.bincount(bins, (confidences - hits)[is_listed]))
    return {
        "Right": mean_with_interval((100.0 * hits).tolist(), [row["word"] for row in rows]),
        "Generated": Score(value=100 * is_generated.mean()),
        "Not known": Score(value=100 * is_unknown.mean()),
        "Confidence of 0.9 or more": Score(value=100 * is_sure.mean()),
        "Right among those": Score(value=100 * hits[is_sure].sum() / max(1, is_sure.sum())),
        "Calibration error": Score(value=100 * gaps.sum() / max(1, is_listed.sum())),
    }


def _is_among(definition: str | None, right: Sequence[str]) -> bool:
    """Return whether a definition is one of the right ones, which may still open with their labels."""
    return any(definition in (text, without_labels(text)[0]) for text in right)
