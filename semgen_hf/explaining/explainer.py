"""What a vector holds in each DWE area, in numbers and in words."""

import math
import os
import warnings
from collections.abc import Mapping
from typing import NotRequired, TypedDict

import torch
from torch import Tensor
from torch.types import Device

from semgen_hf.data.vectors.reading import read_vectors
from semgen_hf.hub.bundled import load_dwe
from semgen_hf.inference.writer import Writer
from semgen_hf.modeling.modeling_dwe import Names
from semgen_hf.modeling.queries import Request, Vector, checked_vector
from semgen_hf.modeling.word_table import WordTable

from .alignment import Alignment, AlignmentQuality
from .areas import AreaIndex
from .arithmetic import evaluate_sum
from .editing import AreaEditor

STRONG = 0.5


class Area(TypedDict):
    """`strength` is DWE's probability of the attribute. Only a strong area is put into words."""

    strength: float
    neighbors: list[str]
    definition: str | None
    usage: str | None


class Explanation(TypedDict):
    """What the whole vector holds after the edits, and each of its areas. docs/explaining.md describes the keys."""

    query: str | None
    weights: dict[str, float]
    neighbors: list[str]
    definition: str
    usage: str | None
    areas: dict[str, Area]
    alignment: NotRequired[AlignmentQuality]


def explain(
    query: str | Vector,
    *,
    drop: Names = (),
    boost: Names = (),
    neighbors: int = 8,
    model: str | os.PathLike = "base",
    dwe: str | os.PathLike = "dwe",
    vectors: str | os.PathLike | WordTable | None = None,
    device: Device = None,
) -> Explanation:
    """Explain one vector. For many, keep an `Explainer`.

    Args:
        query, drop, boost, neighbors: As in a call of an `Explainer`.
        model, dwe, vectors, device: As for `Explainer`.

    Returns:
        Strengths, neighbours and text.

    Example:
        >>> "chicken" in explain("turkey", model="small")["areas"]["animal"]["neighbors"]
        True
    """
    return Explainer(model, dwe, vectors, device)(query, drop=drop, boost=boost, neighbors=neighbors)


class Explainer:
    """Says what a vector holds in each DWE area, in numbers and in words.

    Args:
        model: The generator: a bundled name, a folder or a Hub id.
        dwe: A DWE model that was fitted to the generator's vectors.
        vectors: Another space, of any dimension, which is aligned to the generator's.
        device: Where the generator runs.

    Example:
        >>> Explainer("small")("turkey", drop="location")["areas"]["location"]["strength"]
        0.0
    """

    def __init__(
        self,
        model: str | os.PathLike | Writer = "base",
        dwe: str | os.PathLike = "dwe",
        vectors: str | os.PathLike | WordTable | None = None,
        device: Device = None,
    ) -> None:
        given = vectors if isinstance(vectors, WordTable | None) else read_vectors(vectors)
        self.writer, self.dwe = Writer.of(model, device), load_dwe(dwe).float()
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
        query: str | Vector,
        *,
        drop: Names = (),
        boost: Names = (),
        weights: Mapping[str, float] | None = None,
        neighbors: int = 8,
    ) -> Explanation:
        """Explain one word, sum or vector.

        Args:
            query: A word, a sum such as "king - man + woman", or a vector.
            drop, boost: Areas whose weight becomes 0, or 2.
            weights: Any area's weight. By default it is 1.
            neighbors: How many nearby words to give.

        Returns:
            Strengths, neighbours and text, for the whole vector and for each area.
        """
        weights = self.editor.weights(drop, boost, weights or {})
        vector, used = self._vector(query)
        edited, strengths = self.editor.edit(vector, weights)

        def nearest(names: Names) -> list[str]:
            return [word for word, _ in self.index.nearest(edited, names, neighbors, used)]

        strong = [area for area, strength in strengths.items() if strength >= STRONG]
        views = [Request(vector=view) for view in (edited, *(self.layer.view(edited, area) for area in strong))]
        definitions = dict(zip(strong, self.writer.definitions(views[1:]), strict=True))
        usage, *others = self.writer.usages(views)
        usages = dict(zip(strong, others, strict=True))
        result: Explanation = {
            "query": query if isinstance(query, str) else None,
            "weights": weights,
            "neighbors": nearest([area for area, weight in weights.items() if weight]),
            "definition": self.writer.closest_definition(edited),
            "usage": usage,
            "areas": {
                area: {
                    "strength": strength,
                    "neighbors": nearest(area) if strength else [],
                    "definition": definitions.get(area),
                    "usage": usages.get(area),
                }
                for area, strength in strengths.items()
            },
        }
        if self.alignment:
            result["alignment"] = self.alignment.quality
        return result

    def _aligned(self, vectors: Tensor) -> Tensor:
        return self.alignment(vectors) if self.alignment else vectors

    def _vector(self, query: str | Vector) -> tuple[Tensor, set[int]]:
        if isinstance(query, str):
            vector, used = evaluate_sum(query, self.table)
        else:
            vector, used = checked_vector(query, self.table.size), set()
        if not 1e-6 < vector.norm() < math.inf:
            raise ValueError("The vector is zero, or too long to compute with. Give another word, sum or vector.")
        return self._aligned(vector), used
