"""Both pipelines of a generator, over one copy of its weights."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ..checkpoints import resolve_model
from ..modeling.configuration_generator import GeneratorConfig
from ..modeling.inflections import tokens_of
from ..modeling.pipelines import UsageGenerationPipeline
from .glossing import load_generator

ALL_CANDIDATES = 13  # Five beams and eight guesses
FREQUENT_WORDS, FUNCTION_WORDS = 20_000, 300  # Word tables start with their most frequent words.


class Writer:
    """`settings` go to `pipeline()`. A model that writes no usages gives None for each."""

    def __init__(self, model: Any = "base", **settings: Any) -> None:
        self.definer = load_generator(resolve_model(model, GeneratorConfig), "definition", **settings)
        self.model, self.processor = self.definer.model, self.definer.processor
        self.user = None
        if "usage" in self.model.config.tasks:
            self.user = UsageGenerationPipeline(self.model, processor=self.processor, device=self.definer.device)

    @classmethod
    def of(cls, model: Any, **settings: Any) -> "Writer":
        return model if isinstance(model, cls) else cls(model, **settings)

    def definitions(self, inputs: Sequence[Any]) -> list[str]:
        return [best["generated_text"] for best, *_ in self.definer(list(inputs))]

    def closest_definition(self, vector: Tensor) -> str:
        """Of all candidates, one whose words lie near `vector`. For a word of many senses, the likeliest is vague."""
        settings = self.definer.search_defaults | {"do_sample": False, "num_return_sequences": ALL_CANDIDATES}
        table, candidates = self.processor.word_table, self.definer({"vector": vector}, **settings)
        centre = table.rows(range(min(FREQUENT_WORDS, len(table.words)))).mean(0)

        def rank(candidate: dict[str, Any]) -> float:
            rows = [row for row in map(table.find, tokens_of(candidate["generated_text"])) if row is not None]
            weights = torch.tensor([row / (row + FUNCTION_WORDS) for row in rows])
            words = weights @ F.normalize(table.rows(rows) - centre)
            return candidate["score"] + float(torch.cosine_similarity(words, vector - centre, dim=0))

        return max(candidates, key=rank)["generated_text"]

    def usages(self, inputs: Sequence[Any]) -> list[str | None]:
        return [best["generated_text"] for best, *_ in self.user(list(inputs))] if self.user else [None] * len(inputs)
