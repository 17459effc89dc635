"""A definition's confidence: the chance that it is right, from clues that need no reference."""

import math
from dataclasses import replace

from transformers import ProcessorMixin

from .candidates import Candidate, Measures
from .inflections import tokens_of
from .queries import Query
from .word_table import FUNCTION_WORDS

LOW_CONFIDENCE = 0.5


def clues(query: Query, found: Candidate, processor: ProcessorMixin) -> dict[str, float]:
    """What tells whether a definition is right. A word table lists its words by frequency."""
    table, inflections = processor.word_table, processor.inflections
    words = query.word.replace("-", " ").split() if table.find(query.word) is None else [query.word]
    rows, size = [table.find(word) for word in words], len(table.words)
    rarity = math.log1p(max(size if row is None else row for row in rows)) / math.log1p(size)
    around = tokens_of(f"{query.context[: query.span[0]]} {query.context[query.span[1] :]}")
    bareness = 0.5 ** sum(table.index.get(token, size) >= FUNCTION_WORDS for token in around)
    return {
        "likelihood": found.score,
        **found.measures,
        "bias": 1.0,
        "length": math.log1p(len(found.text.split())),
        "rarity": rarity,
        "unknown": float(any(row is None and not inflections.knows(w) for w, row in zip(words, rows, strict=True))),
        "bare context": bareness,
        "bare context, rare word": bareness * rarity,  # A rare word has few senses to choose from.
        "circular": float(inflections.restates(query.word, found.text)),
    }


def with_confidence(query: Query, found: Candidate, processor: ProcessorMixin, weights: Measures) -> Candidate:
    logit = sum(weights.get(name, 0) * value for name, value in clues(query, found, processor).items())
    return replace(found, confidence=1 / (1 + math.exp(-logit)))
