"""The definition-generation and usage-generation pipelines."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import torch
from torch import Tensor
from torch.types import Device
from transformers import (
    AutoProcessor,
    AutoTokenizer,
    Pipeline,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    ProcessorMixin,
)

from .configuration_generator import IGNORED, GeneratorConfig
from .decoding import is_plain
from .generation import settings_in_effect
from .inflections import Inflections
from .portable import Settings
from .queries import Input, Query, Vector, locate, request_of, sense_context
from .search import GeneratedText, Pools, Search, best_distinct, echoes, search_plainly, with_confidence

BATCHES_SORTED_TOGETHER = 8
NUM_GUESSES = 8  # Where a caller asks for consensus among beams
ENGINES = ("torch", "onnx")
TEXT_TO_TEXT_DEFAULTS = {"max_new_tokens": 48}
# The first is the prompt of Giulianelli et al. 2023, whose models are ltg/flan-t5-definition-en-*.
PROMPTS = {
    "definition": "{context} What is the definition of {word}?",
    "usage": "{context} Write another sentence with the word {word}.",
}
CONTEXT_WINDOW = 1000

Candidates = list[GeneratedText]


class TextPromptProcessor:
    """For a plain text-to-text model. It fills in `prompt`, has no vectors and sets no constraints."""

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

    def is_unknown(self, query: Query) -> bool:
        """Such a model has no list of words by which to tell."""
        return False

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


class SemanticsGenerationPipeline(Pipeline):
    """Writes a text for each input, with one of our generators or a plain text-to-text model.

    Args:
        model: The generator.
        prompt: For a text-to-text model, a template such as "{context} What is {word}?".
        engine: "onnx" runs the backbone and the contextual encoder in int8, which is faster on a CPU.
        **kwargs: Those of any pipeline, and defaults for `generate()`.
    """

    generation_task: str
    search_defaults: Settings
    # pipeline() would take a loaded model's processor from the main branch, and hide any error.
    _load_processor = _load_tokenizer = False
    _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(
        self, model: PreTrainedModel, *args: Any, prompt: str | None = None, engine: str = "torch", **kwargs: Any
    ) -> None:
        if engine not in ENGINES:
            raise ValueError(f"There is no engine {engine!r}. Choose from {', '.join(ENGINES)}.")
        self.batch_size, self.engine = kwargs.get("batch_size"), engine
        # By its method, since a checkpoint's own code has classes of its own.
        self.is_text_to_text = not hasattr(model.config, "resolve_task")
        if not self.is_text_to_text:
            self.fixed_settings = {"task": model.config.resolve_task(self.generation_task)}
            own = getattr(model.config, "search_defaults", None) or {}
            self.search_defaults = own.get(self.generation_task, self.search_defaults)
            if prompt is not None:
                raise ValueError("A prompt is for text-to-text models, and this model builds its own. Leave it out.")
            kwargs["processor"] = _loaded(AutoProcessor, kwargs.get("processor"), model)
        elif model.config.is_encoder_decoder and model.can_generate():
            tokenizer = _loaded(AutoTokenizer, kwargs.pop("tokenizer", None), model)
            kwargs["processor"] = TextPromptProcessor(tokenizer, prompt or PROMPTS[self.generation_task])
            self.fixed_settings, self.search_defaults = {}, TEXT_TO_TEXT_DEFAULTS
        else:
            raise ValueError(f"{type(model).__name__} is no generator. Use a checkpoint such as 'small'.")
        if engine == "onnx":
            model, kwargs["device"] = _on_engine(model, kwargs["processor"], kwargs.get("device")), "cpu"
        elif kwargs.get("device") is None and model.device.type == "cpu" and torch.backends.mps.is_available():
            kwargs["device"] = "cpu"  # Transformers would take Apple's GPU, on which these models have never been run.
        super().__init__(model, *args, **kwargs)

    def __call__(self, inputs: Input | Iterable[Input], batch_size: int | None = None, **kwargs: Any) -> Any:
        """Write a text for each input.

        Args:
            inputs: A word, a dict with some of `word`, `context`, `span` and `vector`, or any iterable of those.
            batch_size: How many rows are decoded together.
            **kwargs: Settings of `generate()`, `consensus`, `num_guesses` and `rewrite`.

        Returns:
            For one input, a list of `{"generated_text", "score"}`, best first, with a `confidence` if the model gives
            one, and `unknown_word` if it has never met the word. For a list, a list of those. For a dataset or a
            generator, an iterator, which reads it as it goes.
        """
        kwargs.pop("num_workers", None)
        settings = self._with_defaults(self.settings | _flattened(kwargs))
        if hasattr(inputs, "iterrows"):  # Iterating over a DataFrame would define its column names.
            inputs = [row.dropna().to_dict() for _, row in inputs.iterrows()]
        if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
            return next(self._stream([inputs], 1, settings))
        results = self._stream(inputs, batch_size or self._rows_in_batch(settings), settings)
        return list(results) if isinstance(inputs, list | tuple) else results

    @property
    def rows_at_once(self) -> int:
        """How many inputs are read before the first result comes."""
        return BATCHES_SORTED_TOGETHER * self._rows_in_batch(self._with_defaults(self.settings))

    def _rows_in_batch(self, settings: Settings) -> int:
        chosen = settings_in_effect(self.model, settings)
        guesses = chosen.get("num_guesses", NUM_GUESSES) if chosen.get("consensus") else 0
        width = max(chosen.get("num_beams", 1) + guesses, chosen.get("num_return_sequences", 1))
        sequences = getattr(self.model.config, "sequences_at_once", GeneratorConfig.sequences_at_once)
        return self.batch_size or max(1, sequences // width)

    def _stream(self, inputs: Iterable, batch_size: int, settings: Settings) -> Iterator[Candidates]:
        # Stock batching pads tensors made row by row, but the contextual encoder needs whole batches.
        queries = map(self.preprocess, inputs)
        while window := list(islice(queries, batch_size * BATCHES_SORTED_TOGETHER)):
            order = sorted(range(len(window)), key=[len(query.context) for query in window].__getitem__)
            batches = _batched([window[row] for row in order], batch_size)
            results = dict(zip(order, self.postprocess(self.forward(batches, **settings)), strict=True))
            yield from map(results.__getitem__, range(len(window)))

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[Settings, Settings, Settings]:
        """Only the stock constructor calls this, with the arguments that it does not know."""
        self.settings = _flattened(kwargs)
        return {}, self.settings, {}

    def preprocess(self, item: Input) -> Query:
        return item if isinstance(item, Query) else self.processor.query(**request_of(item))

    def _forward(
        self,
        batches: list[list[Query]],
        consensus: bool = False,
        num_guesses: int = NUM_GUESSES,
        rewrite: bool = False,
        **settings: Any,
    ) -> Pools:
        if consensus and not (isinstance(num_guesses, int) and num_guesses > 0):
            raise ValueError(f"num_guesses is {num_guesses!r}. Give 1 or more, or consensus=False.")
        guesses, queries = num_guesses if consensus else 0, list(chain(*batches))
        results = self._best(batches, guesses, settings)
        if rewrite and self.fixed_settings.get("task") == "definition" and settings.get("constrain", True):
            found = [echoes(query, pool[0].text, self.processor) for query, pool in zip(queries, results, strict=True)]
            again = {row: replace(queries[row], avoided=words) for row, words in enumerate(found) if words}
            rewritten = self._best(_batched([*again.values()], len(batches[0])), guesses, settings) if again else []
            for row, pool in zip(again, rewritten, strict=True):
                results[row] = pool
        for row, query in enumerate(queries):
            if self.processor.is_unknown(query):
                results[row] = [replace(found, unknown_word=True) for found in results[row]]
        fitted = self.confidence_weights
        if not (weights := fitted.get("consensus" if consensus and "consensus" in fitted else "plain")):
            return results
        return [
            [with_confidence(query, one, self.processor, weights) for one in pool] if query.word else pool
            for query, pool in zip(queries, results, strict=True)
        ]

    def _best(self, batches: list[list[Query]], guesses: int, settings: Settings) -> Pools:
        """Each query's texts. With guesses, they are ranked by consensus."""
        chosen = settings_in_effect(self.model, settings)
        beams, wanted = chosen.get("num_beams", 1), chosen.get("num_return_sequences", 1)
        chooses = guesses or (beams > 1 and not chosen.get("do_sample"))
        if chooses:
            settings, chosen = (own | {"num_return_sequences": beams} for own in (settings, chosen))
        searches = [Search(self.model, self.processor, queries, **self.fixed_settings) for queries in batches]
        if not self.is_text_to_text and is_plain(self.model, chosen):
            found: Iterable[Pools] = search_plainly(searches, guesses, chosen)
        else:
            found = (search.with_guesses(guesses, **settings) for search in searches)
        results: Pools = []
        for search, pools in zip(searches, found, strict=True):
            if guesses:  # Beams are too alike to vote.
                pools = search.by_consensus(pools, guesses + (beams == 1), chosen.get("constrain", True))
            results += [best_distinct(pool, wanted) for pool in pools] if chooses else pools
        return results

    @property
    def confidence_weights(self) -> Settings:
        """Those of the model's config. They are empty for a model that gives no confidence."""
        return (self.generation_task == "definition" and getattr(self.model.config, "confidence_weights", None)) or {}

    def decoding_settings(self) -> Settings:
        """How this pipeline decodes, where that differs from plain greedy search."""
        settings = settings_in_effect(self.model, self._with_defaults(self.settings))
        if self.is_text_to_text:
            settings["prompt"] = repr(self.processor.prompt)
        elif self.engine != "torch":
            settings["engine"] = self.engine
        ignored = ("_", "output_", "transformers_version", "use_cache")
        return {k: v for k, v in settings.items() if not k.startswith(ignored) and not k.endswith("_token_id")}

    def _with_defaults(self, settings: Settings) -> Settings:
        """Add the task's beam search, unless the caller or the checkpoint has chosen how to decode."""
        if "generation_config" in settings:
            return settings
        chosen = settings_in_effect(self.model, settings)
        defaults = {name: value for name, value in self.search_defaults.items() if name not in chosen}
        if chosen.get("do_sample") or "num_beams" in chosen:
            return defaults | settings if self.is_text_to_text else settings
        wanted = chosen.get("num_return_sequences", 1)
        # Spare beams make up for those that are dropped as repeats.
        beams = max(defaults.get("num_beams", 1), wanted + wanted // 2)
        return defaults | ({"num_beams": beams} if beams > 1 else {}) | settings

    def postprocess(self, outputs: Pools) -> list[Candidates]:
        return [[found.as_result() for found in row] for row in outputs]

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)


class DefinitionGenerationPipeline(SemanticsGenerationPipeline):
    """Writes a word's definition.

    Example:
        >>> define = pipeline("definition-generation", model=semgen_hf.checkpoint("small"))
        >>> list(define({"word": "mouse", "context": "Two mice ate the cheese."})[0])
        ['generated_text', 'score', 'confidence']
    """

    generation_task = "definition"
    search_defaults = {"num_beams": 5, "early_stopping": True, "consensus": True}


class UsageGenerationPipeline(SemanticsGenerationPipeline):
    """Writes an example sentence for a word.

    Example:
        >>> use = pipeline("usage-generation", model=semgen_hf.checkpoint("small"))
        >>> "violin" in use("violin")[0]["generated_text"]
        True
    """

    generation_task = "usage"
    # Left alone, beam search answers with little more than the headword, or with the context.
    search_defaults = {"num_beams": 4, "length_penalty": 1.5, "min_new_tokens": 6, "encoder_no_repeat_ngram_size": 3}

    def preprocess(self, item: Input) -> Query:
        """Without a context, a `definition` gives the sense."""
        query = super().preprocess(item)
        definition = item.get("definition") if isinstance(item, Mapping) else None
        if query.has_context or not (query.word and isinstance(definition, str) and definition.strip()):
            return query
        return self.processor.query(
            query.word, sense_context(query.word, definition), (0, len(query.word)), query.vector
        )


def _batched(queries: list[Query], size: int) -> list[list[Query]]:
    return [queries[start : start + size] for start in range(0, len(queries), size)]


def _flattened(arguments: Settings) -> Settings:
    """Pipelines take settings both by themselves and in `generate_kwargs`."""
    own = {name: value for name, value in arguments.items() if name != "generate_kwargs"}
    return (arguments.get("generate_kwargs") or {}) | own


def _on_engine(model: PreTrainedModel, processor: ProcessorMixin, device: Device) -> PreTrainedModel:
    if torch.device("cpu" if device in (None, -1) else device).type != "cpu" or model.dtype != torch.float32:
        raise ValueError("The engine 'onnx' takes a model in float32 on a CPU. Leave out the engine.")
    try:
        from semgen_hf.fast.engine import on_engine
    except ImportError as error:
        raise ImportError(f"The engine 'onnx' needs the package semgen-hf ({error}).") from error
    return on_engine(model, processor)


def _loaded(auto: type[AutoProcessor], given: ProcessorMixin | str | None, model: PreTrainedModel) -> ProcessorMixin:
    """What was given, or what lies beside the model's weights."""
    if given is not None:
        return auto.from_pretrained(given) if isinstance(given, str) else given
    runs_its_own_code = type(model).__module__.startswith("transformers_modules.")
    return auto.from_pretrained(model.name_or_path, trust_remote_code=runs_its_own_code, **getattr(model, "origin", {}))
