"""A frozen Hugging Face encoder that gives e*, the target's embedding in its context."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from torch.types import Device
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .inflections import Span
from .pretrained import Pretrained, load_pretrained, source_identity

BATCH_SIZE = 32

Layers = Sequence[Tensor]


class EncoderEngine(Protocol):
    """An engine that runs an encoder's layers faster than PyTorch does, on texts that are padded on the right."""

    def __call__(self, inputs: Mapping[str, Tensor], all_layers: bool, adapter: str | None = None) -> Layers:
        """Return the states of the embeddings and of every layer, or else of the top layer alone."""


# It takes an encoder and its identity, and returns an engine, or None if there is none for such a model.
EngineMaker = Callable[[PreTrainedModel, str], EncoderEngine | None]


class ContextualEncoder:
    """A frozen encoder that embeds words in their contexts, and whole sentences.

    It is saved as a name and a revision, and loaded on first use.
    """

    is_carried = False  # Whether its weights are saved with the processor

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name, self.revision = name, revision
        self._make_engine: EngineMaker | None = None

    def __getstate__(self) -> dict[str, object]:
        """Leave out the loaded model, which may be on a GPU that a data loader's worker must not touch."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    @cached_property
    def _loaded(self) -> Pretrained:
        # Loading may draw random numbers, which must not shift a seeded generation.
        with torch.random.fork_rng(devices=[]):
            model, tokenizer = load_pretrained(self.name, revision=self.revision)
        return model.float().eval(), tokenizer

    @cached_property
    def _engine(self) -> EncoderEngine | None:
        return self._make_engine(self.model, self.identity) if self._make_engine else None

    @property
    def identity(self) -> str:
        """Return a string that is equal for encoders that give the same embeddings."""
        return source_identity(self.name, self.revision)

    @property
    def has_engine(self) -> bool:
        """Return whether it was given an engine, whose embeddings differ a little from those of PyTorch."""
        return self._make_engine is not None

    @property
    def model(self) -> PreTrainedModel:
        return self._loaded[0]

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        return self._loaded[1]

    def use_engine(self, make_engine: EngineMaker) -> None:
        """Run the model on an engine from now on. The engine is made when the model is first needed."""
        self._make_engine = make_engine
        vars(self).pop("_engine", None)

    @property
    def shape(self) -> tuple[int, int]:
        """Return the number of layers, the embedding layer included, and their size."""
        config = self.model.config
        return config.num_hidden_layers + 1, config.hidden_size

    def __call__(self, texts: Sequence[str], spans: Sequence[Span], device: Device = "cpu") -> Tensor:
        """Return each layer's mean over the pieces in each span, as (rows, layers, size). An empty span gives zeros."""
        return self.embed(texts, spans, device)[0]

    @torch.no_grad()
    def embed(self, texts: Sequence[str], spans: Sequence[Span], device: Device = "cpu") -> tuple[Tensor, Tensor]:
        """Return the spans' embeddings and the sentences' embeddings, both from one pass."""
        targets, sentences = torch.zeros(len(texts), *self.shape), torch.zeros(len(texts), self.shape[1])
        bounds = torch.tensor(spans, device=device).view(-1, 2, 1)
        for rows, places, layers, mask, offsets in self._run(texts, device):
            inside = (offsets[places, :, 0] < bounds[rows, 1]) & (offsets[places, :, 1] > bounds[rows, 0])
            targets[rows] = torch.stack([masked_mean(layer[places], inside) for layer in layers], 1).cpu()
            sentences[rows] = F.normalize(masked_mean(layers[-1], mask))[places].cpu()
        return targets, sentences

    @torch.no_grad()
    def sentences(self, texts: Sequence[str], device: Device = "cpu") -> Tensor:
        """Return each text's embedding, as (rows, size). An empty text gives zeros.

        The embedding is the mean of the top layer, scaled to length 1, which is how sentence encoders pool.
        """
        embeds = torch.zeros(len(texts), self.shape[1])
        for rows, places, layers, mask, _ in self._run(texts, device):
            embeds[rows] = F.normalize(masked_mean(layers[-1], mask))[places].cpu()
        return embeds

    def _run(
        self, texts: Sequence[str], device: Device
    ) -> Iterator[tuple[list[int], list[int], Layers, Tensor, Tensor]]:
        """Encode each distinct text once, and yield (rows, places, layers, mask, offsets) for each batch.

        `rows` index `texts`, and `places` says where each of those rows is in the batch. Empty texts are skipped.
        """
        rows_of: dict[str, list[int]] = {}
        for row, text in enumerate(texts):
            if text:
                rows_of.setdefault(text, []).append(row)
        distinct = list(rows_of)
        for batch, layers, mask, offsets in self._batches(distinct, device) if distinct else ():
            places = {row: place for place, i in enumerate(batch) for row in rows_of[distinct[i]]}
            yield list(places), list(places.values()), layers, mask, offsets

    def _batches(self, texts: list[str], device: Device) -> Iterator[tuple[list[int], Layers, Tensor, Tensor]]:
        """Yield, for each batch, the indices of its texts and its layers, mask and character offsets."""
        model, tokenizer = self._loaded
        if device is not None and model.device != torch.device(device):
            model.to(device)
        tokens = tokenizer(texts, truncation=True, return_offsets_mapping=True)
        for batch in batches_by_length(tokens["input_ids"]):
            inputs = {
                name: pad_sequence([torch.tensor(values[i]) for i in batch], batch_first=True).to(device)
                for name, values in tokens.items()
            }
            offsets = inputs.pop("offset_mapping")
            yield batch, self._layers(inputs), inputs["attention_mask"], offsets

    def _layers(self, inputs: Mapping[str, Tensor]) -> Layers:
        if self._engine:
            return self._engine(inputs, all_layers=True)
        return self.model(**inputs, output_hidden_states=True).hidden_states


def batches_by_length(rows: Sequence[Sized]) -> list[list[int]]:
    """Return the rows' indices in batches of similar length, which need little padding."""
    order = sorted(range(len(rows)), key=lambda i: len(rows[i]))
    return [order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE)]


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Return the mean of each row's states where `mask` is set, or zeros where none is."""
    weights = mask / mask.sum(1, keepdim=True).clamp(min=1)
    return (weights[:, None].to(states) @ states)[:, 0].to(states)  # Autocast would leave it in half precision.
