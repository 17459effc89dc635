"""Ranking a dictionary's senses for words in their contexts."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypedDict

import torch
from torch import Tensor

from semgen_hf.data.tables.row import MISSING, Cells
from semgen_hf.inference.sense_encoder import SenseEncoder
from semgen_hf.modeling.queries import Input, Query, locate, request_of

from .dictionary import Dictionary, Sense
from .parts_of_speech import KNOWN_TAGS, universal_tag
from .ranking import MIN_FITTING_COSINE, probabilities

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
        parts = _parts_of_speech(tags)
        return [
            self._result(senses, cosines, pos, query.has_context) if senses else None
            for query, pos, (senses, cosines) in zip(queries, parts, self.candidates(queries, parts), strict=True)
        ]

    def look_up_group(self, query: Query, embeds: Tensor) -> KnownSense | None:
        """For several uses of one sense, which together count for more against its rarity. `query` is one of them."""
        if not (senses := self.dictionary.senses_for(query)):
            return None
        return self._result(senses, self._glosses(senses) @ embeds.mean(0), None, True, weight=len(embeds) ** 0.5)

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
                uses = self.encoder.uses([query for query, _ in known])
                glosses = self._glosses([sense for _, senses in known for sense in senses])
                cosines = map(torch.mv, glosses.split([len(senses) for _, senses in known]), uses)
            yield from ((senses, next(cosines) if senses else torch.zeros(0)) for senses in listed)

    def _glosses(self, senses: Sequence[Sense]) -> Tensor:
        return self.encoder.cached_glosses([sense.gloss for sense in senses])

    def _result(
        self, senses: list[Sense], cosines: Tensor, pos: str | None, has_context: bool, weight: float = 1
    ) -> KnownSense:
        chances, order = probabilities(weight * cosines, senses).sort(descending=True, stable=True)
        best, *others = (self._listed(senses[i], p, pos) for i, p in zip(order.tolist(), chances.tolist(), strict=True))
        fits = senses[0].may_be(pos) and (not has_context or bool(cosines.max() >= MIN_FITTING_COSINE))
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


def _parts_of_speech(tags: Sequence[object]) -> list[str | None]:
    """A column named pos may hold anything, so an unknown tag is no error."""
    texts = ["" if tag is None or tag != tag else str(tag).strip() for tag in tags]
    parts = {text: universal_tag(text) for text in texts if text and text not in MISSING}
    if unknown := next((text for text, pos in parts.items() if pos is None), None):
        warnings.warn(f"The part of speech {unknown!r} is not known, so it is inferred. {KNOWN_TAGS}", stacklevel=2)
    return [parts.get(text) for text in texts]
