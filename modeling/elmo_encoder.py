"""ELMo as a contextual encoder."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .contextual_encoder import ContextualEncoder, batches_by_length
from .elmo import Elmo, elmo_files

# As in the text that ELMo was trained on, punctuation and clitics stand apart.
_TOKEN = re.compile(r"\w+(?:[-.]\w+)*|(?<=\w)'\w+|\S")


def contextual_encoder_for(name: str, revision: str | None = None) -> ContextualEncoder:
    """`name` is a Hub id, a Transformers folder, or a folder with ELMo's two files."""
    files = elmo_files(name)
    return ElmoEncoder(name, *files) if files else ContextualEncoder(name, revision)


class ElmoEncoder(ContextualEncoder):
    """Every text starts from a zero state, so that its embedding does not depend on the texts before it."""

    def __init__(self, name: str, options: Path, weights: Path) -> None:
        super().__init__(name)
        self._files = options, weights

    @cached_property
    def _elmo(self) -> Elmo:
        return Elmo(*self._files)

    @property
    def shape(self) -> tuple[int, int]:
        return self._elmo.shape

    def _batches(self, texts: list[str], device: Any) -> Iterator[tuple[list[int], Any, Tensor, Tensor]]:
        elmo, tokens = self._elmo.to(device), [list(_TOKEN.finditer(text)) for text in texts]
        for batch in batches_by_length(tokens):
            layers = pad_sequence(elmo([[token[0] for token in tokens[i]] for i in batch]), batch_first=True)
            spans = [torch.tensor([token.span() for token in tokens[i]], dtype=torch.long).view(-1, 2) for i in batch]
            offsets = pad_sequence(spans, batch_first=True).to(device)
            yield batch, layers.unbind(2), offsets[..., 1] > 0, offsets
