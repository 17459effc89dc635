"""What a vector holds in each DWE area, in numbers and in words."""

import math
import os
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ..checkpoints import load_dwe
from ..data.vectors import read_vectors
from ..modeling.layer_dwe import Names
from ..modeling.queries import checked_vector
from ..modeling.word_table import WordTable
from .alignment import Alignment
from .areas import AreaIndex
from .arithmetic import evaluate_sum
from .editing import AreaEditor
from .writer import Writer

STRONG = 0.5


def explain(query: Any, *, drop: Names = (), boost: Names = (), neighbors: int = 8, **models: Any) -> dict[str, Any]:
    """Explain one word, sum or vector. `models` go to `Explainer`, which is the thing to keep for many."""
    return Explainer(**models)(query, drop=drop, boost=boost, neighbors=neighbors)


class Explainer:
    """`dwe` must be fitted to the vectors of the generator `model`. `vectors` is another space, which is aligned."""

    def __init__(
        self,
        model: Any = "base",
        dwe: str | os.PathLike = "dwe",
        vectors: str | os.PathLike | WordTable | None = None,
        device: Any = None,
    ) -> None:
        given = vectors if isinstance(vectors, WordTable | None) else read_vectors(vectors)
        self.writer, self.dwe = Writer.of(model, device=device), load_dwe(dwe).float()
        own = self.writer.processor.word_table
        if own.size != self.dwe.config.hidden_size:
            raise ValueError(
                f"The generator takes vectors of {own.size} dimensions, and {dwe} rotates "
                f"{self.dwe.config.hidden_size}. Fit DWE to the generator's vectors, and give it with --dwe."
            )
        self.alignment = Alignment(given, own) if given else None
        self.table = given or own
        self.index = AreaIndex(self.dwe, WordTable(self.table.words, self._aligned(self.table.rows())))
        self.editor, self.layer = AreaEditor(self.dwe), self.index.layer
        known = self.writer.model.encoder.dwe
        if known is None or not torch.allclose(known.rotation.float().cpu(), self.layer.rotation, atol=0.01):
            message = f"The generator was not trained with the areas of {dwe}, so its text may not follow them."
            warnings.warn(message, stacklevel=2)

    def __call__(
        self,
        query: Any,
        *,
        drop: Names = (),
        boost: Names = (),
        weights: Mapping[str, float] | None = None,
        neighbors: int = 8,
    ) -> dict[str, Any]:
        """`query` is a word, a sum of words or a vector. An area's weight is 1; `drop` makes it 0, and `boost` 2."""
        weights = self.editor.weights(drop, boost, weights or {})
        vector, used = self._vector(query)
        edited, strengths = self.editor.edit(vector, weights)

        def nearest(names: Names) -> list[str]:
            return [word for word, _ in self.index.nearest(edited, names, neighbors, used)]

        result: dict[str, Any] = {"query": query if isinstance(query, str) else None, "weights": weights}
        result |= {"neighbors": nearest([area for area, weight in weights.items() if weight])}
        areas = {
            area: {
                "strength": strength,
                "neighbors": nearest(area) if strength else [],
                "definition": None,
                "usage": None,
            }
            for area, strength in strengths.items()
        }
        strong = [area for area, strength in strengths.items() if strength >= STRONG]
        views = [{"vector": view} for view in (edited, *(self.layer.view(edited, area) for area in strong))]
        definitions = [self.writer.closest_definition(edited), *self.writer.definitions(views[1:])]
        texts = zip(definitions, self.writer.usages(views), strict=True)
        for place, (definition, usage) in zip((result, *map(areas.__getitem__, strong)), texts, strict=True):
            place |= {"definition": definition, "usage": usage}
        return result | {"areas": areas} | ({"alignment": self.alignment.quality} if self.alignment else {})

    def _aligned(self, vectors: Tensor) -> Tensor:
        return self.alignment(vectors) if self.alignment else vectors

    def _vector(self, query: Any) -> tuple[Tensor, set[int]]:
        if isinstance(query, str):
            vector, used = evaluate_sum(query, self.table)
        else:
            vector, used = checked_vector(query, self.table.size), set()
        if not 1e-6 < vector.norm() < math.inf:
            raise ValueError("The vector is zero, or too long to compute with. Give another word, sum or vector.")
        return self._aligned(vector), used
