"""Running any PyTorch model's linear layers in 8 bits, while the rest of its code stays as it is."""

from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import PreTrainedModel

from semgen_hf.modeling.lora import linear_layers, merged_weight

from .graph import BLOCK, INPUT_LEVELS, INPUT_ZERO, Graph, rounded
from .sessions import GRAPH_NAME, built, open_session

WEIGHTS_NAME = "int8.safetensors"
MIN_SIZE = 128  # A layer with fewer inputs would gain nothing.
# ONNX Runtime copies the whole matrix for a product with several rows. That takes as long as this many single rows do.
MAX_SINGLE_ROWS = 4
FEW_TOKENS = 128
MATRIX = {"levels": torch.int8, "offsets": torch.int32, "scales": torch.float32}


class Int8Linear(nn.Module):
    """A linear layer for inference. All such layers of a model share one session, and so one pool of threads."""

    weight = None  # Some models look at it to choose a dtype.

    def __init__(self, session: onnxruntime.InferenceSession, matrix: dict[str, Tensor], bias: Tensor | None) -> None:
        super().__init__()
        self._session, self._matrix, self.bias = session, {name: part.numpy() for name, part in matrix.items()}, bias

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1]).contiguous().numpy()
        batches = rows[:, None] if len(rows) <= MAX_SINGLE_ROWS else [rows]
        products = [self._session.run(None, self._matrix | {"x": batch})[0] for batch in batches]
        output = torch.from_numpy(np.stack(products) if len(products) > 1 else products[0]).view(*x.shape[:-1], -1)
        return output if self.bias is None else output + self.bias


def use_int8_layers(model: PreTrainedModel, adapter_scale: float, identity: str, threads: int | None = None) -> None:
    """Replace the model's linear layers, with their adapters, by rounded ones. These are cached under `identity`."""
    chosen = set(linear_layers(model))
    layers = {
        name: layer
        for name, layer in model.named_modules()
        if layer in chosen
        and isinstance(layer, nn.Linear)
        and layer.in_features % BLOCK == 0
        and layer.in_features >= MIN_SIZE
    }
    if not layers:
        return

    def build(folder: Path) -> None:
        weights: dict[str, Tensor] = {}
        for name, layer in layers.items():
            weights |= {f"{name}.{part}": values for part, values in _matrix(layer, adapter_scale).items()}
        save_file(weights, folder / WEIGHTS_NAME)
        _save_product(folder / GRAPH_NAME)

    folder = built(identity, build)
    session, weights = open_session(folder, threads), load_file(folder / WEIGHTS_NAME)
    for name, layer in layers.items():
        matrix = {part: weights[f"{name}.{part}"] for part in MATRIX}
        model.set_submodule(name, Int8Linear(session, matrix, layer.bias))
    _spare_the_cores(model.base_model)


def _spare_the_cores(model: nn.Module) -> None:
    """Have PyTorch take one thread while the model reads few tokens.

    After each small step, its other threads would spin on the cores that the next matrix product needs.
    """
    usual_threads = []

    def before(_: nn.Module, args: tuple, kwargs: dict) -> None:
        usual_threads.append(torch.get_num_threads())
        tokens = args[0] if args else kwargs.get("input_ids")
        if tokens is not None and tokens.numel() <= FEW_TOKENS:
            torch.set_num_threads(1)

    model.register_forward_pre_hook(before, with_kwargs=True)
    model.register_forward_hook(lambda *_: torch.set_num_threads(usual_threads.pop()), always_call=True)


def _matrix(layer: nn.Linear, adapter_scale: float) -> dict[str, Tensor]:
    levels, scales = rounded(merged_weight(layer, adapter_scale), BLOCK)
    offsets = levels.sum(1, dtype=torch.int32) * int(INPUT_ZERO)
    return {"levels": levels.T.contiguous(), "offsets": offsets, "scales": scales / INPUT_LEVELS}


def _save_product(path: Path) -> None:
    """Write the graph of the product of `x` and a matrix.

    It takes the input's zero point off afterwards, since only a product without one gets the kernel for single rows.
    """
    graph = Graph({"x": torch.float32, **MATRIX})
    x, peak = graph.rounded_rows("x", graph.op("Shape", "x"), BLOCK)
    product = graph.op("Sub", graph.op("MatMulInteger", x, "levels"), "offsets")
    product = graph.op("Mul", graph.op("Cast", product, to=TensorProto.FLOAT), "scales")
    graph.save(path, [graph.op("Mul", product, peak)])
