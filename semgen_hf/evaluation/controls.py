"""What a score has to beat. BLEU and ROUGE reward anything that sounds like a dictionary."""

import random
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.data.entry import Entry
from semgen_hf.modeling.inflections import tokens_of
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.word_table import WordTable

CONSTANT_ANSWERS = {"definition": "the action of a person", "usage": "It is a {word}."}


def constant_answers(entries: Sequence[Entry], task: str) -> list[str]:
    return [CONSTANT_ANSWERS[task].format(word=entry.word) for entry in entries]


def nearest_glosses(entries: Sequence[Entry], training: Sequence[Entry], table: WordTable) -> list[str]:
    """The definition of the training row that is nearest by word vector plus mean context vector."""
    training = [entry for entry in training if entry.definition]
    keys = _embed(training, table)
    nearest = torch.cat([(chunk @ keys.T).argmax(1) for chunk in _embed(entries, table).split(256)])
    return [training[row].definition or "" for row in nearest.tolist()]


def _embed(entries: Sequence[Entry], table: WordTable) -> Tensor:
    words = torch.stack([table.vector(entry.word) for entry in entries])
    rows = [[table.index[t] for t in tokens_of(e.context or e.word) if t in table.index] for e in entries]
    contexts = torch.stack([table.rows(known).sum(0) for known in rows])
    return torch.cat([F.normalize(words), F.normalize(contexts)], 1)


def damaged_inputs(queries: Sequence[Query], table: WordTable | None, seed: int) -> dict[str, list[Query]]:
    """The queries with one input taken from another row, or left out. A model that uses it gets worse."""
    order = random.Random(seed).sample(range(len(queries)), len(queries))
    donor_of = dict(zip(order, order[1:] + order[:1], strict=True))  # One cycle: no row is its own donor.
    pairs = [(query, queries[donor_of[row]]) for row, query in enumerate(queries)]
    damaged = {"shuffled contexts": [replace(own, context=other.context, span=other.span) for own, other in pairs]}
    if table:
        damaged["shuffled vectors"] = [replace(own, vector=table.vector(other.word)) for own, other in pairs]
    return damaged | {"no context": [replace(own, context=own.word, span=(0, len(own.word))) for own in queries]}
