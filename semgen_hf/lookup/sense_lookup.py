"""Looking up the sense that fits a context."""

import os
from collections.abc import Iterable, Mapping
from typing import overload

from torch.types import Device

from semgen_hf.dictionaries.installed import DictionaryNames
from semgen_hf.inference.chats import EndpointOrUrl
from semgen_hf.language.levels import DEFAULT_LEVEL, zipf_of
from semgen_hf.modeling.queries import Input, Request, is_request

from .answers import Answer
from .loading import load_answerer
from .sense_finder import SenseFinder


class LookupRequest(Request, total=False):
    pos: str | None


class SenseLookup:
    """Finds the sense in the dictionaries that best fits a word's context.

    Args:
        dictionary: An installed dictionary's name, "wordnet", a file, or a list of those. By default, all the installed
            ones and WordNet.
        wordnet: WordNet's folder. By default the usual places are tried, and then it is downloaded.
        encoder: The sense encoder: the bundled one, a folder or a Hub id.
        judge: "none", "small", "large", or the folder or Hub id of a judge or a chat model. By default it is "small",
            unless that cannot be downloaded.
        safe: Leave out vulgar and offensive senses.
        model: A generator such as "base", or a chat model, for words that have no fitting sense.
        device: Where the judge and the generator run.
        endpoint: The address of an OpenAI-compatible server, or an `Endpoint`, which has the chat models.
        plain, level: Have the chat model rewrite each definition for a reader of this level.
        translate_to: A language's code, such as "de". The definition is then the word's translation in its sense.
        language: The code of the words' language. By default it is English, and a context in another is refused.

    Example:
        >>> _ = Path("glossary.csv").write_text("word,definition\\nbat,a flying mammal\\nbat,a club for hitting a ball")
        >>> SenseLookup("glossary.csv")({"word": "bat", "context": "A bat flew out of the cave."})["definition"]
        'a flying mammal'
    """

    def __init__(
        self,
        dictionary: DictionaryNames = None,
        wordnet: str | os.PathLike | None = None,
        encoder: str | os.PathLike = "senses",
        *,
        judge: str | os.PathLike | None = None,
        safe: bool = False,
        model: str | os.PathLike | None = None,
        device: Device = None,
        endpoint: EndpointOrUrl = None,
        plain: bool = False,
        level: str | float = DEFAULT_LEVEL,
        translate_to: str | None = None,
        language: str | None = None,
    ) -> None:
        finder = SenseFinder.load(
            dictionary, wordnet, encoder, judge, safe, device, endpoint=endpoint, language=language
        )
        self._answerer, self._level = (
            load_answerer(finder, model, device, endpoint, plain, translate_to),
            zipf_of(level),
        )

    @overload
    def __call__(self, inputs: str | LookupRequest) -> Answer | None: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, inputs: Iterable[Input]) -> list[Answer | None]: ...
    def __call__(self, inputs: str | LookupRequest | Iterable[Input]) -> Answer | list[Answer | None] | None:
        """Look up one word or several.

        Args:
            inputs: A word, a dict as the pipelines take with an optional `pos`, or a list of those.

        Returns:
            The sense, or None for a word that the dictionaries lack. For a list, a list.
        """
        if isinstance(inputs, str) or is_request(inputs):
            return self([inputs])[0]
        items = list(inputs)
        tags = [item.get("pos") if isinstance(item, Mapping) else None for item in items]
        return self._answerer.look_up(list(map(self._answerer.finder.query, items)), tags, self._level)
