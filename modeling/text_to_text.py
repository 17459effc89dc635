"""A plain text-to-text model, such as FLAN-T5, as a definer."""

import os
from collections.abc import Sequence

from torch import Tensor
from torch.types import Device
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .configuration_generator import IGNORED
from .inflections import Inflections
from .model_definer import ModelDefiner
from .portable import Settings
from .queries import Query, Vector, locate

# The first is the prompt of Giulianelli et al. 2023, whose models are ltg/flan-t5-definition-en-*.
PROMPTS = {
    "definition": "{context} What is the definition of {word}?",
    "usage": "{context} Write another sentence with the word {word}.",
}
CONTEXT_WINDOW = 1000


def check_prompt(prompt: str) -> None:
    try:
        is_usable = prompt.format(word="a", context="") != prompt.format(word="b", context="")
    except (KeyError, IndexError, ValueError, AttributeError):
        is_usable = False
    if not is_usable:
        raise ValueError(f"The prompt {prompt!r} must have {{word}} in it, and no other field but {{context}}.")


def locate_in_text(
    word: str | None,
    context: str | None,
    span: Sequence[int] | None,
    vector: Vector | None,
    inflections: Inflections,
    window: int,
    kind: str,
) -> Query:
    """Return the query for a `kind` of model that reads only text. It keeps a context that lacks the word."""
    if vector is not None:
        raise ValueError(f"A {kind} takes no vector. Give a word, or use a model such as 'base'.")
    return locate(word, context, span, inflections, window, keep_context=True)


class TextPromptProcessor:
    """The processor of a plain text-to-text model. It fills in `prompt`, has no vectors and sets no constraints."""

    word_table = contextual_encoder = None

    def __init__(self, tokenizer: PreTrainedTokenizerBase, prompt: str, inflections: Inflections | None = None) -> None:
        check_prompt(prompt)
        self.tokenizer, self.prompt, self.inflections = tokenizer, prompt, inflections or Inflections()

    def query(
        self,
        word: str | None = None,
        context: str | None = None,
        span: Sequence[int] | None = None,
        vector: Vector | None = None,
    ) -> Query:
        return locate_in_text(word, context, span, vector, self.inflections, CONTEXT_WINDOW, "text-to-text model")

    def encode(self, queries: Sequence[Query], device: Device = "cpu") -> dict[str, Tensor]:
        texts = [self.prompt.format(word=q.word, context=q.context if q.has_context else "").strip() for q in queries]
        return dict(self.tokenizer(texts, padding=True, return_token_type_ids=False, return_tensors="pt"))

    def encode_headwords(self, queries: Sequence[Query], with_lemmas: bool = False) -> dict[str, Tensor]:
        return {}

    def encode_labels(self, task: str, texts: Sequence[str], queries: Sequence[Query]) -> Tensor:
        tokens = self.tokenizer(text_target=list(texts), padding=True, return_tensors="pt")
        return tokens["input_ids"].masked_fill(tokens["attention_mask"] == 0, IGNORED)

    def batch_decode(self, sequences: Tensor, **options: bool) -> list[str]:
        return self.tokenizer.batch_decode(sequences, **options)

    def save_pretrained(self, save_directory: str | os.PathLike) -> None:
        self.tokenizer.save_pretrained(save_directory)


class TextToTextDefiner(ModelDefiner):
    """A definer that runs a plain text-to-text model by that model's settings, with no rule on the headword."""

    search_defaults = {"max_new_tokens": 48}

    def __init__(
        self,
        model: PreTrainedModel,
        processor: TextPromptProcessor,
        task: str,
        batch_size: int | None = None,
        **settings: object,
    ) -> None:
        super().__init__(model, processor, task, batch_size, settings)

    def decoding_settings(self) -> Settings:
        return super().decoding_settings() | {"prompt": repr(self.processor.prompt)}

    def _defaults_for_any_search(self, defaults: Settings) -> Settings:
        return defaults

    def _total_loss(self, inputs: dict[str, Tensor], labels: Tensor) -> Tensor:
        return self.model(**inputs, labels=labels).loss * labels.ne(IGNORED).sum()
