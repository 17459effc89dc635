"""Choosing a definition for each of a word's groups, so that no two are alike."""

from collections.abc import Sequence

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from semgen_hf.data.corpora.sense_uses import sense_text
from semgen_hf.data.entry import text_key
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.modeling.queries import Query, Request

from .labellers import Labeller

CONTRAST = 0.5  # How much it counts against a text that it also suits another group
LIKELIHOOD = 0.1  # The weight of the generator's own score
_NOT_ITS_OWN = -10.0  # The score of a text that was written only for other groups


def request_for(query: Query) -> Request:
    return {"word": query.word, "context": query.context, "span": query.span}


def label_groups(
    typical: Sequence[Sequence[Query]], centres: Tensor, writer: Labeller, encoder: SenseEncoder
) -> list[str]:
    """Return a different written definition for each group."""
    return distinct_labels(*scored_candidates(typical, centres, writer, encoder))


def scored_candidates(
    typical: Sequence[Sequence[Query]], centres: Tensor, writer: Labeller, encoder: SenseEncoder
) -> tuple[list[str], Tensor]:
    """Return the candidates that the writer proposes for each group's `typical` lines, and each group's score of each.

    A text scores well if it is near the group's centre and far from the other centres. `centres` may have more rows
    than `typical`, for groups that need no label.
    """
    lines = [(group, query) for group, queries in enumerate(typical) for query in queries]
    written = writer.candidates([request_for(query) for _, query in lines])
    texts = {
        text_key(candidate["generated_text"]): candidate["generated_text"]
        for candidates in written
        for candidate in candidates
    }
    columns = {key: column for column, key in enumerate(texts)}
    scores = torch.full((len(typical), len(texts)), _NOT_ITS_OWN)
    for (group, _), candidates in zip(lines, written, strict=True):
        for candidate in candidates:
            place = group, columns[text_key(candidate["generated_text"])]
            scores[place] = scores[place].clamp(min=LIKELIHOOD * candidate["score"])

    cosines = centres @ encoder.sense_texts([sense_text([lines[0][1].word], text) for text in texts.values()]).T
    for group, row in enumerate(scores):
        others = torch.cat([cosines[:group], cosines[group + 1 :]])
        row += cosines[group] - (CONTRAST * others.amax(0) if len(others) else 0)
    return list(texts.values()), scores


def distinct_labels(labels: Sequence[str], scores: Tensor) -> list[str]:
    """Return a label for each row of scores, so that no two rows share one."""
    chosen = dict(zip(*linear_sum_assignment(scores, maximize=True), strict=True))
    # With more groups than texts, a number tells them apart.
    return [
        labels[chosen[group]] if group in chosen else f"{labels[int(row.argmax())]} ({group + 1})"
        for group, row in enumerate(scores)
    ]
