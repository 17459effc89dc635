"""Fitting a judge's `Calibration` to uses whose right senses are known."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from semgen_hf.lookup.candidates import Candidates
from semgen_hf.lookup.judge import Evidence
from semgen_hf.lookup.weighing import Calibration, Weights, clues_to_right, penalties, weigh

PULL_TO_START = 0.05  # This keeps a weight near its start where few uses say anything of it.
SENSES_WITH_CONFIDENCE = 2  # Only the likeliest senses' confidences are ever shown without a doubt.


class Example(NamedTuple):
    """A use with a judge's evidence, and for each sense whether it is right."""

    use: Candidates
    evidence: Evidence
    is_right: Tensor
    source: str


def fitted(examples: Sequence[Example], start: Calibration, unranked: Container[str] = ()) -> Calibration:
    """Return the calibration under which the right answers are likeliest. `unranked` sources fit only confidence."""
    # SemCor tags only one of several near senses, so it says little of confidence.
    asked = [example for example in examples if example.source != "semcor"]
    words = [example for example in asked if not example.use.has_several_words]
    calibration = replace(
        start,
        ranking=ranking_weights([example for example in examples if example.source not in unranked], start.ranking),
        listed=_listed_weights(words, start.listed),
        listed_phrase=_listed_weights(
            [example for example in asked if example.use.has_several_words], start.listed_phrase
        ),
    )
    rows, outcomes = [], []
    for use, evidence, is_right, _ in (example for example in asked if _has_choice(example)):
        probabilities = weigh(use, evidence, calibration).probabilities
        clues = clues_to_right(use, probabilities)
        for place in probabilities.argsort(descending=True)[:SENSES_WITH_CONFIDENCE]:
            rows.append({name: values[place].item() for name, values in clues.items()})
            outcomes.append(bool(is_right[place]))
    return replace(calibration, right=_logistic_weights(rows, outcomes, start.right))


def ranking_weights(examples: Sequence[Example], start: Weights) -> Weights:
    """Return the weights of the evidence on senses under which the right ones have the most probability."""
    if not (examples := list(filter(_has_choice, examples))):
        return start
    names = list(examples[0].evidence.of_senses)
    features = pad_sequence([torch.stack([*example.evidence.of_senses.values()], 1) for example in examples], True)
    subtracted = pad_sequence([penalties(example.use) for example in examples], True, torch.inf)
    is_right = pad_sequence([example.is_right for example in examples], True)

    def loss(weights: Tensor) -> Tensor:
        logits = features.double() @ weights - subtracted
        return (logits.logsumexp(1) - logits.masked_fill(~is_right, -torch.inf).logsumexp(1)).sum()

    return _minimised(loss, names, start)


def _has_choice(example: Example) -> bool:
    return len(example.is_right) > 1 and bool(example.is_right.any())


def _listed_weights(examples: Sequence[Example], start: Weights) -> Weights:
    rows = [example.evidence.of_use for example in examples]
    return _logistic_weights(rows, [bool(example.is_right.any()) for example in examples], start)


def _logistic_weights(rows: Sequence[dict[str, float]], outcomes: Sequence[bool], start: Weights) -> Weights:
    if len(set(outcomes)) < 2:
        return start
    features, targets = torch.tensor([[*row.values()] for row in rows]).double(), torch.tensor(outcomes).double()
    return _minimised(
        lambda weights: F.binary_cross_entropy_with_logits(features @ weights, targets, reduction="sum"),
        [*rows[0]],
        start,
    )


def _minimised(loss: Callable[[Tensor], Tensor], names: list[str], start: Weights) -> Weights:
    initial = torch.tensor([start.get(name, 0.0) for name in names], dtype=torch.double)
    weights = initial.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimizer.zero_grad()
        (total := loss(weights) + PULL_TO_START * (weights - initial).square().sum()).backward()
        return total

    with torch.enable_grad():
        optimizer.step(closure)
    return {name: round(weight, 2) for name, weight in zip(names, weights.tolist(), strict=True)}
