"""A fitted DWE rotation as a part of any model."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Names = str | Sequence[str]


class DWELayer(nn.Module):
    """Rotates vectors, and zeroes the areas that are not in `keep` or that are in `drop`.

    With `compact`, the zeroed dimensions are left out. The areas in `tune` get a trainable linear
    correction, which starts at zero; the rotation and the other areas never change.
    """

    rotation: Tensor

    def __init__(
        self,
        areas: Mapping[str, Sequence[int]],
        rotation: Tensor | None = None,
        keep: Names | None = None,
        drop: Names = (),
        tune: Names = (),
        compact: bool = False,
    ) -> None:
        super().__init__()
        self.areas = {name: list(dimensions) for name, dimensions in areas.items()}
        # What a host model's config records, to build the layer again.
        self.settings: dict[str, Any] = {"areas": self.areas, "keep": keep, "drop": drop, "tune": tune}
        self.size, self.compact = len(self.dimensions(list(areas))), compact
        dropped = set(self.dimensions(drop))
        self.kept = [i for i in self.dimensions(list(areas) if keep is None else keep) if i not in dropped]
        self.tuned = self.dimensions(tune)
        self.register_buffer("rotation", torch.eye(self.size) if rotation is None else rotation.contiguous().clone())
        self.correction = nn.Parameter(self.rotation.new_zeros(self.size, len(self.tuned))) if self.tuned else None

    def dimensions(self, names: Names) -> list[int]:
        """The dimensions of one or more areas, in order."""
        names = [names] if isinstance(names, str) else names
        if unknown := [name for name in names if name not in self.areas]:
            raise ValueError(f"There is no area {unknown[0]!r}. Choose from {', '.join(self.areas)}.")
        return sorted({dimension for name in names for dimension in self.areas[name]})

    def forward(self, x: Tensor) -> Tensor:
        z = x @ self.rotation
        if self.correction is not None:
            z = z + _spread(x @ self.correction, self.tuned, self.size)
        return z[..., self.kept] if self.compact else _spread(z[..., self.kept], self.kept, self.size)

    def inverse(self, z: Tensor) -> Tensor:
        """The layer's output back in the original space, without what it dropped."""
        return z @ (self.rotation[:, self.kept] if self.compact else self.rotation).T

    def view(self, x: Tensor, names: Names) -> Tensor:
        """The part of `x` that lies in some areas, in the original space and stretched to the length of `x`."""
        basis = self.rotation[:, self.dimensions(names)]
        return F.normalize(x @ basis @ basis.T, dim=-1) * x.norm(dim=-1, keepdim=True)

    def embedding(self, vectors: Tensor, tune: Names = ()) -> "DWEEmbedding":
        """A table of the layer's outputs, in which each word's values in the `tune` areas are trainable."""
        columns = self.kept if self.compact else range(self.size)
        tuned = set(self.dimensions(tune)) & set(self.kept)
        return DWEEmbedding(self(vectors).detach(), [i for i, dimension in enumerate(columns) if dimension in tuned])


class DWEEmbedding(nn.Module):
    """Stands in for `nn.Embedding`. Only the `tuned` columns have parameters."""

    frozen: Tensor

    def __init__(self, vectors: Tensor, tuned: Sequence[int]) -> None:
        super().__init__()
        self.tuned = list(tuned)
        self.register_buffer("frozen", vectors)
        self.offsets = nn.Parameter(vectors.new_zeros(len(vectors), len(self.tuned)))

    @property
    def weight(self) -> Tensor:
        return self.frozen + _spread(self.offsets, self.tuned, self.frozen.shape[1])

    def forward(self, ids: Tensor) -> Tensor:
        return self.frozen[ids] + _spread(F.embedding(ids, self.offsets), self.tuned, self.frozen.shape[1])


def _spread(values: Tensor, columns: list[int], size: int) -> Tensor:
    """`values` in the given columns, with zeros in the others."""
    spread = values.new_zeros(*values.shape[:-1], size)
    spread[..., columns] = values
    return spread
