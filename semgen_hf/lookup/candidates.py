"""A use of a word with the senses that a dictionary lists for it, as the sense encoder sees them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import Query, find_target

from .dictionary import Sense

MAX_EXAMPLES = 3


class Candidates(NamedTuple):
    """One use of a word, and the senses that a judge chooses from."""

    query: Query
    senses: Sequence[Sense]
    embed: Tensor  # The vector of the use
    cosines: Tensor  # A row for each sense: the use's cosine with its sense text, and with its examples
    pos: str | None = None  # The use's Universal part of speech, where it is known
    uses: int = 1  # For several uses of one sense, `embed` is their mean and `query` is one of them.


def candidates_for(
    queries: Sequence[Query], listed: Sequence[Sequence[Sense]], encoder: SenseEncoder
) -> list[Candidates]:
    """Encode each query, and compare it with its listed senses, of which there may be none."""
    rows = {sense: row for row, sense in enumerate(dict.fromkeys(sense for senses in listed for sense in senses))}
    embeds = encoder.uses(queries)
    vectors = sense_vectors(list(rows), encoder) if rows else torch.zeros(0, 2, embeds.shape[1])
    return [
        Candidates(query, senses, embed, vectors[[rows[sense] for sense in senses]] @ embed)
        for query, senses, embed in zip(queries, listed, embeds, strict=True)
    ]


def sense_vectors(senses: Sequence[Sense], encoder: SenseEncoder) -> Tensor:
    """Return two vectors for each sense: that of its sense text, and the centre of its examples.

    A sense without examples gets the vector of its sense text twice.
    """
    text_vectors = encoder.cached_sense_texts([sense.text for sense in senses])
    inflections, totals = encoder.language.inflections, torch.zeros_like(text_vectors)
    examples = [(row, use) for row, sense in enumerate(senses) for use in _examples(sense, inflections)]
    if examples:
        totals.index_add_(
            0, torch.tensor([row for row, _ in examples]), encoder.cached_uses([use for _, use in examples])
        )
    return torch.stack([text_vectors, F.normalize(totals).where(totals.any(1, keepdim=True), text_vectors)], 1)


@lru_cache(maxsize=2**14)
def _examples(sense: Sense, inflections: Inflections) -> list[Query]:
    """Return the sense's first examples with their targets located. An example may show any of the synonyms."""
    uses = []
    for text in sense.examples[:MAX_EXAMPLES]:
        if span := next(filter(None, (find_target(word, text, inflections) for word in sense.synonyms)), None):
            uses.append(Query(sense.word, text, span))
    return uses
