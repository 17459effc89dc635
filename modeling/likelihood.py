"""The likelihood of each text that `generate()` writes, by the model's own probabilities."""

import math

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle
from transformers import LogitsProcessor
from transformers.utils import ModelOutput


def _with_rows(sequences: Tensor, rows: int) -> list[tuple[int, ...]]:
    """Return a key for each sequence: the number of its input row, followed by its tokens.

    Beams and samples repeat their row in place, so a sequence's position tells its row.
    """
    repeats = len(sequences) // rows
    return [(i // repeats, *tokens) for i, tokens in enumerate(sequences.tolist())]


class LikelihoodRecorder(LogitsProcessor):
    """A logits processor that records the likelihood of every sequence of a `generate()` call over `rows` inputs.

    It follows the sequences through any reordering of beams. It takes the probabilities from the model itself, because
    after the rules of decoding a forced token would be certain.
    """

    def __init__(self, rows: int, eos_id: int) -> None:
        self.rows, self.eos_id = rows, eos_id
        # Both are keyed by the input's row, followed by the tokens.
        self.totals: dict[tuple[int, ...], float] = {}
        self.places: dict[tuple[int, ...], int] = {}
        self.logits = self.log_probs = torch.empty(0)

    def watch(self, model: nn.Module) -> RemovableHandle:
        """Start to capture the model's logits, and return the hook for a `with` block around `generate()`."""

        def note(module: nn.Module, inputs: tuple, output: ModelOutput) -> None:
            self.logits = output.logits[:, -1]

        # A peft wrapper hands generation to the model inside.
        return getattr(model, "get_base_model", lambda: model)().register_forward_hook(note)

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        keys = _with_rows(input_ids, self.rows)
        if self.places:
            self._extend(keys)
        else:
            self.totals = dict.fromkeys(keys, 0.0)
        self.places, self.log_probs = {key: i for i, key in enumerate(keys)}, self.logits.float().log_softmax(1)
        # A beam that ends here is not passed in again, so every possible ending is recorded now.
        for key, value in zip(keys, self.log_probs[:, self.eos_id].tolist(), strict=True):
            self.totals[*key, self.eos_id] = self.totals[key] + value
        return scores

    def scores(self, sequences: Tensor, length_penalty: float = 1.0) -> list[float]:
        """Return each sequence's likelihood. With a `length_penalty` of 1, it is the geometric mean over its tokens."""
        keys = [
            key[: key.index(self.eos_id, 2) + 1] if self.eos_id in key[2:] else key
            for key in _with_rows(sequences, self.rows)
        ]
        self._extend([key for key in keys if key not in self.totals])
        return [math.exp(self.totals[key] / (len(key) - 2) ** length_penalty) for key in keys]

    def _extend(self, keys: list[tuple[int, ...]]) -> None:
        """Record the totals of sequences that are one token longer than those of the last step."""
        values = self.log_probs[[self.places.get(key[:-1], 0) for key in keys], [key[-1] for key in keys]]
        for key, value in zip(keys, values.tolist(), strict=True):
            self.totals[key] = self.totals[key[:-1]] + value if key[:-1] in self.places else -math.inf
