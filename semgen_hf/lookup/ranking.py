"""From a use of a word and its candidate senses, to their probabilities."""

from collections.abc import Sequence
from functools import lru_cache
from math import log, log1p

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.inference.sense_encoder import SenseEncoder
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import Query, find_target

from .dictionary import Sense

# `python -m semgen_hf.recipes.lookup_scores --fit` gives these, from validation data.
WEIGHTS = (10.74, 2.47, 0.78, -0.06, 1.29)  # Of the columns of `evidence`
MIN_FITTING_COSINE = 0.382
MAX_EXAMPLES = 3


def sense_vectors(senses: Sequence[Sense], encoder: SenseEncoder) -> Tensor:
    """(senses, 2, size): the gloss, and the centre of the examples. Where there is none, the gloss stands in."""
    glosses = encoder.cached_glosses([sense.gloss for sense in senses])
    shown = [(row, use) for row, sense in enumerate(senses) for use in _uses(sense, encoder.processor.inflections)]
    totals = torch.zeros_like(glosses)
    if shown:
        totals.index_add_(0, torch.tensor([row for row, _ in shown]), encoder.cached_uses([use for _, use in shown]))
    return torch.stack([glosses, F.normalize(totals).where(totals.any(1, keepdim=True), glosses)], 1)


def cosines_of(queries: Sequence[Query], listed: Sequence[Sequence[Sense]], encoder: SenseEncoder) -> list[Tensor]:
    """For each query, (its senses, 2)."""
    vectors = sense_vectors([sense for senses in listed for sense in senses], encoder)
    return list(map(torch.matmul, vectors.split([*map(len, listed)]), encoder.uses(queries)))


def evidence(word: str, senses: Sequence[Sense], cosines: Tensor) -> Tensor:
    """A row for each sense: its cosines, its count and rank, and whether it is the word's own and not a lemma's."""
    priors = [(log1p(sense.count), log(sense.rank), sense.is_of(word)) for sense in senses]
    return torch.column_stack([cosines, torch.tensor(priors)])


def probabilities(word: str, senses: Sequence[Sense], cosines: Tensor, prior_weight: float = 1) -> Tensor:
    """With a `prior_weight` below 1, all but the cosines matters less than in running text."""
    weights = torch.tensor(WEIGHTS)
    weights[cosines.shape[1] :] *= prior_weight
    return (evidence(word, senses, cosines) @ weights).softmax(0)


@lru_cache(maxsize=2**14)
def _uses(sense: Sense, inflections: Inflections) -> list[Query]:
    """An example may show any of the synonyms."""
    uses = []
    for text in sense.examples[:MAX_EXAMPLES]:
        if span := next(filter(None, (find_target(word, text, inflections) for word in sense.synonyms)), None):
            uses.append(Query(sense.word, text, span))
    return uses
