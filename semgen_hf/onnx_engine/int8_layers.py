"""Running any PyTorch model's linear layers in 8 bits, while the rest of its code stays as it is."""

from pathlib import Path

import onnxruntime
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import PreTrainedModel

from semgen_hf.modeling.lora import linear_layers, merged_weight

from .graph import BLOCK, Graph, rounded
from .sessions import GRAPH_NAME, built, open_session

WEIGHTS_NAME = "int8.safetensors"
MIN_SIZE = 128  # A layer with fewer inputs would gain nothing.


class Int8Linear(nn.Module):
    """A linear layer for inference. All such layers of a model share one session, and so one pool of threads."""

    weight = None  # Some models look at it to choose a dtype.

    def __init__(
        self, session: onnxruntime.InferenceSession, levels: Tensor, scales: Tensor, bias: Tensor | None
    ) -> None:
        super().__init__()
        self._session, self._matrix, self.bias = session, {"levels": levels.numpy(), "scales": scales.numpy()}, bias

    def forward(self, x: Tensor) -> Tensor:
        [product] = self._session.run(None, self._matrix | {"x": x.reshape(-1, x.shape[-1]).contiguous().numpy()})
        output = torch.from_numpy(product).view(*x.shape[:-1], -1)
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
            levels, scales = rounded(merged_weight(layer, adapter_scale), BLOCK)
            weights |= {f"{name}.levels": levels.T.contiguous(), f"{name}.scales": scales}
        save_file(weights, folder / WEIGHTS_NAME)
        graph = Graph({"x": torch.float32, "levels": torch.int8, "scales": torch.float32})
        product = graph.int8_product("x", graph.op("Shape", "x"), BLOCK, "levels", "scales")
        graph.save(folder / GRAPH_NAME, [product])

    folder = built(identity, build)
    session, weights = open_session(folder, threads), load_file(folder / WEIGHTS_NAME)
    for name, layer in layers.items():
        model.set_submodule(name, Int8Linear(session, weights[f"{name}.levels"], weights[f"{name}.scales"], layer.bias))
