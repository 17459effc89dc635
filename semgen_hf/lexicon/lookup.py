"""Looking up the known sense that fits a context."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from ..checkpoints import SENSE_MATCHER, bundled_inflections
from ..data.dictionary import Dictionary, read_senses, wordnet_senses
from ..data.wordnet import WordNet
from ..modeling.queries import Query, locate
from .sense_matcher import SenseMatcher

CONTEXT_WINDOW = 150


class SenseLookup:
    """`dictionary` is "wordnet", or a table with word and definition columns. `wordnet` is WordNet's folder."""

    def __init__(self, dictionary: str | os.PathLike = "wordnet", wordnet: str | os.PathLike | None = None) -> None:
        senses = wordnet_senses(WordNet(wordnet)) if dictionary == "wordnet" else read_senses(dictionary)
        self._inflections = bundled_inflections()
        self._dictionary = Dictionary(senses, self._inflections)
        self._matcher = SenseMatcher.load(SENSE_MATCHER)

    def __call__(self, inputs: Any) -> Any:
        """For a word or a dict as the pipelines take, `{"definition", "source", "probability"}`; for a list, a list.

        A word that the dictionary lacks gives None.
        """
        if isinstance(inputs, str | Mapping):
            return self._look_up([self._query(inputs)])[0]
        return self._look_up(map(self._query, inputs))

    def _query(self, item: Any) -> Query:
        if isinstance(item, Query):
            return item
        row = item if isinstance(item, Mapping) else {"word": item}
        return locate(row.get("word"), row.get("context"), row.get("span"), self._inflections, CONTEXT_WINDOW)

    @torch.no_grad()
    def _look_up(self, inputs: Iterable[Query]) -> list[dict[str, Any] | None]:
        queries = list(inputs)
        known = {row: senses for row, query in enumerate(queries) if (senses := self._dictionary.senses(query.word))}
        results: list[dict[str, Any] | None] = [None] * len(queries)
        if known:
            choices = self._matcher.choices([queries[row] for row in known], list(known.values()))
            probabilities, best = self._matcher(choices).softmax(1).max(1)
            for (row, senses), probability, i in zip(known.items(), probabilities.tolist(), best.tolist(), strict=True):
                results[row] = {
                    "definition": senses[i].definition,
                    "source": senses[i].source,
                    "probability": probability,
                }
        return results
