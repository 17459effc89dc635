"""Vectors of uses and sense texts, from a sense encoder.

A dictionary's sense texts and examples are encoded once, and kept in the user's cache.
"""

import os
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property

import torch
from torch import Tensor
from tqdm.auto import tqdm

from semgen_hf.hub.bundled import MULTILINGUAL_ENCODER, SENSE_ENCODER, resolve_model
from semgen_hf.language.language import Language
from semgen_hf.modeling.configuration_senses import SenseEncoderConfig
from semgen_hf.modeling.inflections import ENGLISH
from semgen_hf.modeling.modeling_senses import SenseEncoderModel
from semgen_hf.modeling.processing_senses import SenseEncoderProcessor
from semgen_hf.modeling.queries import Query

from .vector_cache import VectorCache

TEXTS_AT_ONCE = 512


class SenseEncoder:
    """A sense encoder's model with its processor. All the vectors that it returns have length 1."""

    def __init__(self, model: SenseEncoderModel, processor: SenseEncoderProcessor, engine: str = "torch") -> None:
        self.model, self.processor, self.engine = model.eval(), processor, engine
        self.language = Language(processor.inflections)
        if engine == "onnx":
            from semgen_hf.onnx_engine.bert_engine import bert_engine  # Only then is ONNX Runtime imported.

            model.engine = bert_engine(model.encoder, model.digest())

    @classmethod
    def load(cls, name: str | os.PathLike = "senses", engine: str = "torch", language: str = ENGLISH) -> "SenseEncoder":
        """Load an encoder for a language. Outside English, "senses" stands for the bundled multilingual one."""
        source = resolve_model(name if language == ENGLISH else multilingual(name), SenseEncoderConfig)
        model, processor = SenseEncoderModel.from_pretrained(source), SenseEncoderProcessor.from_pretrained(source)
        return cls(model, processor, engine).in_language(language)

    @property
    def size(self) -> int:
        return self.model.encoder.config.hidden_size

    def in_language(self, code: str) -> "SenseEncoder":
        """Return the same model with the rules of this language."""
        other = copy(self)
        other.language = self.language if code == self.language.code else Language(self.processor.inflections, code)
        return other

    @torch.no_grad()
    def uses(self, queries: Sequence[Query]) -> Tensor:
        """Return a vector for each query's word in its context."""
        return torch.cat(
            [self.model(**self.processor.of_queries(queries[part])).use_embeds for part in _parts(queries)]
        )

    @torch.no_grad()
    def sense_texts(self, texts: Sequence[str]) -> Tensor:
        """Return a vector for each sense text."""
        return torch.cat([self.model(**self.processor(gloss=texts[part])).gloss_embeds for part in _parts(texts)])

    def cached_sense_texts(self, texts: Sequence[str]) -> Tensor:
        """Return the vectors of a dictionary's sense texts through the cache, rounded to half precision.

        The cache holds the hashes of the texts, and not the texts themselves.
        """
        return self.cache.vectors(texts, self.sense_texts)

    @cached_property
    def cache(self) -> VectorCache:
        return VectorCache(f"glosses-{self.model.digest()}-{self.engine}")


def multilingual(name: str | os.PathLike) -> str | os.PathLike:
    return MULTILINGUAL_ENCODER if name == SENSE_ENCODER else name


def _parts(items: Sequence[object]) -> Iterator[slice]:
    """Yield a slice for each batch of the items, with a progress bar if the work takes long."""
    for start in tqdm(range(0, len(items), TEXTS_AT_ONCE), unit="batch", disable=None, leave=False, delay=10):
        yield slice(start, start + TEXTS_AT_ONCE)
