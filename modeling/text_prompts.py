"""Prompts for plain text-to-text models, so that they run behind the same pipelines and scorer."""

import os
from collections.abc import Sequence

from torch import Tensor
from torch.types import Device
from transformers import PreTrainedTokenizerBase

from .configuration_generator import IGNORED
from .inflections import Inflections
from .queries import Query, Vector, locate

# The first is the prompt of Giulianelli et al. 2023, whose models are ltg/flan-t5-definition-en-*.
PROMPTS = {
    "definition": "{context} What is the definition of {word}?",
    "usage": "{context} Write another sentence with the word {word}.",
}
CONTEXT_WINDOW = 1000


class TextPromptProcessor:
    """Fills `{word}` and `{context}` into `prompt`. It has no vectors and sets no constraints."""

    word_table = contextual_encoder = None

    def __init__(self, tokenizer: PreTrainedTokenizerBase, prompt: str) -> None:
        try:
            is_usable = prompt.format(word="a", context="") != prompt.format(word="b", context="")
        except (KeyError, IndexError, ValueError, AttributeError):
            is_usable = False
        if not is_usable:
            raise ValueError(f"The prompt {prompt!r} must have {{word}} in it, and no other field but {{context}}.")
        self.tokenizer, self.prompt, self.inflections = tokenizer, prompt, Inflections()

    def query(
        self,
        word: str | None = None,
        context: str | None = None,
        span: Sequence[int] | None = None,
        vector: Vector | None = None,
    ) -> Query:
        if vector is not None:
            raise ValueError("A text-to-text model takes no vector. Give a word, or use a model such as 'base'.")
        return locate(word, context, span, self.inflections, CONTEXT_WINDOW, keep_context=True)

    def encode(self, queries: Sequence[Query], device: Device = "cpu") -> dict[str, Tensor]:
        texts = [self.prompt.format(word=q.word, context=q.context if q.has_context else "").strip() for q in queries]
        return dict(self.tokenizer(texts, padding=True, return_token_type_ids=False, return_tensors="pt"))

    def encode_headwords(self, queries: Sequence[Query]) -> dict[str, Tensor]:
        return {}

    def encode_labels(self, task: str, texts: Sequence[str], queries: Sequence[Query]) -> Tensor:
        tokens = self.tokenizer(text_target=list(texts), padding=True, return_tensors="pt")
        return tokens["input_ids"].masked_fill(tokens["attention_mask"] == 0, IGNORED)

    def batch_decode(self, sequences: Tensor, **options: bool) -> list[str]:
        return self.tokenizer.batch_decode(sequences, **options)

    def save_pretrained(self, save_directory: str | os.PathLike) -> None:
        self.tokenizer.save_pretrained(save_directory)
