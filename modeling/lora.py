"""Low-rank adapters (LoRA) on a frozen backbone, under the weight names that peft would use.

The adapted layers stay what they are. So peft can adapt the model again, where it would start its own layers anew.
"""

from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

Linear: TypeAlias = nn.Linear | Conv1D


def linear_layers(backbone: PreTrainedModel, endings: Sequence[str] | None = None) -> list[Linear]:
    """Return the linear layers whose names have one of the `endings`, or by default all but the output layer."""
    output, wanted = backbone.get_output_embeddings(), tuple(f".{name}" for name in endings or ())
    return [
        layer
        for name, layer in backbone.named_modules()
        if isinstance(layer, Linear) and (f".{name}".endswith(wanted) if wanted else layer is not output)
    ]


def add_adapter(backbone: nn.Module, layers: Sequence[Linear], rank: int, alpha: int, dropout: float = 0.0) -> None:
    """Freeze the backbone, and give each of `layers` a trainable update that starts at zero."""
    backbone.requires_grad_(False)
    for layer in layers:
        outputs, inputs = _matrix(layer).shape
        down = nn.init.kaiming_uniform_(layer.weight.new_empty(rank, inputs), a=5**0.5)
        for name, weight in (("lora_A", down), ("lora_B", down.new_zeros(outputs, rank))):
            layer.add_module(name, nn.ModuleDict({"default": nn.ParameterDict({"weight": weight})}))
        layer.register_forward_hook(partial(_adapt, alpha / rank, dropout))


@torch.no_grad()
def merge_adapter(backbone: nn.Module, scale: float) -> None:
    """Add each update to its layer's weight, and remove it."""
    for layer in [layer for layer in backbone.modules() if isinstance(layer, Linear)]:
        if factors := _factors(layer):
            _matrix(layer).addmm_(factors[1], factors[0], alpha=scale)
            del layer.lora_A, layer.lora_B


def is_adapter(weight_name: str) -> bool:
    return ".lora_" in weight_name


def _adapt(scale: float, dropout: float, layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    if not (factors := _factors(layer)):
        return output
    return output + F.linear(F.linear(F.dropout(inputs[0], dropout, layer.training), factors[0]) * scale, factors[1])


def _factors(layer: nn.Module) -> list[Tensor]:
    return [getattr(layer, name).default.weight for name in ("lora_A", "lora_B") if hasattr(layer, name)]


def _matrix(layer: Linear) -> Tensor:
    """Return the weight with the shape (outputs, inputs)."""
    return layer.weight if isinstance(layer, nn.Linear) else layer.weight.T
