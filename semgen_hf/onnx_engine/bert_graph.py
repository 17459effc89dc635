"""The layers of a BERT as one graph, which gives each layer's states."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.models.bert.modeling_bert import BertOutput

from semgen_hf.data.files import write_whole
from semgen_hf.modeling.lora import merged_weight
from semgen_hf.modeling.modeling_senses import ADAPTERS, SenseEncoderHead

from .graph import MICROSOFT, TYPES, WEIGHTS_NAME, Graph
from .sessions import GRAPH_NAME

INPUTS = {"embeds": torch.float32, "lengths": torch.int32, "grid": torch.int64, "real": torch.int64}


def write_bert(folder: Path, model: PreTrainedModel, side: str | None) -> None:
    """Write the int8 graph of a BERT's layers into `folder`, with a sense encoder's adapter for `side` merged in."""
    with write_whole(folder / WEIGHTS_NAME, "wb") as weights:
        graph = Graph(INPUTS, weights)
        graph.save(folder / GRAPH_NAME, bert_layers(graph, model, side))


def bert_layers(graph: Graph, model: PreTrainedModel, side: str | None) -> list[str]:
    """Add a BERT's layers to the graph, and return the names of their states.

    The graph must have the values of `INPUTS`. A sense encoder's adapter for `side` is merged in.
    """

    def matrix(layer: nn.Linear) -> Tensor:
        return merged_weight(layer, 1, ADAPTERS, side)

    def linear(x: str, *layers: nn.Linear) -> str:
        return graph.linear(x, torch.cat([*map(matrix, layers)]), torch.cat([layer.bias for layer in layers]))

    def residual(x: str, y: str, part: BertOutput) -> str:
        norm = part.LayerNorm
        x = graph.op("Add", x, linear(y, part.dense))
        return graph.op("LayerNormalization", x, norm.weight, norm.bias, epsilon=norm.eps)

    x, states, heads = "embeds", [], model.config.num_attention_heads
    for layer in model.encoder.layer:
        attention = layer.attention.self
        y = graph.op("Gather", linear(x, attention.query, attention.key, attention.value), "grid")
        qkv = graph.ops("Split", [y], 3, axis=2, num_outputs=3)
        y = graph.op("MultiHeadAttention", *qkv, "", "lengths", num_heads=heads, domain=MICROSOFT)
        x = residual(x, graph.op("Gather", graph.op("Flatten", y, axis=2), "real"), layer.attention.output)
        x = residual(x, graph.op("Gelu", linear(x, layer.intermediate.dense), domain=MICROSOFT), layer.output)
        states.append(x)
    return states


def write_pooled(path: Path, model: PreTrainedModel, side: str, head: nn.Module | None) -> None:
    """Write a graph for export that takes one text's `input_ids` and gives each layer's mean over `pooled`.

    The top layer's mean also passes through the `head`, if there is one.
    """
    graph, embeddings = Graph({"input_ids": torch.int64, "pooled": torch.float32}), model.embeddings
    op, size, first = graph.op, graph.op("Shape", "input_ids"), torch.tensor([0])
    places = op("Range", torch.tensor(0), op("Squeeze", size), torch.tensor(1))
    positions = embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0]
    x = op("Add", op("Gather", embeddings.word_embeddings.weight, "input_ids"), op("Gather", positions, places))
    norm = embeddings.LayerNorm
    x = op("LayerNormalization", x, norm.weight, norm.bias, epsilon=norm.eps)
    graph.named(
        embeds=x, real=places, grid=op("Unsqueeze", places, first), lengths=op("Cast", size, to=TYPES[torch.int32])
    )
    weights = op("Unsqueeze", op("LpNormalization", "pooled", p=1), first)
    *lower, top = (op("MatMul", weights, states) for states in ("embeds", *bert_layers(graph, model, side)))
    if isinstance(head, SenseEncoderHead):
        hidden = op("Gelu", graph.linear(top, head.down.weight, head.down.bias))
        top = op("LpNormalization", op("Add", top, graph.linear(hidden, head.up.weight, head.up.bias)))
    graph.save(path, graph.named(layers=op("Concat", *lower, top, axis=0)))
