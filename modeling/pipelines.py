"""The definition-generation and usage-generation pipelines. Each hands its work to a definer."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch.types import Device
from transformers import (
    AutoProcessor,
    AutoTokenizer,
    Pipeline,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    ProcessorMixin,
)

from .definer import Definer, Texts, check_language
from .generator_definer import GeneratorDefiner
from .inflections import ENGLISH, Inflections
from .portable import Settings
from .queries import Input, Query, is_request
from .text_to_text import PROMPTS, TextPromptProcessor, TextToTextDefiner

ENGINES = ("torch", "onnx")


class SemanticsGenerationPipeline(Pipeline):
    """A pipeline that writes a text for each input, with one of our generators, a text-to-text or a chat model.

    Args:
        model: The generator.
        prompt: For a text-to-text or a chat model, a template such as "{context} What is {word}?".
        engine: "onnx" runs the backbone and the contextual encoder in int8, which is faster on a CPU.
        language: The code of the words' language. One of our generators takes only the one that it was trained on.
        **kwargs: Those of any pipeline, and defaults for `generate()`.
    """

    generation_task: str
    definer: Definer
    # pipeline() would take a loaded model's processor from the main branch, and hide any error.
    _load_processor = _load_tokenizer = False
    _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(
        self,
        model: PreTrainedModel,
        *args: Any,
        prompt: str | None = None,
        engine: str = "torch",
        language: str | None = None,
        **kwargs: Any,
    ) -> None:
        if engine not in ENGINES:
            raise ValueError(f"There is no engine {engine!r}. Choose from {', '.join(ENGINES)}.")
        task, batch_size = self.generation_task, kwargs.get("batch_size")
        if kwargs.get("device") is None and model.device.type == "cpu" and torch.backends.mps.is_available():
            kwargs["device"] = "cpu"  # Transformers would take Apple's GPU, on which these models have never been run.
        # A generator is recognised by this method, since the code in a checkpoint defines separate classes.
        if hasattr(model.config, "resolve_task"):
            model.config.resolve_task(task)
            if prompt is not None:
                raise ValueError("A prompt is for text-to-text models, and this model builds its own. Leave it out.")
            kwargs["processor"] = _loaded(AutoProcessor, kwargs.get("processor"), model)
            check_language("This model", kwargs["processor"].inflections.language, language)
            new_definer: Callable[..., Definer] = partial(GeneratorDefiner, engine=engine)
        elif model.config.is_encoder_decoder and model.can_generate():
            tokenizer = _loaded(AutoTokenizer, kwargs.pop("tokenizer", None), model)
            kwargs["processor"] = TextPromptProcessor(tokenizer, prompt or PROMPTS[task], _forms_of(language))
            new_definer = TextToTextDefiner
        elif model.can_generate():
            if engine == "onnx":
                raise ValueError("A pipeline runs a chat model in PyTorch. Leave out the engine.")
            kwargs["processor"] = _loaded(AutoTokenizer, kwargs.pop("tokenizer", None), model)
            new_definer = partial(_chat_definer, prompt=prompt, language=language)
        else:
            raise ValueError(f"{type(model).__name__} is no generator. Use a checkpoint such as 'small'.")
        if engine == "onnx":
            model, kwargs["device"] = _on_engine(model, kwargs["processor"], kwargs.get("device")), "cpu"
        super().__init__(model, *args, **kwargs)
        self.definer = new_definer(self.model, self.processor, task, batch_size=batch_size, **self._forward_params)

    def __call__(self, inputs: Input | Iterable[Input], batch_size: int | None = None, **kwargs: Any) -> Any:
        """Write a text for each input.

        Args:
            inputs: A word, a dict with some of `word`, `context`, `span` and `vector`, or any iterable of those. A
                chat model also reads `pos`.
            batch_size: How many rows are decoded together.
            **kwargs: Settings of `generate()`, `consensus`, `num_guesses`, `steer` and `rewrite`.

        Returns:
            For one input, a list of `{"generated_text", "score"}`, best first, with a `confidence` if the model gives
            one, and `unknown_word` if it has never met the word. For a list, a list of those. For a dataset or a
            generator, an iterator, which reads it as it goes.
        """
        kwargs.pop("num_workers", None)
        if hasattr(inputs, "iterrows"):  # Iterating over a DataFrame would define its column names.
            inputs = [row.dropna().to_dict() for _, row in inputs.iterrows()]
        if isinstance(inputs, str) or is_request(inputs) or not isinstance(inputs, Iterable):
            return self.postprocess(self._forward(self.preprocess(inputs), **kwargs))
        # Stock batching pads tensors that were made row by row, but the contextual encoder needs whole batches.
        results = map(
            self.postprocess, self.definer.write(map(self.preprocess, inputs), batch_size=batch_size, **kwargs)
        )
        return list(results) if isinstance(inputs, list | tuple) else results

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[Settings, Settings, Settings]:
        """Return all the arguments as settings for `_forward`.

        Only the stock constructor calls this, with the arguments that it does not know.
        """
        return {}, kwargs, {}

    def preprocess(self, item: Input) -> Query:
        return self.definer.query(item)

    def _forward(self, query: Query, **settings: Any) -> Texts:
        return next(self.definer.write([query], **settings))

    def postprocess(self, outputs: Texts) -> Texts:
        return outputs

    @property
    def rows_at_once(self) -> int:
        """Return how many inputs are read before the first result comes."""
        return self.definer.rows_at_once

    @property
    def confidence_weights(self) -> Settings:
        """Return the weights from which a definition's confidence is computed. Without any, none is given."""
        return getattr(self.definer, "confidence_weights", {})

    def decoding_settings(self) -> Settings:
        """Return how this pipeline decodes, where that differs from plain greedy search."""
        return self.definer.decoding_settings()

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)


class DefinitionGenerationPipeline(SemanticsGenerationPipeline):
    """A pipeline that writes a word's definition.

    Example:
        >>> define = pipeline("definition-generation", model=semgen_hf.checkpoint("small"))
        >>> list(define({"word": "mouse", "context": "Two mice ate the cheese."})[0])
        ['generated_text', 'score', 'confidence']
    """

    generation_task = "definition"


class UsageGenerationPipeline(SemanticsGenerationPipeline):
    """A pipeline that writes an example sentence for a word.

    Without a context, an input's `definition` gives the sense.

    Example:
        >>> use = pipeline("usage-generation", model=semgen_hf.checkpoint("small"))
        >>> "violin" in use("violin")[0]["generated_text"]
        True
    """

    generation_task = "usage"


def _forms_of(language: str | None) -> Inflections | None:
    if language in (None, ENGLISH):
        return None
    try:
        from semgen_hf.language.codes import language_code
        from semgen_hf.language.language import Language
    except ImportError as error:
        raise ImportError(f"The forms of {language!r} need the package semgen-hf ({error}).") from error
    return Language(code=language_code(language)).inflections


def _chat_definer(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, task: str, batch_size: int | None, **settings: Any
) -> Definer:
    if not tokenizer.chat_template:
        raise ValueError(
            f"{type(model).__name__} is no generator, and has no chat template. Use a model such as 'small'."
        )
    try:
        from semgen_hf.chat.definer import ChatDefiner
        from semgen_hf.chat.local import LoadedChat
    except ImportError as error:
        raise ImportError(f"A chat model needs the package semgen-hf ({error}).") from error
    return ChatDefiner(LoadedChat(model, tokenizer), task, **settings)


def _on_engine(model: PreTrainedModel, processor: ProcessorMixin, device: Device) -> PreTrainedModel:
    """Put the model and the processor's encoder on the engine "onnx", and return the model to use."""
    if torch.device("cpu" if device in (None, -1) else device).type != "cpu" or model.dtype != torch.float32:
        raise ValueError("The engine 'onnx' takes a model in float32 on a CPU. Leave out the engine.")
    try:
        from semgen_hf.onnx_engine.loading import on_engine
    except ImportError as error:
        raise ImportError(f"The engine 'onnx' needs the package semgen-hf ({error}).") from error
    return on_engine(model, processor)


def _loaded(auto: type[AutoProcessor], given: ProcessorMixin | str | None, model: PreTrainedModel) -> ProcessorMixin:
    """Return the given processor or tokenizer, loading it if it is a name, or else the one saved with the model."""
    if given is not None:
        return auto.from_pretrained(given) if isinstance(given, str) else given
    is_remote_code = type(model).__module__.startswith("transformers_modules.")
    return auto.from_pretrained(model.name_or_path, trust_remote_code=is_remote_code, **getattr(model, "origin", {}))
