"""A frozen Hugging Face encoder that gives e*, the target's embedding in its context."""

import sys
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from torch.types import Device
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file

from .inflections import Span
from .portable import Settings

BATCH_SIZE = 32
LARGE_DOWNLOAD = 1e9  # Bytes

Pretrained = tuple[PreTrainedModel, PreTrainedTokenizerBase]
Layers = Sequence[Tensor]


@contextmanager
def explain_load_failure(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise OSError(
            f"Cannot load {name!r}. Check the name, and connect to the Hugging Face Hub once so that it is "
            f"cached. ({cause})"
        ) from error


def announce_download(name: str, revision: str | None, hub: Settings) -> None:
    """Say how large a model is before its weights are fetched, if that will take a while."""
    if Path(name).is_dir() or try_to_load_from_cache(name, SAFE_WEIGHTS_NAME, hub.get("cache_dir"), revision):
        return
    with suppress(OSError, ValueError):  # Loading will name the fault, if it is one.
        size = hf_hub_download(name, SAFE_WEIGHTS_NAME, revision=revision, dry_run=True, **hub).file_size
        if size and size > LARGE_DOWNLOAD:
            print(f"Downloading {name}, once: {size / 1e9:.1f} GB.", file=sys.stderr)


def load_pretrained(name: str, model_class: type[AutoModel] = AutoModel, **kwargs: Any) -> Pretrained:
    """A model and its tokenizer, or a one-line error."""
    with explain_load_failure(name):
        return model_class.from_pretrained(name, **kwargs), AutoTokenizer.from_pretrained(name, **kwargs)


def hub_commit(name: str, revision: str | None = None) -> str | None:
    """The Hub commit that a revision stands for. A local folder has none."""
    if Path(name).is_dir():
        return None
    with explain_load_failure(name):
        return Path(cached_file(name, "config.json", revision=revision)).parent.name


def source_identity(name: str, revision: str | None) -> str:
    """For the key of a cache. A folder has no revision, and may be overwritten."""
    if (folder := Path(name)).is_dir():
        return repr((name, sorted((file.name, file.stat().st_mtime_ns) for file in folder.iterdir())))
    return repr((name, revision or hub_commit(name)))


class ContextualEncoder:
    """Saved as a name and a revision, and loaded on first use."""

    is_carried = False

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name, self.revision = name, revision
        self._prepare: Callable[[PreTrainedModel, str], None] | None = None

    def __getstate__(self) -> dict[str, object]:
        """Without what it has loaded, which may be on a GPU that a data loader's worker must not touch."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    @cached_property
    def _loaded(self) -> Pretrained:
        # Loading may draw random numbers, which must not shift a seeded generation.
        with torch.random.fork_rng(devices=[]):
            model, tokenizer = load_pretrained(self.name, revision=self.revision)
        if self._prepare:
            self._prepare(model, self.identity)
        return model.float().eval(), tokenizer

    @property
    def identity(self) -> str:
        """Equal for encoders that give the same embeddings."""
        return source_identity(self.name, self.revision)

    @property
    def is_prepared(self) -> bool:
        """By `when_loaded`, as for an engine, whose embeddings differ a little."""
        return self._prepare is not None

    @property
    def model(self) -> PreTrainedModel:
        return self._loaded[0]

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        return self._loaded[1]

    def when_loaded(self, prepare: Callable[[PreTrainedModel, str], None]) -> None:
        """Have it called with the model and its `identity`, without loading the model for that."""
        self._prepare = prepare
        if "_loaded" in vars(self) or self.is_carried:
            prepare(self.model, self.identity)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of layers, the embedding layer included, and their size."""
        config = self.model.config
        return config.num_hidden_layers + 1, config.hidden_size

    def __call__(self, texts: Sequence[str], spans: Sequence[Span], device: Device = "cpu") -> Tensor:
        """(rows, layers, size): each layer's mean over the pieces in the span. An empty span gives zeros."""
        return self.embed(texts, spans, device)[0]

    @torch.no_grad()
    def embed(self, texts: Sequence[str], spans: Sequence[Span], device: Device = "cpu") -> tuple[Tensor, Tensor]:
        """The spans' embeddings and the sentences', from one pass."""
        targets, sentences = torch.zeros(len(texts), *self.shape), torch.zeros(len(texts), self.shape[1])
        bounds = torch.tensor(spans, device=device).view(-1, 2, 1)
        for rows, places, layers, mask, offsets in self._run(texts, device):
            inside = (offsets[places, :, 0] < bounds[rows, 1]) & (offsets[places, :, 1] > bounds[rows, 0])
            targets[rows] = torch.stack([masked_mean(layer[places], inside) for layer in layers], 1).cpu()
            sentences[rows] = F.normalize(masked_mean(layers[-1], mask))[places].cpu()
        return targets, sentences

    @torch.no_grad()
    def sentences(self, texts: Sequence[str], device: Device = "cpu") -> Tensor:
        """(rows, size): the mean of the top layer at length 1, as sentence encoders pool. No text gives zeros."""
        embeds = torch.zeros(len(texts), self.shape[1])
        for rows, places, layers, mask, _ in self._run(texts, device):
            embeds[rows] = F.normalize(masked_mean(layers[-1], mask))[places].cpu()
        return embeds

    def _run(
        self, texts: Sequence[str], device: Device
    ) -> Iterator[tuple[list[int], list[int], Layers, Tensor, Tensor]]:
        """Batches of distinct texts: which rows have which place in it, and its layers, mask and offsets."""
        rows_of: dict[str, list[int]] = {}
        for row, text in enumerate(texts):
            if text:
                rows_of.setdefault(text, []).append(row)
        distinct = list(rows_of)
        for batch, layers, mask, offsets in self._batches(distinct, device) if distinct else ():
            places = {row: place for place, i in enumerate(batch) for row in rows_of[distinct[i]]}
            yield list(places), list(places.values()), layers, mask, offsets

    def _batches(self, texts: list[str], device: Device) -> Iterator[tuple[list[int], Layers, Tensor, Tensor]]:
        """Which texts are in each batch, and its layers, mask and offsets."""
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
            yield batch, model(**inputs, output_hidden_states=True).hidden_states, inputs["attention_mask"], offsets


def batches_by_length(rows: Sequence[Sized]) -> list[list[int]]:
    """Similar lengths need little padding."""
    order = sorted(range(len(rows)), key=lambda i: len(rows[i]))
    return [order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE)]


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    weights = mask / mask.sum(1, keepdim=True).clamp(min=1)
    return (weights[:, None].to(states) @ states)[:, 0].to(states)  # Autocast would halve it.
