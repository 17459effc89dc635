"""Both pipelines of a generator, over one copy of its weights."""

import os
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.types import Device

from semgen_hf.data.vectors.texts import TextVectors
from semgen_hf.hub.bundled import resolve_model
from semgen_hf.modeling.configuration_generator import GeneratorConfig
from semgen_hf.modeling.pipelines import Candidates, UsageGenerationPipeline
from semgen_hf.modeling.queries import Input, Query
from semgen_hf.modeling.search import GeneratedText

from .loading import load_generator

ALL_CANDIDATES = 13  # Five beams and eight guesses


class Writer:
    """A model that writes no usages gives None for each."""

    def __init__(self, model: str | os.PathLike = "base", device: Device = None) -> None:
        self.definer = load_generator(resolve_model(model, GeneratorConfig), "definition", device=device)
        self.model, self.processor = self.definer.model, self.definer.processor
        self.user = None
        if "usage" in self.model.config.tasks:
            self.user = UsageGenerationPipeline(self.model, processor=self.processor, device=self.definer.device)

    @classmethod
    def of(cls, model: "str | os.PathLike | Writer", device: Device = None) -> "Writer":
        return model if isinstance(model, Writer) else cls(model, device)

    def definitions(self, inputs: Sequence[Input]) -> list[str]:
        return [best["generated_text"] for best, *_ in self.definer(list(inputs))]

    def candidates(self, inputs: Sequence[Input]) -> list[Candidates]:
        settings = type(self.definer).search_defaults | {"do_sample": False, "num_return_sequences": ALL_CANDIDATES}
        return self.definer(list(inputs), **settings)

    def closest_definition(self, vector: Tensor) -> str:
        """Of all candidates, one whose words lie near `vector`. For a word of many senses, the likeliest is vague."""
        text_vectors, [candidates] = TextVectors(self.processor.word_table), self.candidates([Query(vector=vector)])

        def rank(candidate: GeneratedText) -> float:
            words = text_vectors(candidate["generated_text"])
            return candidate["score"] + float(torch.cosine_similarity(words, vector - text_vectors.centre, dim=0))

        return max(candidates, key=rank)["generated_text"]

    def usages(self, inputs: Sequence[Input]) -> list[str | None]:
        return [best["generated_text"] for best, *_ in self.user(list(inputs))] if self.user else [None] * len(inputs)
