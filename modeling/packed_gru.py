"""Running `nn.GRU` over packed sequences."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence


def pack_positions(tokens: Tensor, lengths: Tensor | None) -> PackedSequence:
    """The places in `tokens.flatten()` of the real tokens. Without `lengths`, all are, and rows keep their order."""
    grid = torch.arange(tokens.numel(), device=tokens.device).view(tokens.shape)
    if lengths is None:
        return PackedSequence(grid.T.flatten(), torch.full(grid.shape[1:], len(grid)))
    # A row without tokens still takes one step, so every weight is in the graph, as DDP expects.
    return pack_padded_sequence(grid, lengths.clamp(min=1).cpu(), batch_first=True, enforce_sorted=False)


def run_gru(gru: nn.GRU, inputs: PackedSequence, state: Any) -> tuple[Tensor, Tensor]:
    """The outputs, in packed order, and the last state of a one-way GRU."""
    state = state.to(inputs.data.dtype)  # Under autocast they can differ.
    if inputs.data.device.type != "cpu" or not gru.training or inputs.sorted_indices is None:
        outputs, state = gru(inputs, state)
        return outputs.data, state

    # Torch's CPU kernel slices its input step by step, and each slice's gradient is as large as the whole input.
    x, sizes, last = inputs.data, inputs.batch_sizes.tolist(), []
    for (w_input, w_state, b_input, b_state), h in zip(gru.all_weights, state[:, inputs.sorted_indices], strict=True):
        steps = []
        for step in F.linear(x, w_input, b_input).split(sizes):
            h = h[: len(step)]
            gates, candidate = step.split(2 * gru.hidden_size, 1)
            own_gates, own_candidate = F.linear(h, w_state, b_state).split(2 * gru.hidden_size, 1)
            reset, update = (gates + own_gates).sigmoid().chunk(2, 1)
            h = torch.addcmul(candidate, reset, own_candidate).tanh().lerp(h.to(update.dtype), update)
            steps.append(h)
        x = torch.cat(steps)
        last.append(torch.cat([h[going:] for h, going in zip(steps[::-1], [0, *sizes[:0:-1]], strict=True)]))
    return x, torch.stack(last)[:, inputs.unsorted_indices]
