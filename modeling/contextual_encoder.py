"""A frozen Hugging Face encoder that gives e*, the target's embedding in its context."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel, AutoTokenizer
from transformers.utils import cached_file

from .inflections import Span

BATCH_SIZE = 32


def load_pretrained(name: str, model_class: Any = AutoModel, **kwargs: Any) -> tuple[Any, Any]:
    """A model and its tokenizer, or a one-line error."""
    try:
        return model_class.from_pretrained(name, **kwargs), AutoTokenizer.from_pretrained(name, **kwargs)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise OSError(
            f"Cannot load {name!r}. Check the name, and connect to the Hugging Face Hub once so that it is "
            f"cached. ({cause})"
        ) from error


class ContextualEncoder:
    """Saved as a name and a revision, and loaded on first use."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name, self.revision = name, revision

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        # Loading may draw random numbers, which must not shift a seeded generation.
        with torch.random.fork_rng(devices=[]):
            model, tokenizer = load_pretrained(self.name, revision=self.revision)
        return model.float().eval(), tokenizer

    @property
    def shape(self) -> tuple[int, int]:
        """The number of layers, the embedding layer included, and their size."""
        config = self._loaded[0].config
        return config.num_hidden_layers + 1, config.hidden_size

    def commit(self) -> str | None:
        """The Hub commit that the revision stands for. A local folder has none."""
        if Path(self.name).is_dir():
            return None
        _ = self._loaded  # For its clear error.
        return Path(cached_file(self.name, "config.json", revision=self.revision)).parent.name

    @torch.no_grad()
    def __call__(self, texts: Sequence[str], spans: Sequence[Span], device: Any = "cpu") -> Tensor:
        """(rows, layers, size): each layer's mean over the pieces in the span. An empty span gives zeros."""
        model, tokenizer = self._loaded
        model.to(device)
        rows_of: dict[str, list[int]] = {}
        for row, text in enumerate(texts):
            if text:
                rows_of.setdefault(text, []).append(row)
        distinct = sorted(rows_of, key=len)  # Similar lengths need little padding.

        embeds = torch.zeros(len(texts), *self.shape)
        for start in range(0, len(distinct), BATCH_SIZE):
            batch = distinct[start : start + BATCH_SIZE]
            inputs = tokenizer(batch, padding=True, truncation=True, return_offsets_mapping=True)
            inputs = {name: torch.tensor(values, device=device) for name, values in inputs.items()}
            starts, ends = inputs.pop("offset_mapping").unbind(2)
            layers = torch.stack(model(**inputs, output_hidden_states=True).hidden_states, 1)
            for i, text in enumerate(batch):
                for row in rows_of[text]:
                    inside = (starts[i] < spans[row][1]) & (ends[i] > spans[row][0])
                    embeds[row] = layers[i][:, inside].sum(1) / inside.sum().clamp(min=1)
        return embeds
