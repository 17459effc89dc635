"""A definition's confidence: the chance that it is right, from clues that need no reference."""

import math
from dataclasses import replace

from transformers import ProcessorMixin

from .candidates import Candidate, Measures
from .inflections import tokens_of
from .queries import Query
from .word_table import FUNCTION_WORDS

LOW_CONFIDENCE = 0.5


def clues(query: Query, candidate: Candidate, processor: ProcessorMixin) -> dict[str, float]:
    """Return the named values that help to predict whether a definition is right.

    A word table lists its words by frequency, so a word's row shows how rare it is.
    """
    table, inflections = processor.word_table, processor.inflections
    words = query.word.replace("-", " ").split() if table.find(query.word) is None else [query.word]
    rows = [table.find(word) for word in words]
    size = len(table.words)
    rarity = math.log1p(max(size if row is None else row for row in rows)) / math.log1p(size)
    context_tokens = tokens_of(f"{query.context[: query.span[0]]} {query.context[query.span[1] :]}")
    bareness = 0.5 ** sum(table.index.get(token, size) >= FUNCTION_WORDS for token in context_tokens)
    is_unknown = any(row is None and not inflections.knows(word) for word, row in zip(words, rows, strict=True))
    return {
        "likelihood": candidate.score,
        **candidate.measures,
        "bias": 1.0,
        "length": math.log1p(len(candidate.text.split())),
        "rarity": rarity,
        "unknown": float(is_unknown),
        "bare context": bareness,
        "bare context, rare word": bareness * rarity,  # A rare word has few senses to choose from.
        "circular": float(inflections.restates(query.word, candidate.text)),
    }


def with_confidence(query: Query, candidate: Candidate, processor: ProcessorMixin, weights: Measures) -> Candidate:
    """Return the candidate with its confidence, which is a logistic regression on its clues."""
    logit = sum(weights.get(name, 0) * value for name, value in clues(query, candidate, processor).items())
    return replace(candidate, confidence=1 / (1 + math.exp(-logit)))
