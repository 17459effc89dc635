"""The baselines' processor, which may hold sense vectors too."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F
from torch.types import Device
from transformers.utils import cached_file

from .inflections import fold, tokens_of
from .portable import Settings, hub_arguments
from .processing_semgen import SemGenProcessor
from .processor_files import read_json
from .queries import Query
from .word_table import words_from_tensor, words_to_tensor

SENSE_TABLE_NAME = "sense_table.safetensors"
WINDOW = 5  # The words on either side of the target that select its sense


@dataclass
class SenseTable:
    """A skip-gram model with a vector for each sense.

    A sense explains a context word by the product of `sigmoid(sign * sense @ outputs[node])` over the nodes of that
    word's path. In AdaGram's hierarchical softmax that is a path down a tree; with negative sampling, one node.
    """

    words: Sequence[str]
    senses: Tensor  # (words, senses, size)
    log_priors: Tensor  # (words, senses)
    outputs: Tensor  # (nodes, size)
    paths: Tensor  # (words, depth)
    signs: Tensor  # (words, depth): 1, -1, or 0 past the end of a path
    extends_word_vectors: bool = False  # They share a space, so a word without senses can keep its own vector.

    @property
    def size(self) -> int:
        return self.senses.shape[2]

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def select(self, query: Query, word_vector: Tensor) -> Tensor:
        """Return the vector of the likeliest sense, given the words on either side of the target."""
        row = self.index.get(query.word, self.index.get(fold(query.word)))
        if row is None:
            return word_vector if self.extends_word_vectors else torch.zeros(self.size)
        start, end = query.span
        before, after = (self._rows(text) for text in (query.context[:start], query.context[end:]))
        nearby = before[-WINDOW:] + after[:WINDOW]
        senses = self.senses[row].float()
        signs = self.signs[nearby].flatten()[:, None]
        fits = F.logsigmoid(signs * self.outputs[self.paths[nearby].flatten()].float() @ senses.T)
        return senses[(self.log_priors[row] + (fits * signs.abs()).sum(0)).argmax()]

    def _rows(self, text: str) -> list[int]:
        return [self.index[word] for word in tokens_of(text) if word in self.index]

    def save(self, path: str | os.PathLike) -> None:
        tensors = {name: value.contiguous() for name, value in vars(self).items() if isinstance(value, Tensor)}
        extends = torch.tensor(self.extends_word_vectors)
        save_file(tensors | {"words": words_to_tensor(self.words), "extends_word_vectors": extends}, path)

    @classmethod
    def load(cls, path: str | os.PathLike) -> "SenseTable":
        # The tensors are copied out of the mapped file, because it may be written again.
        tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
        words, extends = words_from_tensor(tensors.pop("words")), bool(tensors.pop("extends_word_vectors"))
        return cls(words, **tensors, extends_word_vectors=extends)


class BaselineProcessor(SemGenProcessor):
    """The processor of a baseline. It takes the arguments of `SemGenProcessor`.

    With a `sense_table`, it adds `sense_embeds`: the vector of the sense that each context selects.

    Example:
        >>> small = AutoProcessor.from_pretrained(semgen_hf.checkpoint("small"))
        >>> "contextual_embeds" in BaselineProcessor(small.tokenizer, small.word_table)(word="owl")
        False
    """

    model_input_names = ["input_ids", "attention_mask", "word_embeds", "char_ids", "sense_embeds"]
    sense_table: SenseTable | None = None

    def encode(
        self, queries: Sequence[Query], contextual_embeds: Tensor | None = None, device: Device = "cpu"
    ) -> dict[str, Tensor]:
        inputs = super().encode(queries)
        if self.sense_table:
            inputs["sense_embeds"] = torch.stack(list(map(self.sense_table.select, queries, inputs["word_embeds"])))
        return inputs

    def to_dict(self) -> Settings:
        return super().to_dict() | {"has_senses": self.sense_table is not None}

    def save_pretrained(self, save_directory: str | os.PathLike, *args: Any, **kwargs: Any) -> list[str]:
        if self.sense_table:
            Path(save_directory).mkdir(parents=True, exist_ok=True)
            self.sense_table.save(Path(save_directory) / SENSE_TABLE_NAME)
        return super().save_pretrained(save_directory, *args, **kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike, **kwargs: Any) -> Self:
        source, hub = str(pretrained_model_name_or_path), hub_arguments(kwargs)
        processor = super().from_pretrained(source, **kwargs)
        if read_json(source, "processor_config.json", hub)["has_senses"]:
            processor.sense_table = SenseTable.load(cached_file(source, SENSE_TABLE_NAME, **hub))
        return processor
