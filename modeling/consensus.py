"""Choosing a definition among the beams and a few sampled guesses.

The likeliest text is often generic, or one odd idea. A better one shares words and meaning with the model's
other guesses, and is near the target word in the contextual encoder's space.
"""

import re
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import LogitsProcessor

NUM_GUESSES = 8
GUESS_LENGTH = 20
GUESS_TEMPERATURE = 0.7
GUESS_CHOICES = 10
# Rounded from a regression of ROUGE-L and Meaning on these measures, on validation rows.
WEIGHTS = {"shared words": 0.3, "shared meaning": 0.15, "target": 0.25, "context": 0.1, "likelihood": 0.2}


class GuessLogitsProcessor(LogitsProcessor):
    """Turns greedy search into sampling, for `NUM_GUESSES` copies of each row.

    The noise is fixed and the same for every row, so a result depends on neither a seed nor the batch.
    """

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        uniform = torch.rand(NUM_GUESSES, GUESS_CHOICES, generator=torch.Generator().manual_seed(input_ids.shape[1]))
        gumbel = -(-uniform.log()).log().to(scores.device).repeat(len(scores) // NUM_GUESSES, 1)
        best, tokens = scores.topk(GUESS_CHOICES)
        return scores.scatter(1, tokens.gather(1, (best / GUESS_TEMPERATURE + gumbel).argmax(1, keepdim=True)), 1e4)


def consensus_scores(
    texts: Sequence[str], likelihoods: Sequence[float], embeds: Tensor | None, anchors: dict[str, Tensor]
) -> list[float]:
    """A score from 0 to 1 for each of a row's texts, of which the last `NUM_GUESSES` are the guesses.

    `embeds` are the texts' sentence embeddings, and `anchors` those of the "target" and the "context". A measure
    that the row lacks is left out of the weighted mean.
    """
    others = 1 - torch.eye(len(texts))[:, -NUM_GUESSES:]  # No guess votes for itself.
    others /= others.sum(1, keepdim=True)
    bags = [Counter(re.findall(r"\w+", text.lower())) for text in texts]
    overlaps = [[2 * (a & b).total() / max(1, a.total() + b.total()) for b in bags[-NUM_GUESSES:]] for a in bags]
    measures = {"likelihood": torch.tensor(likelihoods), "shared words": (torch.tensor(overlaps) * others).sum(1)}
    if embeds is not None:
        measures["shared meaning"] = (embeds @ embeds[-NUM_GUESSES:].T * others).sum(1)
        measures |= {name: torch.cosine_similarity(embeds, anchor[None]) for name, anchor in anchors.items()}
    total = torch.stack([WEIGHTS[name] * values for name, values in measures.items()]).sum(0)
    return (total / sum(WEIGHTS[name] for name in measures)).clamp(0, 1).tolist()
