"""Both pipelines of a generator, over one copy of its weights."""

from collections.abc import Sequence
from typing import Any

from ..checkpoints import resolve_model
from ..modeling.configuration_generator import GeneratorConfig
from ..modeling.pipelines import UsageGenerationPipeline
from .glossing import load_generator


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

    def usages(self, inputs: Sequence[Any]) -> list[str | None]:
        return [best["generated_text"] for best, *_ in self.user(list(inputs))] if self.user else [None] * len(inputs)
