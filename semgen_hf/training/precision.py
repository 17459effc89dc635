"""Training in bfloat16."""

from torch import nn


def halve_frozen_matrices(model: nn.Module) -> None:
    """Store the frozen matrices in bfloat16.

    Autocast would convert each one at every use, and keep all the copies for the backward pass.
    """
    for layer in model.modules():
        if isinstance(layer, nn.Linear) and not layer.weight.requires_grad:
            layer.weight.data = layer.weight.data.bfloat16()
