"""The interface of the two ways to read a hidden state, and what they share."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.modeling.queries import Query

from .editing import EMPTY
from .explanation import Asked, Explanation

MIN_SUPPORT = 0.1  # A text with less support says little about its state.


class LayerScale(NamedTuple):
    """Where a layer's states lie: the typical state, each dimension's usual distance from it, and a word's."""

    centre: Tensor
    spread: Tensor
    distance: Tensor

    def direction(self, vector: Tensor) -> Tensor:
        """Return the vector without its part along the centre, which all states share, and at a word's distance.

        So a state, a difference of states and a steering vector are all read alike, whatever their lengths.
        """
        axis = F.normalize(self.centre, dim=0)
        rest = vector - (vector @ axis) * axis
        return F.normalize(rest, dim=0) * self.distance * (rest.norm() > EMPTY * vector.norm())

    def state(self, vector: Tensor) -> Tensor:
        """Return the state that lies in the vector's direction from the centre."""
        return self.centre + self.direction(vector)

    def support(self, vector: Tensor, text_state: Tensor) -> float:
        """Return the cosine between a vector and the mean state that the model has when it reads the vector's text."""
        first, second = (self.direction(part) / self.spread for part in (vector, text_state))
        return torch.cosine_similarity(first, second, dim=0).item()


class StateReader(Protocol):
    """A way to put the hidden states of one model into words. Layer 0 is the embeddings."""

    layers: range
    default_layer: int
    size: int

    def states(self, queries: Sequence[Query], layers: Sequence[int]) -> Tensor:
        """Return the state of each query's word at each of the layers, as (queries, layers, size)."""

    def explain(self, vectors: Sequence[Tensor], layers: Sequence[int], asked: Asked) -> list[Explanation]:
        """Explain each vector as a state, or a direction, at the layer beside it."""
