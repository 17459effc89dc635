"""Putting a vector and its areas into words, also where the generator knows neither their space nor the areas."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import torch
from torch import Tensor

from semgen_hf.inference.writer import Writer
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.word_table import WordTable

from .alignment import Alignment, TooFewWordsError, align
from .areas import AreaIndex

STAND_INS = 5


class Texts(TypedDict):
    definition: str | None
    usage: str | None


NO_TEXT = Texts(definition=None, usage=None)


class Subject(NamedTuple):
    """A vector to write about, with the `areas` that get texts too. A `sense` vector settles the whole's sense."""

    vector: Tensor
    areas: Sequence[str]
    sense: Tensor | None


class AreaReader:
    """A writer of a definition and a usage for a vector, and for each of its areas.

    `space` has the vectors that the index's DWE was fitted to. If they are not the generator's, they are aligned to
    those. Without a trusted alignment, no text is written.
    """

    def __init__(self, writer: Writer, index: AreaIndex, space: WordTable) -> None:
        self.writer, self.index = writer, index
        generator_table = writer.word_table
        self.alignment: Alignment | None = None
        self._can_write = space is generator_table
        generator_dwe = writer.dwe
        if space is not generator_table:
            try:
                self.alignment = align(space, generator_table)
                self._can_write = self.alignment.quality["trusted"]
            except TooFewWordsError as error:
                warnings.warn(f"No text can be written. {error}", stacklevel=2)
        elif generator_dwe is None or not torch.allclose(
            generator_dwe.rotation.float().cpu(), index.layer.rotation, atol=0.01
        ):
            message = "The generator was not trained with this DWE's areas, so its text may not follow them."
            warnings.warn(message, stacklevel=2)

    def __call__(self, subjects: Sequence[Subject], with_usages: bool) -> list[tuple[Texts, dict[str, Texts]]]:
        """Return for each subject the texts of its whole vector, and those of each of its areas."""
        if not self._can_write:
            return [(NO_TEXT, {})] * len(subjects)
        queries: list[Query] = []
        closest: dict[int, str] = {}  # The definitions of the whole vectors that have no sense to choose by
        for vector, areas, sense in subjects:
            whole = self.alignment(vector) if self.alignment else vector
            if sense is None:
                closest[len(queries)] = self.writer.closest_definition(whole)
            queries += [Query(vector=whole, sense=sense), *(Query(vector=self._view(vector, area)) for area in areas)]
        others = iter(self.writer.definitions([query for place, query in enumerate(queries) if place not in closest]))
        usages = self.writer.usages(queries) if with_usages else [None] * len(queries)
        texts = (
            Texts(definition=closest[place] if place in closest else next(others), usage=usage)
            for place, usage in enumerate(usages)
        )
        return [(next(texts), {area: next(texts) for area in subject.areas}) for subject in subjects]

    def _view(self, vector: Tensor, area: str) -> Tensor:
        """Return the vector that the generator reads for one area.

        An alignment is fitted to whole vectors, and not to their parts. So in another space, the mean of the words that
        are nearest in the area stands in.
        """
        if self.alignment is None:
            return self.index.layer.view(vector, area)
        table = self.index.table
        rows = [table.index[word] for word, _ in self.index.nearest(vector, area, STAND_INS, set())]
        return self.alignment(table.rows(rows).mean(0))
