"""Looking up the known sense that fits a context."""

import os
from collections.abc import Iterable
from typing import TypedDict, overload

import torch

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.hub.bundled import SENSE_MATCHER, bundled_inflections
from semgen_hf.modeling.queries import Input, Query, Request, is_request, locate, request_of

from .dictionary import Dictionary, read_senses, wordnet_senses
from .matcher import SenseMatcher

CONTEXT_WINDOW = 150


class KnownSense(TypedDict):
    definition: str
    source: str
    probability: float


class SenseLookup:
    """Finds the sense in a dictionary that best fits a word's context.

    Args:
        dictionary: "wordnet", or a table with a row for each sense, in columns named word and definition.
        wordnet: WordNet's folder. By default the usual places are tried.

    Example:
        >>> _ = Path("glossary.csv").write_text("word,definition\\nbat,a flying mammal\\nbat,a club for hitting a ball")
        >>> SenseLookup("glossary.csv")({"word": "bat", "context": "A bat flew out of the cave."})["definition"]
        'a flying mammal'
    """

    def __init__(self, dictionary: str | os.PathLike = "wordnet", wordnet: str | os.PathLike | None = None) -> None:
        senses = wordnet_senses(WordNet(wordnet)) if dictionary == "wordnet" else read_senses(dictionary)
        self._inflections = bundled_inflections()
        self._dictionary = Dictionary(senses, self._inflections)
        self._matcher = SenseMatcher.load(SENSE_MATCHER)

    @overload
    def __call__(self, inputs: str | Request) -> KnownSense | None: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, inputs: Iterable[Input]) -> list[KnownSense | None]: ...
    def __call__(self, inputs: str | Request | Iterable[Input]) -> KnownSense | list[KnownSense | None] | None:
        """Look up one word or several.

        Args:
            inputs: A word or a dict as the pipelines take, or a list of those.

        Returns:
            The sense, or None for a word that the dictionary lacks. For a list, a list.
        """
        if isinstance(inputs, str) or is_request(inputs):
            return self._look_up([self._query(inputs)])[0]
        return self._look_up(map(self._query, inputs))

    def _query(self, item: Input) -> Query:
        if isinstance(item, Query):
            return item
        row = request_of(item)
        return locate(row["word"], row["context"], row["span"], self._inflections, CONTEXT_WINDOW)

    @torch.no_grad()
    def _look_up(self, inputs: Iterable[Query]) -> list[KnownSense | None]:
        queries = list(inputs)
        known = {row: senses for row, query in enumerate(queries) if (senses := self._dictionary.senses_for(query))}
        results: list[KnownSense | None] = [None] * len(queries)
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
