"""What a word vector holds in each DWE area, in numbers and in words."""

import math
import os
from collections.abc import Sequence, Set

from torch import Tensor
from torch.nn import functional as F
from torch.types import Device

from semgen_hf.data.files import checkpoint_file
from semgen_hf.data.vectors.in_memory import Space, Words, table_of
from semgen_hf.hub.bundled import load_dwe, resolve_model
from semgen_hf.inference.writer import Writer
from semgen_hf.modeling.modeling_dwe import Names
from semgen_hf.modeling.queries import Vector, checked_vector
from semgen_hf.modeling.word_table import WORD_TABLE_NAME, WordTable

from .alignment import align, is_same_space
from .area_texts import NO_TEXT, AreaReader, Subject
from .areas import AreaIndex
from .arithmetic import evaluate_sum
from .editing import AreaEditor
from .explanation import Area, Asked, Explanation


class VectorExplainer:
    """A generator, a DWE model and word vectors, which together explain a vector. `Explainer` has the arguments."""

    def __init__(
        self,
        model: str | os.PathLike | Writer,
        dwe: str | os.PathLike,
        vectors: Space | None,
        device: Device,
        words: Words | None,
    ) -> None:
        given = None if vectors is None else table_of(vectors, words)
        self.writer, self.dwe = Writer.of(model, device), load_dwe(dwe).float()
        space = _space_of(dwe, self.dwe.config.hidden_size, self.writer.word_table, given)
        self.alignment = align(given, space) if given and given is not space else None
        self.table = given or space
        aligned = WordTable(self.table.words, self.alignment(self.table.rows())) if self.alignment else self.table
        self.index = AreaIndex(self.dwe, aligned)
        self.editor, self.layer = AreaEditor(self.dwe), self.index.layer
        self._reader = AreaReader(self.writer, self.index, space)

    def __call__(self, query: str | Vector, asked: Asked) -> Explanation:
        """Explain a word, a sum or a vector of the user's space."""
        vector, used_rows = self._vector(query)
        [result] = self.explain([vector], [None], asked, used_rows)
        result["query"] = query if isinstance(query, str) else None
        if alignment := self.alignment or self._reader.alignment:
            result["alignment"] = alignment.quality
        return result

    def explain(
        self,
        vectors: Sequence[Tensor],
        senses: Sequence[Tensor | None],
        asked: Asked,
        used_rows: Set[int] = frozenset(),
    ) -> list[Explanation]:
        """Explain vectors of DWE's space. `used_rows` are the table's rows that they were made from.

        Beside each vector, a sense vector may settle which sense of the whole is meant.
        """
        weights = self.editor.weights(asked.drop, asked.boost, asked.weights)
        edits = [self.editor.edit(vector, weights, is_sum=len(used_rows) > 1) for vector in vectors]
        is_edited = any(weight != 1 for weight in weights.values())  # A sense would bring back what was dropped.
        subjects = [
            Subject(edited, asked.areas_to_write(strengths), None if is_edited else sense)
            for (edited, strengths), sense in zip(edits, senses, strict=True)
        ]

        def nearest(vector: Tensor, names: Names) -> list[str]:
            found = self.index.nearest(vector, names, asked.neighbors, used_rows) if asked.neighbors else []
            return [word for word, _ in found]

        results: list[Explanation] = []
        for (edited, strengths), (whole, texts) in zip(edits, self._reader(subjects, asked.with_usages), strict=True):
            areas: dict[str, Area] = {
                area: {
                    "strength": strength,
                    "neighbors": nearest(edited, area) if strength else [],
                    **texts.get(area, NO_TEXT),
                }
                for area, strength in strengths.items()
            }
            neighbors = nearest(edited, [area for area, weight in weights.items() if weight])
            results.append({"query": None, "weights": weights, "neighbors": neighbors, **whole, "areas": areas})
        return results

    def _aligned(self, vectors: Tensor) -> Tensor:
        return self.alignment(vectors) if self.alignment else vectors

    def _vector(self, query: str | Vector) -> tuple[Tensor, set[int]]:
        """Return the query's vector in DWE's space, and the table's rows that went into it."""
        if isinstance(query, str):
            vector, used = evaluate_sum(query, self.table)
        else:
            vector, used = checked_vector(query, self.table.size), set()
        if not 1e-6 < vector.norm() < math.inf:
            raise ValueError("The vector is zero, or too long to compute with. Give another word, sum or vector.")
        if len(used) > 1:  # A sum's length would pass for strength.
            vector = F.normalize(vector, dim=0) * self.table.rows(sorted(used)).norm(dim=1).mean()
        else:
            self.table.check_length(vector)
        return self._aligned(vector), used


def _space_of(dwe: str | os.PathLike, size: int, generator_table: WordTable, given: WordTable | None) -> WordTable:
    """Return the vectors that a DWE model was fitted to.

    If the model was saved without them, the generator's or the given vectors are taken, whichever first has its size.
    """
    saved = checkpoint_file(resolve_model(dwe), WORD_TABLE_NAME)
    candidates = (
        [WordTable.load(saved)]
        if saved
        else [table for table in (generator_table, given) if table and table.size == size]
    )
    if not candidates:
        raise ValueError(f"{dwe} rotates vectors of {size} dimensions, and was saved without them. Give those vectors.")
    return next(
        (table for table in (generator_table, given) if table and is_same_space(table, candidates[0])), candidates[0]
    )
