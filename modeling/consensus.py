"""Ranking a query's texts by more than their likelihood.

The likeliest text is often generic, or one odd idea. So a definition is also ranked by the words and the meaning
that it shares with the model's other guesses, and by how near it lies to the target word. An example is ranked by its
likelihood, and by whether it uses the word in the same sense as the context.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import torch
from torch import Tensor
from torch.nn import functional as F

from .candidates import Measures, Pools, by_score
from .queries import Query, find_target
from .search import Search
from .word_table import MIN_KNOWN_WORDS, WordTable

# The weights are rounded from a regression of ROUGE-L and Meaning on these measures, on validation rows.
WEIGHTS = {"shared words": 0.3, "shared meaning": 0.15, "target": 0.25, "likelihood": 0.2, "same sense": 0.4}
SENSE_WEIGHTS = WEIGHTS | {"target": 0.6}  # A sense encoder was trained to compare a target with a definition.
FAULT_FACTOR = 0.8
MIN_SENTENCE_WORDS = 6
_MAY_REPEAT = {"from", "into", "more", "someone", "something", "than", "that", "their", "which", "with"}


def by_consensus(search: Search, pools: Pools, voters: int, constrain: bool = True) -> Pools:
    """Return the same texts with new scores, best first. The last `voters` texts of each pool are its guesses."""
    is_definition = search.task == "definition"
    measured = _measure_definitions(search, pools, voters) if is_definition else _measure_usages(search, pools)
    weights = SENSE_WEIGHTS if getattr(search.processor.contextual_encoder, "is_carried", False) else WEIGHTS
    ranked = []
    for query, pool, columns in zip(search.queries, pools, measured, strict=True):
        values = {name: column.tolist() for name, column in columns.items()}
        scored = []
        for place, candidate in enumerate(pool):
            measures = {"likelihood": candidate.score} | {name: column[place] for name, column in values.items()}
            score = weighted_mean(measures, weights) * _fault_factor(search, query, candidate.text, constrain)
            scored.append(replace(candidate, score=score, measures=measures))
        ranked.append(by_score(scored))
    return ranked


def _measure_definitions(search: Search, pools: Pools, voters: int) -> list[dict[str, Tensor]]:
    """Return, for each query, how far its definitions agree with the guesses and how near they lie to the target."""
    texts = [[candidate.text for candidate in pool] for pool in pools]
    encoder = search.processor.contextual_encoder
    if encoder is None:
        return [agreement(query_texts, None, voters) for query_texts in texts]
    embeds = encoder.sentences(list(chain(*texts)), search.model.device).split(list(map(len, pools)))
    return [
        agreement(texts[row], embeds[row], voters)
        | ({"target": embeds[row] @ search.targets[row]} if query.word or query.sense is not None else {})
        for row, query in enumerate(search.queries)
    ]


def _measure_usages(search: Search, pools: Pools) -> list[dict[str, Tensor]]:
    """Return, for each query with a context, the cosine between the word in each example and the word there."""
    if (encoder := search.processor.contextual_encoder) is None:
        return [{} for _ in pools]
    uses = [(query.word, usage.text) for query, pool in zip(search.queries, pools, strict=True) for usage in pool]
    spans = [(word and find_target(word, text, search.processor.inflections)) or (0, 0) for word, text in uses]
    embeds = F.normalize(encoder([text for _, text in uses], spans, search.model.device)[:, -1])
    return [
        {"same sense": query_embeds @ search.targets[row]} if search.queries[row].has_context else {}
        for row, query_embeds in enumerate(embeds.split(list(map(len, pools))))
    ]


def _fault_factor(search: Search, query: Query, text: str, constrain: bool) -> float:
    """Return the share of a text's score that is left after its faults."""
    faults = count_faults(text, query.context, search.processor.word_table)
    if search.task == "usage":
        return FAULT_FACTOR ** (faults + 2 * (len(text.split()) < MIN_SENTENCE_WORDS))
    # The ban works on tokens, and so misses such spellings as "anti-Semitism", and unlisted plurals.
    is_circular = constrain and query.word and search.processor.inflections.restates(query.word, text)
    return 0.0 if is_circular else FAULT_FACTOR**faults


def agreement(texts: Sequence[str], embeds: Tensor | None, voters: int) -> dict[str, Tensor]:
    """Return how much of its words and its meaning each text shares with the last `voters` texts, on average.

    `embeds` are the texts' sentence embeddings. Without them, only the words are compared.
    """
    vote_weights = F.normalize(1 - torch.eye(len(texts))[:, -voters:], p=1)  # No text votes for itself.
    bags = [Counter(re.findall(r"\w+", text.lower())) for text in texts]
    overlaps = [[2 * (a & b).total() / max(1, a.total() + b.total()) for b in bags[-voters:]] for a in bags]
    shared = {"shared words": (torch.tensor(overlaps) * vote_weights).sum(1)}
    return (
        shared if embeds is None else shared | {"shared meaning": (embeds @ embeds[-voters:].T * vote_weights).sum(1)}
    )


def weighted_mean(measures: Measures, weights: Measures = WEIGHTS) -> float:
    """Return the weighted mean of the measures, clamped to between 0 and 1. A measure that is absent is left out."""
    total = sum(weights[name] * value for name, value in measures.items())
    return min(1.0, max(0.0, total / sum(weights[name] for name in measures)))


def count_faults(text: str, context: str, table: WordTable | None) -> int:
    """Count one fault for saying a word twice ("the sound of a sound"), and one for inventing a word."""
    words = [word for word in re.findall(r"[^\W\d_]{4,}", text.lower()) if word not in _MAY_REPEAT]
    stems = {word.removesuffix("s") for word in words}
    repeats = len(stems) < len(words)
    if table is None or len(table.words) < MIN_KNOWN_WORDS:
        return repeats
    return repeats + any(table.find(word) is None and word not in context.lower() for word in words)
