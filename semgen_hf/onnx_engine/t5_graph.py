"""A T5's encoder and the first step of its decoder, as one graph."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.models.t5.modeling_t5 import T5Attention, T5LayerFF, T5LayerNorm

from semgen_hf.data.files import write_whole
from semgen_hf.modeling.lora import merged_weight

from .graph import MICROSOFT, WEIGHTS_NAME, Graph
from .sessions import GRAPH_NAME

INPUTS = dict.fromkeys(["embeds", "starts", "position bias", "padding"], torch.float32)
INPUTS |= {"lengths": torch.int32, "grid": torch.int64, "real": torch.int64}


def write_t5(folder: Path, model: PreTrainedModel, adapter_scale: float) -> None:
    """Write the int8 graph into `folder`, with any adapter merged in. `T5Engine.forward` explains the inputs."""
    with write_whole(folder / WEIGHTS_NAME, "wb") as weights:
        graph = Graph(INPUTS, weights)
        layers = _Layers(graph, adapter_scale)
        states = graph.op("Gather", layers.encoder(model.encoder), "grid")
        scale = model.config.d_model**-0.5 if model.config.scale_decoder_outputs else 1
        logits = graph.linear(layers.first_step(model.decoder, states), model.lm_head.weight * scale)
        graph.save(folder / GRAPH_NAME, [states, logits])


class _Layers:
    """A writer of a T5's layers into a graph. Each method returns the name of its result."""

    def __init__(self, graph: Graph, adapter_scale: float) -> None:
        self.graph, self.op, self.adapter_scale = graph, graph.op, adapter_scale

    def encoder(self, encoder: PreTrainedModel) -> str:
        x = "embeds"
        for attending, feeding in (block.layer for block in encoder.block):
            attention = attending.SelfAttention
            y = self._linear(self._normed(x, attending.layer_norm), attention.q, attention.k, attention.v)
            qkv = self.graph.ops("Split", [self.op("Gather", y, "grid")], 3, axis=2, num_outputs=3)
            given = *qkv, "", "lengths", "position bias"
            y = self.op("MultiHeadAttention", *given, num_heads=attention.n_heads, scale=1.0, domain=MICROSOFT)
            y = self.op("Gather", self.op("Flatten", y, axis=2), "real")
            x = self._fed_forward(self.op("Add", x, self._linear(y, attention.o)), feeding)
        return self._normed(x, encoder.final_layer_norm)

    def first_step(self, decoder: PreTrainedModel, states: str) -> str:
        x, keys = "starts", self.op("Transpose", states, perm=[0, 2, 1])
        for attending, crossing, feeding in (block.layer for block in decoder.block):
            # A first token attends only to itself, so its values pass straight to the output.
            through = self._matrix(attending.SelfAttention.o) @ self._matrix(attending.SelfAttention.v)
            x = self.op("Add", x, self.graph.linear(self._normed(x, attending.layer_norm), through))
            y = self._attended(self._normed(x, crossing.layer_norm), crossing.EncDecAttention, states, keys)
            x = self._fed_forward(self.op("Add", x, y), feeding)
        return self._normed(x, decoder.final_layer_norm)

    def _attended(self, x: str, attention: T5Attention, states: str, transposed: str) -> str:
        """Attend to the encoder's states without making a key and a value for each of them.

        There are far fewer heads than states. So the keys' matrix is applied to each head's query, and the values'
        matrix to each head's mean of the states.
        """
        op, heads = self.op, attention.n_heads
        of_head = torch.eye(heads).repeat_interleave(attention.key_value_proj_dim, 1)

        def for_each_head(rows: str, weight: Tensor) -> str:
            product = self.graph.linear(op("Flatten", rows, axis=2), weight)
            return op("Reshape", product, torch.tensor([-1, heads, len(weight)]))

        queries = op("Mul", op("Unsqueeze", self._linear(x, attention.q), torch.tensor([1])), of_head)
        scores = op("MatMul", for_each_head(queries, self._matrix(attention.k).T), transposed)
        means = op("MatMul", op("Softmax", op("Add", scores, "padding")), states)
        values = op("Mul", for_each_head(means, self._matrix(attention.v)), of_head)
        return self._linear(op("ReduceSum", values, torch.tensor([1]), keepdims=0), attention.o)

    def _fed_forward(self, x: str, layer: T5LayerFF) -> str:
        dense = layer.DenseReluDense
        both = self._linear(self._normed(x, layer.layer_norm), dense.wi_0, dense.wi_1)
        gate, up = self.graph.ops("Split", [both], 2, axis=1, num_outputs=2)
        return self.op(
            "Add", x, self._linear(self.op("Mul", self.op("FastGelu", gate, domain=MICROSOFT), up), dense.wo)
        )

    def _normed(self, x: str, norm: T5LayerNorm) -> str:
        return self.op("SimplifiedLayerNormalization", x, norm.weight, epsilon=norm.variance_epsilon)

    def _linear(self, x: str, *layers: nn.Linear) -> str:
        return self.graph.linear(x, torch.cat([*map(self._matrix, layers)]))

    def _matrix(self, layer: nn.Linear) -> Tensor:
        return merged_weight(layer, self.adapter_scale)
