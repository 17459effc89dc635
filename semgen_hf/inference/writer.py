"""One generator as a writer of both definitions and usages, over one copy of its weights."""

import os
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.types import Device

from semgen_hf.chat.chat import Chat
from semgen_hf.chat.definer import ChatDefiner
from semgen_hf.data.vectors.texts import TextVectors
from semgen_hf.modeling.candidates import GeneratedText
from semgen_hf.modeling.definer import Texts
from semgen_hf.modeling.generator_definer import SEARCH_DEFAULTS, GeneratorDefiner
from semgen_hf.modeling.queries import Input, Query

from .loading import load_generator

ALL_CANDIDATES = 13  # Five beams and eight guesses
NO_LABEL = GeneratedText(generated_text="(no label: the chat model failed)", score=-50.0)  # Any real text beats it.


class Writer:
    """A generator that writes definitions and usages, for explaining a vector or labelling a sense.

    Those jobs need a generator that reads vectors, which only ours do. Besides the texts, it gives them the generator's
    word table, encoder and DWE layer.
    """

    def __init__(self, model: str | os.PathLike = "base", device: Device = None) -> None:
        self.definer = load_generator(str(model), "definition", device=device)
        generator, processor = self.definer.model, self.definer.processor
        self.word_table, self.inflections = processor.word_table, processor.inflections
        self.contextual_encoder, self.device = processor.contextual_encoder, generator.device
        self.dwe = generator.encoder.dwe
        writes_usages = "usage" in generator.config.tasks
        self.usage_writer = GeneratorDefiner(generator, processor, "usage") if writes_usages else None

    @classmethod
    def of(cls, model: "str | os.PathLike | Writer", device: Device = None) -> "Writer":
        """Return `model` if it is a writer already, or else load it as one."""
        return model if isinstance(model, Writer) else cls(model, device)

    def definitions(self, inputs: Sequence[Input]) -> list[str]:
        """Return the best definition for each input. A bare vector gives no target to steer by, so it takes beams."""
        settings = SEARCH_DEFAULTS["definition"] if self.definer.search_defaults.get("steer") else {}
        return [best["generated_text"] for best, *_ in self.definer(list(inputs), **settings)]

    def candidates(self, inputs: Sequence[Input]) -> list[Texts]:
        """Return every definition that the search considers for each input."""
        settings = SEARCH_DEFAULTS["definition"] | {"do_sample": False, "num_return_sequences": ALL_CANDIDATES}
        return self.definer(list(inputs), **settings)

    def closest_definition(self, vector: Tensor) -> str:
        """Return a definition of the vector, chosen by its score and by how near its words lie to the vector.

        The score alone is not enough, since the likeliest definition of a word with many senses is vague.
        """
        text_vectors, [candidates] = TextVectors(self.word_table), self.candidates([Query(vector=vector)])

        def rank(candidate: GeneratedText) -> float:
            words = text_vectors(candidate["generated_text"])
            return candidate["score"] + float(torch.cosine_similarity(words, vector - text_vectors.centre, dim=0))

        return max(candidates, key=rank)["generated_text"]

    def usages(self, inputs: Sequence[Input]) -> list[str | None]:
        """Return an example for each input, or None for each if the model writes no usages."""
        if self.usage_writer is None:
            return [None] * len(inputs)
        return [best["generated_text"] for best, *_ in self.usage_writer(list(inputs))]


class ChatWriter:
    """A chat model that labels senses as a `Writer` does."""

    def __init__(self, chat: Chat, language: str | None = None) -> None:
        self._definer, self._usage_writer = (ChatDefiner(chat, task, language) for task in ("definition", "usage"))

    def candidates(self, inputs: Sequence[Input]) -> list[Texts]:
        return [[NO_LABEL] if "error" in texts[0] else texts for texts in self._definer(list(inputs))]

    def usages(self, inputs: Sequence[Input]) -> list[str | None]:
        return [best["generated_text"] or None for best, *_ in self._usage_writer(list(inputs))]
