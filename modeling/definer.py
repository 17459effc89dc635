"""The interface of everything that writes definitions or usages. Its callers need not know which kind they have."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .candidates import GeneratedText
from .inflections import Inflections
from .portable import Settings
from .queries import Input, Query, Vector, is_request, request_of, sense_context
from .word_table import WordTable

Texts = list[GeneratedText]  # The texts for one input, best first


def check_language(model: object, its_language: str | None, wanted: str | None) -> None:
    """Refuse to have one of our generators write about another language than the one that it was trained on."""
    if its_language and wanted and wanted.lower().replace("_", "-").partition("-")[0] != its_language:
        raise ValueError(
            f"{model} writes only about words of the language {its_language!r}. For {wanted!r}, give a chat model, "
            "such as HuggingFaceTB/SmolLM3-3B, or a generator that was trained on that language."
        )


class Definer(ABC):
    """A writer of scored candidate texts for words in their contexts, for one `task`: "definition" or "usage"."""

    task: str
    source: str | None = None  # The folder or the Hub id of its model, if that may say what it was trained on
    inflections: Inflections  # The forms by which it finds a word in its context
    word_table: WordTable | None = None  # The vectors that it reads, if it reads any
    gives_confidence = False
    reads_pos = False
    rows_at_once = 1  # How many inputs it reads before the first result comes

    def __call__(self, inputs: Input | Iterable[Input], **settings: Any) -> Any:
        """Return the texts for one input, a list of those for a list, and an iterator for any other iterable."""
        if isinstance(inputs, str) or is_request(inputs) or not isinstance(inputs, Iterable):
            return next(self.write([self.query(inputs)], **settings))
        results = self.write(map(self.query, inputs), **settings)
        return list(results) if isinstance(inputs, list | tuple) else results

    def query(self, item: Input) -> Query:
        """Check an input, locate its word, and return the query.

        For a usage without a context, the input's `definition` gives the sense.
        """
        if isinstance(item, Query):
            return item
        query = self.locate(**request_of(item))
        if not isinstance(item, Mapping):
            return query
        definition, pos = item.get("definition") if self.task == "usage" else None, item.get("pos")
        if not query.has_context and query.word and isinstance(definition, str) and definition.strip():
            context, span = sense_context(query.word, definition), (0, len(query.word))
            query = self.locate(query.word, context, span, query.vector)
        return replace(query, pos=pos) if isinstance(pos, str) else query

    def is_unknown(self, query: Query) -> bool:
        """Return whether the model has surely never met the word, so that any text for it is a guess."""
        return False

    @abstractmethod
    def locate(
        self,
        word: str | None = None,
        context: str | None = None,
        span: Sequence[int] | None = None,
        vector: Vector | None = None,
    ) -> Query:
        """Return the query for these parts of an input, or raise a ValueError that says what is wrong with it."""

    @abstractmethod
    def write(self, queries: Iterable[Query], **settings: Any) -> Iterator[Texts]:
        """Yield each query's texts, in order."""

    @abstractmethod
    def decoding_settings(self) -> Settings:
        """Return how it decodes, where that differs from plain greedy search."""

    @abstractmethod
    def perplexity(self, queries: Sequence[Query], references: Sequence[str]) -> float | None:
        """Return the model's perplexity on the references, per token, if it can tell that."""
