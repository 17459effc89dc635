"""Looking words up within one area of disentangled vectors."""

import os
from collections.abc import Set

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.data.vectors.reading import read_vectors
from semgen_hf.hub.bundled import load_dwe, resolve_model
from semgen_hf.modeling.modeling_dwe import DWEModel, Names
from semgen_hf.modeling.word_table import WordTable


class AreaIndex:
    """An index that finds a word's nearest neighbours within a DWE area.

    Args:
        model: A DWE model, or its bundled name, folder or Hub id.
        vectors: The unrotated vectors, or their file. By default, those saved with the model.
        threshold: The dropout rate below which a dimension is in an area.

    Example:
        >>> "hungary" in dict(AreaIndex("dwe").neighbors("turkey", "location"))
        True
    """

    def __init__(
        self,
        model: str | os.PathLike | DWEModel = "dwe",
        vectors: str | os.PathLike | WordTable | None = None,
        threshold: float = 0.5,
    ) -> None:
        if vectors is None:
            if isinstance(model, DWEModel):
                raise ValueError("A model object has no words. Give `vectors` too, or give the model's folder.")
            vectors = resolve_model(model)
        self.table = vectors if isinstance(vectors, WordTable) else read_vectors(vectors)
        model = model if isinstance(model, DWEModel) else load_dwe(model)
        self.layer = model.layer(threshold).cpu()
        self.rotated = self.layer(self.table.rows())

    def neighbors(self, word: str, area: Names, count: int = 10) -> list[tuple[str, float]]:
        """Return the `count` other words nearest to `word` in one `area` or several, each with its cosine."""
        row = self.table.find(word)
        if row is None:
            raise ValueError(
                f"There is no vector for {word!r}. Check its spelling, or use other vectors. {self.table.sample()}"
            )
        return self.nearest(self.table.rows([row])[0], area, count, {row})

    def nearest(self, vector: Tensor, area: Names, count: int, skipped: Set[int]) -> list[tuple[str, float]]:
        """Return the `count` words nearest in `area` to any unrotated `vector`, each with its cosine.

        The table's rows in `skipped` are left out.
        """
        dimensions = torch.tensor(self.layer.dimensions(area), dtype=torch.long)
        parts = self.rotated.index_select(1, dimensions)
        cosines = parts @ F.normalize(self.layer(vector)[dimensions], dim=0) / parts.norm(dim=1).clamp(min=1e-12)
        best, rows = cosines.topk(min(count + len(skipped), len(cosines)))
        pairs = zip(rows.tolist(), best.tolist(), strict=True)
        return [(self.table.words[row], cosine) for row, cosine in pairs if row not in skipped][:count]
