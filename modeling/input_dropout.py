"""Dropping whole inputs in training, which teaches a generator to do without each."""

import torch
from torch import Tensor


def kept_rows(batch: Tensor, dropout: float, training: bool) -> Tensor:
    """(rows, 1): which rows keep an input."""
    if not training:
        return batch.new_ones(len(batch), 1, dtype=torch.bool)
    return torch.rand(len(batch), 1, device=batch.device) >= dropout
