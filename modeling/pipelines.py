"""The definition-generation and usage-generation pipelines."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from torch import Tensor
from transformers import Pipeline

from .configuration_semgen import LABEL_NAMES
from .consensus import GUESS_LENGTH, NUM_GUESSES, BranchLogitsProcessor, rank_by_agreement
from .processing_semgen import IGNORED
from .queries import Query

DEFAULT_BATCH_SIZE = 32
INPUT_KEYS = ("word", "context", "span", "vector")

Candidates = list[dict[str, Any]]


class SemanticsGenerationPipeline(Pipeline):
    """Takes a word, or a dict with `word`, `context`, `span` and `vector`, or any iterable of those.

    Each input gives a list of `{"generated_text", "score"}`, where the score is the geometric mean of the
    model's token probabilities. With `consensus`, the beams are ranked by their agreement with other guesses.
    Other keyword arguments go to `generate()`.
    """

    generation_task: str
    search_defaults: dict[str, Any]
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
        settings = self._with_defaults(self._forward_params | self._sanitize_parameters(**kwargs)[1])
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

    def _forward(self, queries: list[Query], consensus: bool = False, **settings: Any) -> dict[str, Any]:
        inputs = self.processor.encode(queries, device=self.device) | self.processor.encode_headwords(queries)
        inputs = self.ensure_tensor_on_device(**inputs)
        encoded, rows = self.model.get_encoder()(**inputs), list(range(len(queries)))
        chosen = self._in_effect(settings)
        wanted = chosen.get("num_return_sequences", 1)
        if consensus:
            settings["num_return_sequences"] = max(chosen.get("num_beams", 1), wanted)
        sequences, texts = self._generate(inputs, encoded, rows, **settings)
        repeats = len(texts) // len(rows)

        kept = list(range(len(texts)))
        if consensus:
            pairs = zip(_groups(texts, repeats), self._guesses(inputs, encoded, rows), strict=True)
            kept = [row * repeats + i for row, pair in enumerate(pairs) for i in rank_by_agreement(*pair)[:wanted]]
        owners = [position // repeats for position in kept]
        scores = self._scores(sequences[kept], _take(encoded, owners))
        return {"rows": owners, "texts": [texts[position] for position in kept], "scores": scores}

    def _generate(self, inputs: dict, encoded: Any, rows: list[int], **settings: Any) -> tuple[Tensor, list[str]]:
        settings |= {"task": self.generation_task, "return_dict_in_generate": False}
        sequences = self.model.generate(**_take(inputs, rows), encoder_outputs=_take(encoded, rows), **settings)
        return sequences, [text.strip() for text in self.processor.batch_decode(sequences, skip_special_tokens=True)]

    def _guesses(self, inputs: dict, encoded: Any, rows: list[int]) -> list[list[str]]:
        greedy = {"num_beams": 1, "do_sample": False, "num_return_sequences": 1, "max_new_tokens": GUESS_LENGTH}
        copies = [row for row in rows for _ in range(NUM_GUESSES)]
        _, texts = self._generate(inputs, encoded, copies, logits_processor=[BranchLogitsProcessor()], **greedy)
        return _groups(texts, NUM_GUESSES)

    def decoding_settings(self) -> dict[str, Any]:
        """How this pipeline decodes, where that differs from plain greedy search."""
        settings = self._in_effect(self._with_defaults(self._forward_params))
        ignored = ("_", "output_", "transformers_version", "use_cache")
        return {k: v for k, v in settings.items() if not k.startswith(ignored) and not k.endswith("_token_id")}

    def _in_effect(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The checkpoint's generation settings, overridden by `settings`."""
        return self.model.generation_config.to_diff_dict() | settings

    def _with_defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Add the task's beam search, unless the caller or the checkpoint has chosen how to decode."""
        if "generation_config" in settings:
            return settings
        chosen = self._in_effect(settings)
        if chosen.get("do_sample") or "num_beams" in chosen:
            return settings
        defaults = {name: value for name, value in self.search_defaults.items() if name not in chosen}
        return defaults | {"num_beams": max(defaults["num_beams"], chosen.get("num_return_sequences", 1))} | settings

    def _scores(self, sequences: Tensor, encoded: Any) -> Tensor:
        tokens = sequences[:, 1:]
        ends = tokens.eq(self.model.config.eos_token_id).long()
        labels = tokens.masked_fill(ends.cumsum(1) > ends, IGNORED)
        output = self.model(encoder_outputs=encoded, **{LABEL_NAMES[self.generation_task]: labels})
        return (-output[f"{self.generation_task}_nll"] / labels.ne(IGNORED).sum(1)).exp()

    def postprocess(self, outputs: dict[str, Any]) -> list[Candidates]:
        results: dict[int, Candidates] = {}
        for row, text, score in zip(outputs["rows"], outputs["texts"], outputs["scores"].tolist(), strict=True):
            results.setdefault(row, []).append({"generated_text": text, "score": score})
        return list(results.values())

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)


def _take(tensors: Any, rows: list[int]) -> Any:
    return type(tensors)(**{name: tensor[rows] for name, tensor in tensors.items()})


def _groups(texts: list[str], size: int) -> list[list[str]]:
    return [texts[start : start + size] for start in range(0, len(texts), size)]


class DefinitionGenerationPipeline(SemanticsGenerationPipeline):
    """Writes a word's definition."""

    generation_task = "definition"
    search_defaults = {"num_beams": 5, "consensus": True}


class UsageGenerationPipeline(SemanticsGenerationPipeline):
    """Writes an example sentence for a word."""

    generation_task = "usage"
    # Left alone, beam search answers with little more than the headword.
    search_defaults = {"num_beams": 4, "length_penalty": 1.5, "min_new_tokens": 6}
