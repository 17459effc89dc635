"""`gloss` and the pipeline "glossing". The libraries behind them load when they are first used."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from torch.types import Device
from transformers import Pipeline, PreTrainedModel

from semgen_hf.dictionaries.installed import DictionaryNames
from semgen_hf.hub.bundled import checkpoint
from semgen_hf.inference.chats import EndpointOrUrl
from semgen_hf.language.codes import language_code
from semgen_hf.language.language import Language
from semgen_hf.language.levels import DEFAULT_LEVEL
from semgen_hf.lookup.loading import Answerers, load_answerer
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.pipelines import DefinitionGenerationPipeline
from semgen_hf.modeling.portable import Settings

from .glosses import Gloss


def gloss(
    text: str,
    *,
    level: str | float = DEFAULT_LEVEL,
    known: str | os.PathLike | Iterable[str] = (),
    format: str = "text",
    dictionary: DictionaryNames = None,
    model: str | os.PathLike = "base",
    wordnet: str | os.PathLike | None = None,
    encoder: str | os.PathLike = "senses",
    device: Device = None,
    judge: str | os.PathLike | None = None,
    safe: bool = False,
    endpoint: EndpointOrUrl = None,
    plain: bool = False,
    translate_to: str | None = None,
    language: str | None = None,
) -> list[Gloss]:
    """Return what a text's hard words and phrases mean in context. For many texts, keep a `pipeline("glossing")`.

    Args:
        text: A text of up to 20 million characters.
        level: "beginner", "intermediate", "advanced", "A2" to "C2", or the Zipf frequency below which a word is hard.
        known: Words to skip, or a file of them.
        format: "text", "markdown", "html", "srt", "vtt" or "ass".
        dictionary, wordnet, encoder, judge, safe, endpoint, plain, translate_to: As for `SenseLookup`.
        model, device: The generator or chat model for words that have no fitting sense, or "none", and where it runs.
        language: The code of the text's language. By default it is the one that HTML declares, or English.

    Returns:
        A dict for each hard word, in the text's order.

    Example:
        >>> _ = Path("glossary.csv").write_text("word,definition\\nheron,a wading bird with long legs")
        >>> [(note["span"], note["definition"]) for note in gloss("Two herons flew by.", dictionary="glossary.csv")]
        [([4, 10], 'a wading bird with long legs')]
    """
    from semgen_hf.data.documents.reading import language_of, paragraphs_of

    from .glosser import Glosser

    paragraphs = paragraphs_of(text, format)
    language = language_of(paragraphs, language)
    finder = SenseFinder.load(dictionary, wordnet, encoder, judge, safe, device, endpoint=endpoint, language=language)
    answerer = load_answerer(finder, model, device, endpoint, plain, translate_to)
    return [placed.gloss for placed in Glosser(answerer)(paragraphs, level, known)]


class GlossingPipeline(Pipeline):
    """A pipeline that glosses texts as `gloss` does.

    Args:
        model: The generator, or a chat model. By default it is `base`.
        dictionary, wordnet, encoder, judge, safe, endpoint, plain, translate_to: As for `SenseLookup`.
        language: As for `gloss`. It may also be given in a call. A generator of another language is not asked.
        engine: As for the other pipelines.
        **kwargs: The arguments of any pipeline. `level`, `known` and `format` may be given here or in a call.

    Example:
        >>> _ = Path("glossary.csv").write_text("word,definition\\nheron,a wading bird with long legs")
        >>> read = pipeline("glossing", model=semgen_hf.checkpoint("small"), dictionary="glossary.csv")
        >>> [(note["lemma"], note["source"]) for note in read("Two herons flew over the river.")]
        [('heron', 'glossary.csv')]
    """

    _load_processor = _load_tokenizer = False
    _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(
        self,
        model: PreTrainedModel,
        *,
        dictionary: DictionaryNames = None,
        wordnet: str | os.PathLike | None = None,
        encoder: str | os.PathLike = "senses",
        engine: str = "torch",
        judge: str | os.PathLike | None = None,
        safe: bool = False,
        endpoint: EndpointOrUrl = None,
        plain: bool = False,
        translate_to: str | None = None,
        language: str | None = None,
        **kwargs: Any,
    ) -> None:
        given = {name: kwargs.pop(name) for name in ("device", "processor", "tokenizer") if name in kwargs}
        define = DefinitionGenerationPipeline(model, engine=engine, **given)
        finder = SenseFinder.load(dictionary, wordnet, encoder, judge, safe, define.device, engine, endpoint, language)
        self._answerers, self._language = Answerers(finder, define.definer, plain, translate_to), language
        super().__init__(define.model, processor=define.processor, device=define.device, **kwargs)

    def __call__(self, inputs: str | Iterable[str], **kwargs: Any) -> Any:
        """Gloss each text.

        Args:
            inputs: A text, or any iterable of texts.
            **kwargs: `level`, `known`, `format` and `language`, as for `gloss`.

        Returns:
            For one text, a list of dicts. For a list, a list of those. For a dataset or a generator, an iterator.
        """
        settings = self._forward_params | self._sanitize_parameters(**kwargs)[1]
        if isinstance(inputs, str | dict) or not isinstance(inputs, Iterable):
            return self._forward(inputs, **settings)  # type: ignore[arg-type]  # It refuses anything but text.
        results = (self._forward(text, **settings) for text in inputs)
        return list(results) if isinstance(inputs, list | tuple) else results

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[Settings, Settings, Settings]:
        from .known_words import known_words

        if unknown := kwargs.keys() - {"level", "known", "format", "language", "dtype", "batch_size", "num_workers"}:
            raise TypeError(f"The pipeline 'glossing' has no argument {min(unknown)!r}.")
        settings: Settings = {name: kwargs[name] for name in ("level", "format", "language") if name in kwargs}
        if "known" in kwargs:
            language = Language(code=language_code(kwargs.get("language", self._language)))
            settings["known"] = known_words(kwargs["known"], language)
        return {}, settings, {}

    def preprocess(self, text: str) -> str:
        return text

    def _forward(
        self,
        text: str,
        level: str | float = DEFAULT_LEVEL,
        known: Iterable[str] = (),
        format: str = "text",
        language: str | None = None,
    ) -> list[Gloss]:
        from semgen_hf.data.documents.reading import language_of, paragraphs_of

        from .glosser import Glosser

        paragraphs = paragraphs_of(text, format)
        glosser = Glosser(self._answerers(language_of(paragraphs, language or self._language)))
        return [placed.gloss for placed in glosser(paragraphs, level, known)]

    def postprocess(self, glosses: list[Gloss]) -> list[Gloss]:
        return glosses


class DefaultModel:
    """The pair of a folder and a revision that `pipeline()` unpacks as its default model.

    The folder is assembled only when the pair is unpacked, and not on import.
    """

    def __iter__(self) -> Iterator[str | None]:
        return iter((checkpoint("base"), None))
