"""A start for the layers around a backbone, so that the first steps already see words and not noise."""

import torch

from ..modeling.modeling_semgen_lm import SemGenLMModel
from ..modeling.processing_semgen_lm import SemGenLMProcessor

MAX_WORDS = 50_000
RIDGE = 1.0
TASK_WORDS = ("means", "example")


@torch.no_grad()
def warm_prefix(model: SemGenLMModel, processor: SemGenLMProcessor) -> None:
    """Fit the soft tokens, by least squares, to the backbone's embeddings of the words that are one token."""
    embed, table, encoder = model.get_input_embeddings(), processor.word_table, model.encoder
    spelled = processor.tokenize(table.words[:MAX_WORDS])
    known = [row for row, ids in enumerate(spelled) if len(ids) == 1] or list(range(len(spelled)))
    x = encoder.direction(table.rows(known))
    y = embed(torch.tensor([spelled[row][0] for row in known]))
    centred = x - x.mean(0)
    weight = torch.linalg.solve(centred.T @ centred + RIDGE * torch.eye(x.shape[1]), centred.T @ (y - y.mean(0)))
    # Least squares shrinks towards the mean, and the backbone expects a token's full spread.
    weight *= (y - y.mean(0)).norm() / (centred @ weight).norm().clamp(min=1e-6)
    count = model.config.num_prefix_tokens
    encoder.from_vector.weight.copy_(weight.T.repeat(count, 1))
    encoder.from_vector.bias.copy_((y.mean(0) - x.mean(0) @ weight).repeat(count))

    for row, ids in enumerate(processor.tokenize(list(TASK_WORDS))):
        model.embed_task.weight[row] = embed(torch.tensor(ids)).mean(0)
    model.embed_marker.weight.copy_(y.mean(0))
