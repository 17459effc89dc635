"""From words, contexts and vectors to the prompt of a language-model generator."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.types import Device
from transformers import PreTrainedTokenizerFast

from .columns import pad
from .configuration_generator import IGNORED
from .configuration_semgen_lm import CONTEXT, HEADWORD, TARGET
from .contextual_encoder import ContextualEncoder
from .inflections import Inflections
from .markup import plain_text
from .processing_semgen import SemGenProcessor
from .queries import Query, top_layer
from .word_table import WordTable


class SemGenLMProcessor(SemGenProcessor):
    """The processor of a generator with a backbone. It takes the arguments of `SemGenProcessor`, and one more.

    The prompt is the context, a new line and the headword.

    Args:
        use_contextual: As in the model's config.

    Example:
        >>> processor = AutoProcessor.from_pretrained(semgen_hf.checkpoint("base"))
        >>> processor.batch_decode(processor(word="mouse", context="Two mice ate it.")["input_ids"])
        ['Two mice ate it.\\n mouse']
    """

    model_input_names = ["input_ids", "attention_mask", "token_type_ids", "word_embeds"]
    _settings = (*SemGenProcessor._settings, "use_contextual")

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerFast,
        word_table: WordTable,
        inflections: Inflections | None = None,
        contextual_model: str | ContextualEncoder | None = None,
        contextual_revision: str | None = None,
        context_window: int = 150,
        headword_marker: str = "before_word",
        use_contextual: bool = False,
    ) -> None:
        super().__init__(
            tokenizer, word_table, inflections, contextual_model, contextual_revision, context_window, headword_marker
        )
        self.use_contextual = use_contextual
        if use_contextual:
            self.model_input_names = [*self.model_input_names, "contextual_embeds"]

    def encode(
        self, queries: Sequence[Query], contextual_embeds: Tensor | None = None, device: Device = "cpu"
    ) -> dict[str, Tensor]:
        parts = [_parts(query) for query in queries]
        encodings = self.tokenizer(
            ["".join(row) for row in parts],
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
        )
        types = []
        for (before, target, after, _), offsets in zip(parts, encodings["offset_mapping"], strict=True):
            start, end, last = len(before), len(before + target), len(before + target + after)
            types.append([HEADWORD if b > last else TARGET if a < end and b > start else CONTEXT for a, b in offsets])
        input_ids = pad(encodings["input_ids"], IGNORED)
        return {
            "input_ids": input_ids.masked_fill(input_ids == IGNORED, self.tokenizer.pad_token_id),
            "attention_mask": input_ids.ne(IGNORED).long(),
            "token_type_ids": pad(types, CONTEXT),
            "word_embeds": self.word_vectors(queries),
        } | (self._contextual(queries, contextual_embeds, device) if self.use_contextual else {})

    def _contextual(self, queries: Sequence[Query], given: Tensor | None, device: Device) -> dict[str, Tensor]:
        """Return `contextual_embeds` as a dict of inputs, with a query's `sense` in place of its target's embedding.

        That is possible because the model reads only the top layer.
        """
        inputs = super()._contextual(queries, given, device)
        senses = [query.sense for query in queries if query.sense is not None]
        if not senses:
            return inputs
        layers = inputs.get("contextual_embeds", torch.zeros(len(queries), 1, len(senses[0])))
        return {"contextual_embeds": top_layer(layers, queries)[:, None]}

    def batch_decode(self, *args: Any, **kwargs: Any) -> list[str]:
        return [text.removeprefix(" ") for text in super().batch_decode(*args, **kwargs)]

    def _spellings(self, word: str) -> list[str]:
        forms = super()._spellings(word)
        return list(dict.fromkeys([*forms, word, *(form.capitalize() for form in forms)]))

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        return super().tokenize([self._space + plain_text(text).strip() if text.strip() else "" for text in texts])

    @cached_property
    def _space(self) -> str:
        """Return the space that makes a text's first word a word of its own, or "" if the tokenizer adds it itself."""
        return " " if self.tokenizer.tokenize("a a")[0] != self.tokenizer.tokenize("a a")[-1] else ""


def _parts(query: Query) -> tuple[str, str, str, str]:
    """Return the prompt in four parts: the context before the target, the target, the rest, and the headword.

    A word alone has no context, so its first three parts are empty.
    """
    headword = f" {query.word}".replace("_", " ") if query.word else ""
    start, end = query.span
    if not query.has_context:
        return "", "", "", headword
    return f" {query.context[:start]}", query.context[start:end], f"{query.context[end:]}\n", headword
