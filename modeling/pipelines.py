"""The definition-generation and usage-generation pipelines."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from transformers import AutoProcessor, AutoTokenizer, Pipeline

from .configuration_generator import GeneratorConfig
from .consensus import NUM_GUESSES
from .processing_text_prompt import PROMPTS, TextPromptProcessor
from .queries import Query
from .search import Candidate, Search, best_distinct

INPUT_KEYS = ("word", "context", "span", "vector")
BATCHES_SORTED_TOGETHER = 8
TEXT_TO_TEXT_DEFAULTS = {"max_new_tokens": 48}
_NEEDS_AN = re.compile(r"(^A|(?<![\w'-])a) (?!eu|ew|one\b|once\b|uni|unan|and\b|or\b|is\b|in\b)(?=[aeio]|un)")

Candidates = list[dict[str, Any]]


class SemanticsGenerationPipeline(Pipeline):
    """Takes a word, or a dict with `word`, `context`, `span` and `vector`, or any iterable of those.

    Each input gives a list of `{"generated_text", "score"}`. Beam search gives up to `num_return_sequences`
    distinct texts, best first. The score is the geometric mean of the token probabilities or, with `consensus`, a
    blend of that with the agreement among several guesses. Other keyword arguments go to `generate()`.

    The model may also be a plain text-to-text one, with a `prompt` such as "{context} What is {word}?".
    """

    generation_task: str
    search_defaults: dict[str, Any]
    _load_processor = None  # A text-to-text model has none.
    _load_tokenizer = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, model: Any, *args: Any, prompt: str | None = None, **kwargs: Any) -> None:
        # By its method, since a checkpoint's own code has classes of its own.
        if hasattr(model.config, "resolve_task"):
            self.fixed_settings = {"task": model.config.resolve_task(self.generation_task)}
            if prompt is not None:
                raise ValueError("A prompt is for text-to-text models, and this model builds its own. Leave it out.")
            # Where loading failed, pipeline() has hidden the cause, and trying again shows it.
            kwargs["processor"] = kwargs.get("processor") or AutoProcessor.from_pretrained(model.name_or_path)
        elif model.config.is_encoder_decoder and model.can_generate():
            tokenizer = kwargs.pop("tokenizer", None) or AutoTokenizer.from_pretrained(model.name_or_path)
            kwargs["processor"] = TextPromptProcessor(tokenizer, prompt or PROMPTS[self.generation_task])
            self.fixed_settings, self.search_defaults = {}, TEXT_TO_TEXT_DEFAULTS
        else:
            raise ValueError(f"{type(model).__name__} is no generator. Use a checkpoint such as 'small'.")
        super().__init__(model, *args, **kwargs)

    def __call__(self, inputs: Any, batch_size: int | None = None, **kwargs: Any) -> Any:
        """A list gives a list. A dataset or a generator gives an iterator, which reads it as it goes."""
        kwargs.pop("num_workers", None)
        settings = self._with_defaults(self._forward_params | self._sanitize_parameters(**kwargs)[1])
        if hasattr(inputs, "iterrows"):  # Iterating over a DataFrame would define its column names.
            inputs = inputs.astype(object).where(inputs.notna(), None).to_dict("records")
        if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
            return next(self._stream([inputs], 1, settings))
        results = self._stream(inputs, batch_size or self._rows_in_batch(settings), settings)
        return list(results) if isinstance(inputs, list | tuple) else results

    @property
    def rows_at_once(self) -> int:
        """How many inputs are read before the first result comes."""
        return BATCHES_SORTED_TOGETHER * self._rows_in_batch(self._with_defaults(self._forward_params))

    def _rows_in_batch(self, settings: dict[str, Any]) -> int:
        chosen = self._in_effect(settings)
        guesses = NUM_GUESSES if chosen.get("consensus") else 1
        width = max(guesses, chosen.get("num_beams", 1), chosen.get("num_return_sequences", 1))
        sequences = getattr(self.model.config, "sequences_at_once", GeneratorConfig.sequences_at_once)
        return self._batch_size or max(1, sequences // width)

    def _stream(self, inputs: Iterable, batch_size: int, settings: dict[str, Any]) -> Iterator[Candidates]:
        # Stock batching pads tensors made row by row, but the contextual encoder needs whole batches.
        queries = map(self.preprocess, inputs)
        while window := list(islice(queries, batch_size * BATCHES_SORTED_TOGETHER)):
            order = sorted(range(len(window)), key=[len(query.context) for query in window].__getitem__)
            results: dict[int, Candidates] = {}
            for start in range(0, len(order), batch_size):
                rows = order[start : start + batch_size]
                outputs = self.forward([window[row] for row in rows], **settings)
                results.update(zip(rows, self.postprocess(outputs), strict=True))
            yield from map(results.__getitem__, range(len(window)))

    def _sanitize_parameters(self, generate_kwargs: dict | None = None, **kwargs: Any) -> tuple[dict, dict, dict]:
        return {}, (generate_kwargs or {}) | kwargs, {}

    def preprocess(self, item: Any) -> Query:
        if isinstance(item, Query):
            return item
        row = item if isinstance(item, Mapping) else {"word": item}
        return self.processor.query(*map(row.get, INPUT_KEYS))

    def _forward(self, queries: list[Query], consensus: bool = False, **settings: Any) -> list[list[Candidate]]:
        search, chosen = Search(self.model, self.processor, queries, **self.fixed_settings), self._in_effect(settings)
        beams, wanted = chosen.get("num_beams", 1), chosen.get("num_return_sequences", 1)
        if not consensus and (beams == 1 or chosen.get("do_sample")):
            return search.generate(**settings)
        settings["num_return_sequences"] = beams
        pools = search.by_consensus(**settings) if consensus else search.generate(**settings)
        return [best_distinct(pool, wanted) for pool in pools]

    def decoding_settings(self) -> dict[str, Any]:
        """How this pipeline decodes, where that differs from plain greedy search."""
        settings = self._in_effect(self._with_defaults(self._forward_params))
        if isinstance(self.processor, TextPromptProcessor):
            settings["prompt"] = repr(self.processor.prompt)
        ignored = ("_", "output_", "transformers_version", "use_cache")
        return {k: v for k, v in settings.items() if not k.startswith(ignored) and not k.endswith("_token_id")}

    def _in_effect(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The checkpoint's generation settings, or those given as an object, overridden by `settings`."""
        return (settings.get("generation_config") or self.model.generation_config).to_diff_dict() | settings

    def _with_defaults(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Add the task's beam search, unless the caller or the checkpoint has chosen how to decode."""
        if "generation_config" in settings:
            return settings
        chosen = self._in_effect(settings)
        defaults = {name: value for name, value in self.search_defaults.items() if name not in chosen}
        if chosen.get("do_sample") or "num_beams" in chosen:
            return settings if self.fixed_settings else defaults | settings
        wanted = chosen.get("num_return_sequences", 1)
        # Spare beams make up for those that are dropped as repeats.
        beams = max(defaults.get("num_beams", 1), wanted + wanted // 2)
        return defaults | ({"num_beams": beams} if beams > 1 else {}) | settings

    def postprocess(self, outputs: list[list[Candidate]]) -> list[Candidates]:
        return [[{"generated_text": found.text, "score": found.score} for found in row] for row in outputs]

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)


class DefinitionGenerationPipeline(SemanticsGenerationPipeline):
    """Writes a word's definition."""

    generation_task = "definition"
    search_defaults = {"num_beams": 5, "early_stopping": True, "consensus": True}


class UsageGenerationPipeline(SemanticsGenerationPipeline):
    """Writes an example sentence for a word."""

    generation_task = "usage"
    # Left alone, beam search answers with little more than the headword, or with the context.
    search_defaults = {"num_beams": 4, "length_penalty": 1.5, "min_new_tokens": 6, "encoder_no_repeat_ngram_size": 3}

    def postprocess(self, outputs: list[list[Candidate]]) -> list[Candidates]:
        if self.fixed_settings:  # Our models choose the article before the marker, and so before the headword.
            outputs = [[replace(c, text=_NEEDS_AN.sub(r"\1n ", c.text)) for c in row] for row in outputs]
        return super().postprocess(outputs)
