"""From words in their contexts, and sense texts, to the sense encoder's tensors."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from transformers import BatchEncoding, BatchFeature, PreTrainedTokenizerFast, ProcessorMixin

from .columns import TextColumn, as_columns, check_other_columns
from .inflections import Inflections
from .markup import without_markup
from .portable import Settings, check_files, hub_arguments
from .processor_files import INFLECTIONS_NAME, PROCESSOR_FILES, read_json, save_inflections
from .queries import Query, locate


class SenseEncoderProcessor(ProcessorMixin):
    """The sense encoder's processor, which finds each word in its context as the generators' does, and tokenizes.

    Args:
        tokenizer: The encoder's fast tokenizer.
        inflections: Each lemma's forms. By default only regular ones are found.
        context_window: The characters of context that are kept on either side of the target.

    Example:
        >>> processor = SenseEncoderProcessor(AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"))
        >>> processor("bat", "Two bats flew.")["target_mask"].tolist()
        [[False, False, True, False, False, False]]
    """

    def __init__(
        self, tokenizer: PreTrainedTokenizerFast, inflections: Inflections | None = None, context_window: int = 300
    ) -> None:
        super().__init__(tokenizer)
        self.inflections, self.context_window = inflections or Inflections(), context_window

    def __call__(
        self,
        word: TextColumn = None,
        context: TextColumn = None,
        span: Sequence[int] | Sequence[Sequence[int] | None] | None = None,
        gloss: str | Sequence[str] | None = None,
        return_tensors: str | None = "pt",
        **other_columns: Any,
    ) -> BatchFeature:
        """Process uses of words, sense texts or both.

        Args:
            word, context, span: One use, or lists with one item for each use. By default the span is searched for.
            gloss: Any number of sense texts. Training writes each as "its words: its definition".
            return_tensors: "pt".
            **other_columns: A dataset's other columns, which are ignored.

        Returns:
            The arguments of the model's `forward`.
        """
        if return_tensors not in ("pt", None):
            raise ValueError(f"return_tensors={return_tensors!r} is not supported. Use 'pt'.")
        check_other_columns(other_columns, word=word, context=context, span=span, gloss=gloss)
        inputs: dict[str, Tensor] = {}
        if gloss is None or word is not None or context is not None:
            rows = zip(*as_columns(word=word, context=context, span=span).values(), strict=True)
            inputs |= self.of_queries([locate(w, c, s, self.inflections, self.context_window) for w, c, s in rows])
        if gloss is not None:
            tokens = self._tokens(list(map(without_markup, as_columns(gloss=gloss)["gloss"])))
            inputs |= {f"gloss_{name}": tokens[name] for name in ("input_ids", "attention_mask")}
        return BatchFeature(inputs)

    def of_queries(self, queries: Sequence[Query]) -> dict[str, Tensor]:
        """Return the tensors of `queries`, whose targets are located. A context is read once for all its uses."""
        rows = {context: row for row, context in enumerate(dict.fromkeys(query.context for query in queries))}
        tokens = self._tokens(list(rows))
        index = torch.tensor([rows[query.context] for query in queries])
        spans = torch.tensor([query.span for query in queries])[:, None]
        offsets = tokens["offset_mapping"][index]
        inside = (offsets[..., 0] < spans[..., 1]) & (offsets[..., 1] > spans[..., 0])
        contexts = {name: tokens[name] for name in ("input_ids", "attention_mask")}
        return contexts | {"target_mask": inside, "context_index": index}

    def _tokens(self, texts: list[str]) -> BatchEncoding:
        options = {"padding": True, "padding_side": "right", "truncation": True, "split_special_tokens": True}
        return self.tokenizer(texts, **options, return_offsets_mapping=True, return_tensors="pt")

    def to_dict(self) -> Settings:
        return {
            "processor_class": type(self).__name__,
            "auto_map": {"AutoProcessor": "processing_senses.SenseEncoderProcessor"},
            "context_window": self.context_window,
        }

    def save_pretrained(self, save_directory: str | os.PathLike, *args: Any, **kwargs: Any) -> list[str]:
        save_inflections(self.inflections, Path(save_directory))
        return super().save_pretrained(str(save_directory), *args, **kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike, **kwargs: Any) -> Self:
        source, hub = str(pretrained_model_name_or_path), hub_arguments(kwargs)
        check_files(source, PROCESSOR_FILES, hub.get("subfolder", ""))
        return cls(
            PreTrainedTokenizerFast.from_pretrained(source, **hub),
            Inflections(read_json(source, INFLECTIONS_NAME, hub)),
            (read_json(source, "processor_config.json", hub) | kwargs)["context_window"],
        )


SenseEncoderProcessor.register_for_auto_class()
