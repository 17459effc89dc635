"""Looking up the known sense that fits a context."""

import os
from collections.abc import Iterable, Mapping
from typing import overload

from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.modeling.queries import Input, Request, is_request

from .dictionary import read_dictionary
from .sense_finder import KnownSense, SenseFinder


class LookupRequest(Request, total=False):
    pos: str | None


class SenseLookup:
    """Finds the sense in a dictionary that best fits a word's context.

    Args:
        dictionary: "wordnet", or a table with a row for each sense, in columns named word and definition.
        wordnet: WordNet's folder. By default the usual places are tried, and then it is downloaded.
        encoder: The sense encoder: the bundled one, a folder or a Hub id.

    Example:
        >>> _ = Path("glossary.csv").write_text("word,definition\\nbat,a flying mammal\\nbat,a club for hitting a ball")
        >>> SenseLookup("glossary.csv")({"word": "bat", "context": "A bat flew out of the cave."})["definition"]
        'a flying mammal'
    """

    def __init__(
        self,
        dictionary: str | os.PathLike = "wordnet",
        wordnet: str | os.PathLike | None = None,
        encoder: str | os.PathLike = "senses",
    ) -> None:
        self._finder = SenseFinder(read_dictionary(dictionary, wordnet), SenseEncoder.load(encoder, "onnx"))

    @overload
    def __call__(self, inputs: str | LookupRequest) -> KnownSense | None: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, inputs: Iterable[Input]) -> list[KnownSense | None]: ...
    def __call__(self, inputs: str | LookupRequest | Iterable[Input]) -> KnownSense | list[KnownSense | None] | None:
        """Look up one word or several.

        Args:
            inputs: A word, a dict as the pipelines take with an optional `pos`, or a list of those.

        Returns:
            The sense, or None for a word that the dictionary lacks. For a list, a list.
        """
        if isinstance(inputs, str) or is_request(inputs):
            return self([inputs])[0]
        items = list(inputs)
        tags = [item.get("pos") if isinstance(item, Mapping) else None for item in items]
        return self._finder.look_up([self._finder.query(item) for item in items], tags)
