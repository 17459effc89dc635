"""Ranking a dictionary's senses for words in their contexts."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypedDict

import torch
from torch import Tensor

from semgen_hf.data.tables.row import Cells, label_of
from semgen_hf.inference.sense_encoder import SenseEncoder
from semgen_hf.modeling.queries import Input, Query, locate, request_of

from .dictionary import Dictionary, Sense
from .parts_of_speech import KNOWN_TAGS, universal_tag
from .ranking import MIN_FITTING_COSINE, cosines_of, probabilities, sense_vectors

QUERIES_AT_ONCE = 512
ALTERNATIVES_IN_A_CELL = 3


class ListedSense(TypedDict):
    """A table's other columns are further keys."""

    definition: str
    source: str
    probability: float
    lemma: str
    pos: str | None
    id: str


class KnownSense(ListedSense):
    fits: bool
    alternatives: list[ListedSense]


class SenseFinder:
    """`tags` are parts of speech as users write them, and `parts` are Universal ones."""

    def __init__(self, senses: Sequence[Sense], encoder: SenseEncoder) -> None:
        self.encoder, self.dictionary = encoder, Dictionary(senses, encoder.processor.inflections)
        self._columns = list(dict.fromkeys(name for sense in senses for name in sense.columns or ()))

    def query(self, item: Input) -> Query:
        if isinstance(item, Query):
            return item
        row, processor = request_of(item), self.encoder.processor
        return locate(row["word"], row["context"], row["span"], processor.inflections, processor.context_window)

    def look_up(self, queries: Sequence[Query], tags: Sequence[object]) -> list[KnownSense | None]:
        parts = parts_of_speech(tags)
        return [
            self._result(query, senses, cosines, pos) if senses else None
            for query, pos, (senses, cosines) in zip(queries, parts, self.candidates(queries, parts), strict=True)
        ]

    def look_up_group(self, query: Query, embeds: Tensor) -> KnownSense | None:
        """For several uses of one sense, which together count for more against its rarity. `query` is one of them."""
        if not (senses := self.dictionary.senses_for(query)):
            return None
        cosines = sense_vectors(senses, self.encoder) @ embeds.mean(0)
        return self._result(query, senses, cosines, None, weight=len(embeds) ** 0.5)

    def cells(self, queries: Sequence[Query], tags: Sequence[object]) -> list[Cells]:
        """For a table, whose rows all have the same columns."""
        found: list[Cells] = [dict(sense or {}) for sense in self.look_up(queries, tags)]
        for sense in filter(None, found):
            del sense["alternatives"][ALTERNATIVES_IN_A_CELL:]
        return [{f"looked_up_{name}": sense.get(name) for name in self._keys} for sense in found]

    def candidates(self, queries: Sequence[Query], parts: Sequence[str | None]) -> Iterator[tuple[list[Sense], Tensor]]:
        """Each query's senses, and their cosines with it."""
        pairs = zip(queries, parts, strict=True)
        while batch := list(islice(pairs, QUERIES_AT_ONCE)):
            listed = [self.dictionary.senses_for(query, pos) for query, pos in batch]
            cosines: Iterator[Tensor] = iter(())
            if known := [(query, senses) for (query, _), senses in zip(batch, listed, strict=True) if senses]:
                cosines = iter(cosines_of([query for query, _ in known], [own for _, own in known], self.encoder))
            yield from ((senses, next(cosines) if senses else torch.zeros(0, 2)) for senses in listed)

    def _result(
        self, query: Query, senses: list[Sense], cosines: Tensor, pos: str | None, weight: float = 1
    ) -> KnownSense:
        chances, order = probabilities(query.word, senses, weight * cosines).sort(descending=True, stable=True)
        best, *others = (self._listed(senses[i], p, pos) for i, p in zip(order.tolist(), chances.tolist(), strict=True))
        fits = senses[0].may_be(pos) and (not query.has_context or bool(cosines[:, 0].max() >= MIN_FITTING_COSINE))
        return {**best, "fits": fits, "alternatives": others}

    def _listed(self, sense: Sense, probability: float, pos: str | None) -> ListedSense:
        listed = ListedSense(
            definition=sense.definition,
            source=sense.source,
            probability=probability,
            lemma=sense.word,
            pos=sense.pos or pos,
            id=sense.id,
        )
        own = {_own_key(name): (sense.columns or {}).get(name) for name in self._columns}
        return listed | own  # type: ignore[return-value]  # A TypedDict cannot name a user's columns.

    @property
    def _keys(self) -> list[str]:
        return [*KnownSense.__annotations__, *map(_own_key, self._columns)]


def _own_key(column: str) -> str:
    return f"dictionary_{column}" if column in KnownSense.__annotations__ else column


def parts_of_speech(tags: Sequence[object]) -> list[str | None]:
    """A column named pos may hold anything, so an unknown tag is no error."""
    texts = list(map(label_of, tags))
    parts = {text: universal_tag(text) for text in texts if text}
    if unknown := next((text for text, pos in parts.items() if pos is None), None):
        warnings.warn(f"The part of speech {unknown!r} is not known, so it is inferred. {KNOWN_TAGS}", stacklevel=2)
    return [parts.get(text) for text in texts]
