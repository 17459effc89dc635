"""Semantics-Generator for export, for one row: a graph that starts a text, and one that takes a step.

PyTorch's own exporter takes minutes, and fixes the length of a GRU's input.
"""

from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn

from semgen_hf.modeling.modeling_semgen import SemGenCharCNN, SemGenDecoder, SemGenHighway, SemGenModel, SemGenTiedHead

from .graph import Graph

FIRST, SECOND = torch.tensor([0]), torch.tensor([1])


def write_start(path: Path, model: SemGenModel, task: str) -> None:
    """Write the graph that reads a word in its context, and gives the decoder's first `state` and its `features`."""
    ids, numbers = torch.int64, torch.float32
    graph = Graph({"input_ids": ids, "word_embeds": numbers, "char_ids": ids, "layers": numbers})
    op, config = graph.op, model.config
    encoder, decoder = model.encoder, cast(SemGenDecoder, model.decoders[task])
    word = op("Unsqueeze", op("Mul", "word_embeds", torch.tensor(config.vector_scale)), FIRST)
    if encoder.dwe is not None:
        word = op("MatMul", word, encoder.dwe.inverse(encoder.dwe(torch.eye(config.embedding_size))))
    states = _gru(graph, encoder.context.gru, 0, op("Gather", encoder.embed_tokens.weight, "input_ids"))

    attention = encoder.attention
    query = op("MatMul", word, attention.query.weight.T @ attention.key.weight / config.attention_size**0.5)
    weights = op("Softmax", op("Gemm", query, states, transB=1))
    sense = graph.linear(op("MatMul", weights, states), attention.output.weight @ attention.value.weight)
    parts = [op("Add", sense, word) if config.sense_residual else sense]
    if encoder.characters is not None:
        parts.append(_characters(graph, encoder.characters))
    if (mix := encoder.layer_mix) is not None:
        layers = op("LayerNormalization", "layers", torch.ones(config.contextual_size))
        parts.append(op("MatMul", mix.scale * mix.layer_logits.softmax(0)[None], layers))

    if decoder.to_state is None:
        state = graph.constant(torch.zeros(1, config.hidden_size))
    else:
        sources = {"word": word, "context": op("ReduceMax", states, FIRST)}
        state = _linear(graph, op("Concat", *map(sources.__getitem__, decoder.state_sources), axis=1), decoder.to_state)
    state = op("Concat", *[state] * config.num_hidden_layers, axis=0)
    graph.save(path, graph.named(state=state, features=op("Concat", *parts, axis=1)))


def write_step(path: Path, model: SemGenModel, task: str) -> None:
    """Write the graph that reads one `token`, and gives the next token's `logits` and the decoder's `next_state`."""
    graph = Graph({"token": torch.int64, "state": torch.float32, "features": torch.float32})
    op, decoder, states = graph.op, cast(SemGenDecoder, model.decoders[task]), []
    embeddings = graph.constant(model.get_input_embeddings().weight)
    x = op("Concat", op("Gather", embeddings, "token"), "features", axis=1)
    if (gate := decoder.gate) is not None:
        gate_weight = torch.cat([gate.from_token.weight, gate.from_features.weight], 1)
        x = op("Mul", x, op("Sigmoid", graph.linear(x, gate_weight)))
    for layer in range(model.config.num_hidden_layers):
        states.append(x := _gru(graph, decoder.gru, layer, x, op("Gather", "state", torch.tensor([[layer]]))))
    if isinstance(head := decoder.head, SemGenTiedHead):
        logits = op("Gemm", _linear(graph, x, head.projection), embeddings, head.bias, transB=1)
    else:
        logits = _linear(graph, x, head)
    graph.save(path, graph.named(logits=logits, next_state=op("Concat", *states, axis=0)))


def _linear(graph: Graph, x: str, layer: nn.Linear) -> str:
    return graph.linear(x, layer.weight, layer.bias)


def _gru(graph: Graph, gru: nn.GRU, layer: int, x: str, state: str = "") -> str:
    """Add one GRU layer over `x`, which is (tokens, inputs), and return the name of its (tokens, outputs)."""

    def stacked(name: str) -> Tensor:
        """Return a parameter stacked over the directions, with the update gate before the reset gate as in ONNX."""
        ways = [getattr(gru, f"{name}_l{layer}{way}") for way in ("", "_reverse")[: 1 + gru.bidirectional]]
        return torch.stack(ways).unflatten(1, (3, -1))[:, [1, 0, 2]].flatten(1, 2)

    weights = stacked("weight_ih"), stacked("weight_hh"), torch.cat([stacked("bias_ih"), stacked("bias_hh")], 1)
    inputs, direction = graph.op("Unsqueeze", x, SECOND), "bidirectional" if gru.bidirectional else "forward"
    size = gru.hidden_size
    outputs = graph.op("GRU", inputs, *weights, "", state, hidden_size=size, direction=direction, linear_before_reset=1)
    return graph.op("Flatten", outputs)


def _characters(graph: Graph, cnn: SemGenCharCNN) -> str:
    """Add the character CNN over `char_ids`, and return its output's name."""
    op, table, pooled = graph.op, graph.constant(cnn.embed_chars.weight), []
    for width, convolution in zip(cnn.widths, cnn.convolutions, strict=True):
        missing = op("Max", op("Sub", torch.tensor([width]), op("Shape", "char_ids")), FIRST)
        embeds = op("Gather", table, op("Pad", "char_ids", op("Concat", FIRST, missing, axis=0)))
        windows = op("Conv", op("Unsqueeze", op("Transpose", embeds), FIRST), *convolution.parameters())
        pooled.append(op("Tanh", op("ReduceMax", windows, torch.tensor([2]), keepdims=0)))
    x = op("Concat", *pooled, axis=1)
    for highway in cast(list[SemGenHighway], cnn.highway):
        change = op("Sub", op("Relu", _linear(graph, x, highway.transform)), x)
        x = op("Add", x, op("Mul", op("Sigmoid", _linear(graph, x, highway.gate)), change))
    return x
