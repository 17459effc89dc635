"""The record that every reader produces."""

import hashlib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from semgen_hf.modeling.inflections import Span, tokens_of
from semgen_hf.modeling.queries import Query, TargetNotFoundWarning


@dataclass(frozen=True)
class Entry:
    """A word in a context, with what a dictionary says of it.

    Args:
        word: The headword.
        context, span: A sentence that shows its sense, and where the word stands in it.
        definition: The definition of that sense.
        usage: Another sentence of that sense.
        area: If given, a generator trains on this DWE area of the word's vector, and sees neither word nor context.
        source, lexicographer_file: Where an entry of the open data comes from.
        is_hinted: Whether the contextual encoder, and nothing else, reads the word beside its definition. This is
            for training on a word without a context.
        pos: The part of speech, which only a chat model is told.

    Example:
        >>> Entry("owl", "An owl hooted.", "a bird of the night").usage is None
        True
    """

    word: str
    context: str | None = None
    definition: str | None = None
    usage: str | None = None
    span: Span | None = None
    area: str | None = None
    source: str | None = field(default=None, compare=False)
    lexicographer_file: str | None = field(default=None, compare=False)
    is_hinted: bool = False
    pos: str | None = field(default=None, compare=False)


def queries_for(entries: Sequence[Entry], locate: Callable[..., Query]) -> list[Query]:
    """Return a query for each entry, with its target located.

    All the contexts that lack their word share one warning, and other warnings are given once for each topic.
    """
    queries = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TargetNotFoundWarning)
        for number, entry in enumerate(entries, 1):
            try:
                queries.append(replace(locate(word=entry.word, context=entry.context, span=entry.span), pos=entry.pos))
            except ValueError as error:
                raise ValueError(f"Row {number} ({entry.word[:40]!r}): {error}") from None
    absent = [warning for warning in caught if warning.category is TargetNotFoundWarning]
    others = [warning.message for warning in caught if warning.category is not TargetNotFoundWarning]
    for other in {getattr(message, "topic", str(message)): message for message in others[::-1]}.values():
        warnings.warn(other, stacklevel=2)
    if absent:
        message = f"{len(absent)} of {len(entries)} contexts lack their word. The first: {absent[0].message}"
        warnings.warn(message, TargetNotFoundWarning, stacklevel=2)
    return queries


def split_hash(text: str) -> int:
    """Return the number that decides which split a text is in. Published splits depend on it."""
    return int(hashlib.sha256(text.encode()).hexdigest(), 16)


def text_key(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, spacing or punctuation."""
    return " ".join(tokens_of(text))
