"""What proposes the labels of a concordance's senses: a generator, a chat model, or a dictionary."""

import math
import os
import warnings
from collections.abc import Sequence
from typing import Protocol

from torch.types import Device

from semgen_hf.dictionaries.installed import open_stores
from semgen_hf.inference.chats import EndpointOrUrl, chat_named
from semgen_hf.inference.writer import ChatWriter, Writer
from semgen_hf.language.language import Language
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.lookup.loading import DEFAULT_MODEL
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.candidates import GeneratedText
from semgen_hf.modeling.definer import Texts, check_language
from semgen_hf.modeling.queries import Request

NOT_LISTED = GeneratedText(generated_text="(no label: no dictionary has the word)", score=0.0)


class Labeller(Protocol):
    def candidates(self, inputs: Sequence[Request]) -> list[Texts]:
        """Return the definitions from which each input's label is chosen."""

    def usages(self, inputs: Sequence[Request]) -> list[str | None]:
        """Return an example for each input, or None where it has none."""


class ListedLabels:
    """A labeller that proposes a word's listed senses, for a language that the default generator does not know."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary

    def candidates(self, inputs: Sequence[Request]) -> list[Texts]:
        listed = (self._dictionary.senses(request["word"] or "") for request in inputs)
        return [
            [GeneratedText(generated_text=sense.definition, score=-math.log(sense.rank)) for sense in senses]
            or [NOT_LISTED]
            for senses in listed
        ]

    def usages(self, inputs: Sequence[Request]) -> list[str | None]:
        return [None] * len(inputs)


def load_labeller(
    model: str | os.PathLike | Writer,
    language: Language,
    device: Device = None,
    endpoint: EndpointOrUrl = None,
    finder: SenseFinder | None = None,
) -> Labeller:
    """Return the model's labeller. In place of the default one, another language has its dictionaries."""
    if model == DEFAULT_MODEL and not language.is_english:
        try:
            return ListedLabels(
                finder.dictionary if finder else Dictionary(open_stores(language=language.code), language)
            )
        except FileNotFoundError as error:
            warnings.warn(f"The senses get no labels without a chat model or a dictionary. {error}", stacklevel=2)
            return ListedLabels(Dictionary([], language))
    if not isinstance(model, Writer) and (chat := chat_named(model, device, endpoint)):
        return ChatWriter(chat, language.code)
    writer = Writer.of(model, device)
    check_language("The model" if model is writer else model, writer.inflections.language, language.code)
    return writer
