"""A space in which the uses of one sense of a word lie together."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.queries import Query

LAYERS = [2, 4, 6]


@dataclass
class SenseSpace:
    """One linear map over a frozen encoder. It knows no dictionary, so it also serves senses that none lists."""

    encoder: ContextualEncoder
    projection: Tensor

    def __call__(self, queries: Sequence[Query]) -> Tensor:
        return F.normalize(use_features(self.encoder, queries) @ self.projection)

    def save(self, path: str | os.PathLike) -> None:
        encoder = json.dumps([self.encoder.name, self.encoder.revision])
        save_file({"projection": self.projection.half()}, path, {"encoder": encoder})

    @classmethod
    def load(cls, path: str | os.PathLike) -> "SenseSpace":
        with safe_open(path, "pt") as file:
            encoder = ContextualEncoder(*json.loads(file.metadata()["encoder"]))
            return cls(encoder, file.get_tensor("projection").float())


def use_features(encoder: ContextualEncoder, queries: Sequence[Query]) -> Tensor:
    """The target in some layers, and its sentence, each at length 1."""
    layers, sentences = encoder.embed([query.context for query in queries], [query.span for query in queries])
    return torch.cat([F.normalize(layers[:, LAYERS], dim=2).flatten(1), sentences], 1)
