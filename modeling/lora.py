"""Low-rank adapters (LoRA): small trainable updates to the linear layers of a pretrained model.

An adapted layer keeps its class, and gets its update through a hook. So peft can still adapt the model, whereas it
would reset layers of its own classes.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

Linear: TypeAlias = nn.Linear | Conv1D
DEFAULT = "default"
# The active adapter is kept here, because a pretrained model's code cannot pass its name on to the layers.
_ACTIVE: ContextVar[str | None] = ContextVar("adapter", default=None)


class Layout(NamedTuple):
    """The names under which a checkpoint holds its adapters. By default they are those that peft would use."""

    down: str = "lora_A"
    up: str = "lora_B"
    adapters: tuple[str, ...] = (DEFAULT,)  # The first applies unless `using_adapter` names another.


PEFT_LAYOUT = Layout()


def linear_layers(backbone: PreTrainedModel, endings: Sequence[str] | None = None) -> list[Linear]:
    """Return the linear layers whose names have one of the `endings`, or by default all but the output layer."""
    output, wanted = backbone.get_output_embeddings(), tuple(f".{name}" for name in endings or ())
    return [
        layer
        for name, layer in backbone.named_modules()
        if isinstance(layer, Linear) and (f".{name}".endswith(wanted) if wanted else layer is not output)
    ]


def add_adapter(
    layers: Sequence[Linear], rank: int, scale: float, dropout: float = 0.0, layout: Layout = PEFT_LAYOUT
) -> None:
    """Give each of `layers` a trainable update for each of the layout's adapters. The updates start at zero."""
    for layer in layers:
        outputs, inputs = _matrix(layer).shape
        downs, ups = nn.ModuleDict(), nn.ModuleDict()
        for name in layout.adapters:
            down = nn.init.kaiming_uniform_(layer.weight.new_empty(rank, inputs), a=5**0.5)
            downs[name] = nn.ParameterDict({"weight": down})
            ups[name] = nn.ParameterDict({"weight": down.new_zeros(outputs, rank)})
        layer.add_module(layout.down, downs)
        layer.add_module(layout.up, ups)
        layer.register_forward_hook(partial(_adapt, layout, scale, dropout))


@contextmanager
def using_adapter(name: str) -> Iterator[None]:
    """Within the `with` block, apply the adapter of this name in the layers that have several."""
    token = _ACTIVE.set(name)
    try:
        yield
    finally:
        _ACTIVE.reset(token)


def merged_weight(layer: Linear, scale: float, layout: Layout = PEFT_LAYOUT, adapter: str | None = None) -> Tensor:
    """Return the layer's matrix, of the shape (outputs, inputs), with an adapter's update added if it has one."""
    factors = _factors(layer, layout, adapter)
    return _matrix(layer).addmm(factors[1], factors[0], alpha=scale) if factors else _matrix(layer)


@torch.no_grad()
def merge_adapter(backbone: nn.Module, scale: float) -> None:
    """Add each update to its layer's weight, and remove it."""
    for layer in [layer for layer in backbone.modules() if isinstance(layer, Linear) and hasattr(layer, "lora_A")]:
        _matrix(layer).copy_(merged_weight(layer, scale))
        del layer.lora_A, layer.lora_B


def is_adapter(weight_name: str) -> bool:
    return ".lora_" in weight_name


def _adapt(
    layout: Layout, scale: float, dropout: float, layer: nn.Module, inputs: tuple[Tensor], output: Tensor
) -> Tensor:
    """Return a layer's output with the active adapter's update added. This is the layer's forward hook."""
    if not (factors := _factors(layer, layout, _ACTIVE.get())):
        return output
    return output + F.linear(F.linear(F.dropout(inputs[0], dropout, layer.training), factors[0]) * scale, factors[1])


def _factors(layer: nn.Module, layout: Layout, adapter: str | None) -> list[Tensor]:
    """Return the adapter's two matrices, down and up, or nothing if the layer has none."""
    name = adapter if adapter in layout.adapters else layout.adapters[0]
    return [getattr(layer, part)[name].weight for part in (layout.down, layout.up) if hasattr(layer, part)]


def _matrix(layer: Linear) -> Tensor:
    """Return the weight with the shape (outputs, inputs)."""
    return layer.weight if isinstance(layer, nn.Linear) else layer.weight.T
