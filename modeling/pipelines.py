"""The definition-generation and usage-generation pipelines."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from torch import Tensor
from transformers import Pipeline

from .configuration_semgen import LABEL_NAMES
from .processing_semgen import IGNORED
from .queries import Query

DEFAULT_BATCH_SIZE = 32
DEFAULT_NUM_BEAMS = 4
INPUT_KEYS = ("word", "context", "span", "vector")

Candidates = list[dict[str, Any]]


class SemanticsGenerationPipeline(Pipeline):
    """Takes a word, or a dict with `word`, `context`, `span` and `vector`, or any iterable of those.

    Each input gives a list of `{"generated_text", "score"}`, where the score is the geometric mean of the
    model's token probabilities. Other keyword arguments go to `generate()`.
    """

    generation_task: str
    _load_processor = True
    _load_tokenizer = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not hasattr(self.model.config, "resolve_task"):
            raise ValueError(f"{type(self.model).__name__} is no generator. Use a checkpoint such as 'small'.")
        self.model.config.resolve_task(self.generation_task)

    def __call__(self, inputs: Any, batch_size: int | None = None, **kwargs: Any) -> Any:
        """A list gives a list. A dataset or a generator gives an iterator, which reads it as it goes."""
        kwargs.pop("num_workers", None)
        settings = self._with_beams(self._forward_params | self._sanitize_parameters(**kwargs)[1])
        if hasattr(inputs, "iterrows"):  # Iterating over a DataFrame would define its column names.
            inputs = inputs.astype(object).where(inputs.notna(), None).to_dict("records")
        if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
            return next(self._stream([inputs], 1, settings))
        results = self._stream(inputs, batch_size or self._batch_size or DEFAULT_BATCH_SIZE, settings)
        return list(results) if isinstance(inputs, list | tuple) else results

    def _stream(self, inputs: Iterable, batch_size: int, settings: dict[str, Any]) -> Iterator[Candidates]:
        # Stock batching pads tensors made row by row, but the contextual encoder needs whole batches.
        queries = map(self.preprocess, inputs)
        while batch := list(islice(queries, batch_size)):
            yield from self.postprocess(self.forward(batch, **settings))

    def _sanitize_parameters(self, generate_kwargs: dict | None = None, **kwargs: Any) -> tuple[dict, dict, dict]:
        return {}, (generate_kwargs or {}) | kwargs, {}

    def preprocess(self, item: Any) -> Query:
        if isinstance(item, Query):
            return item
        row = item if isinstance(item, Mapping) else {"word": item}
        return self.processor.query(*map(row.get, INPUT_KEYS))

    def _forward(self, queries: list[Query], **settings: Any) -> dict[str, Any]:
        inputs = self.processor.encode(queries, device=self.device) | self.processor.encode_headwords(queries)
        inputs = self.ensure_tensor_on_device(**inputs)
        encoded = self.model.get_encoder()(**inputs)
        sequences = self.model.generate(
            **inputs,
            encoder_outputs=type(encoded)(**encoded),  # A copy, since generate() expands it in place.
            task=self.generation_task,
            **settings | {"return_dict_in_generate": False},
        )
        repeats = len(sequences) // len(queries)
        encoded = type(encoded)(**{name: value.repeat_interleave(repeats, 0) for name, value in encoded.items()})
        return {"sequences": sequences, "scores": self._scores(sequences, encoded), "repeats": repeats}

    def decoding_settings(self) -> dict[str, Any]:
        """How this pipeline decodes, where that differs from plain greedy search."""
        settings = self.model.generation_config.to_diff_dict() | self._with_beams(self._forward_params)
        ignored = ("_", "output_", "transformers_version", "use_cache")
        return {k: v for k, v in settings.items() if not k.startswith(ignored) and not k.endswith("_token_id")}

    def _with_beams(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Search with beams, unless the caller or the checkpoint has chosen how to decode."""
        if "generation_config" in settings:
            return settings
        chosen = self.model.generation_config.to_diff_dict() | settings
        if chosen.get("do_sample") or "num_beams" in chosen:
            return settings
        return settings | {"num_beams": max(DEFAULT_NUM_BEAMS, chosen.get("num_return_sequences", 1))}

    def _scores(self, sequences: Tensor, encoded: Any) -> Tensor:
        tokens = sequences[:, 1:]
        ends = tokens.eq(self.model.config.eos_token_id).long()
        labels = tokens.masked_fill(ends.cumsum(1) > ends, IGNORED)
        output = self.model(encoder_outputs=encoded, **{LABEL_NAMES[self.generation_task]: labels})
        return (-output[f"{self.generation_task}_nll"] / labels.ne(IGNORED).sum(1)).exp()

    def postprocess(self, outputs: dict[str, Any]) -> list[Candidates]:
        texts = self.processor.batch_decode(outputs["sequences"], skip_special_tokens=True)
        flat = [
            {"generated_text": text.strip(), "score": score}
            for text, score in zip(texts, outputs["scores"].tolist(), strict=True)
        ]
        return [flat[start : start + outputs["repeats"]] for start in range(0, len(flat), outputs["repeats"])]

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)


class DefinitionGenerationPipeline(SemanticsGenerationPipeline):
    """Writes a word's definition."""

    generation_task = "definition"


class UsageGenerationPipeline(SemanticsGenerationPipeline):
    """Writes an example sentence for a word."""

    generation_task = "usage"
