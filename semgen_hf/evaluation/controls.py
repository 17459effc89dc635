"""The controls that a score has to beat, since BLEU and ROUGE reward anything that sounds like a dictionary."""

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
    """Return for each entry the definition of the nearest training row, by word vector and mean context vector."""
    training = [entry for entry in training if entry.definition]
    keys = _embed(training, table)
    nearest = torch.cat([(chunk @ keys.T).argmax(1) for chunk in _embed(entries, table).split(256)])
    return [training[row].definition or "" for row in nearest.tolist()]


def _embed(entries: Sequence[Entry], table: WordTable) -> Tensor:
    """Return each entry's word vector joined with the mean vector of its context, both at unit length."""
    words = torch.stack([table.vector(entry.word) for entry in entries])
    rows = [
        [table.index[token] for token in tokens_of(entry.context or entry.word) if token in table.index]
        for entry in entries
    ]
    contexts = torch.stack([table.rows(known).sum(0) for known in rows])
    return torch.cat([F.normalize(words), F.normalize(contexts)], 1)


def damaged_inputs(queries: Sequence[Query], table: WordTable | None, seed: int) -> dict[str, list[Query]]:
    """Return versions of the queries in which one input is taken from another row, or left out.

    A model that really uses that input scores worse on them.
    """
    order = random.Random(seed).sample(range(len(queries)), len(queries))
    donor_of = dict(zip(order, order[1:] + order[:1], strict=True))  # In one cycle, no row is its own donor.
    pairs = [(query, queries[donor_of[row]]) for row, query in enumerate(queries)]
    damaged = {"shuffled contexts": [replace(query, context=donor.context, span=donor.span) for query, donor in pairs]}
    if table:
        damaged["shuffled vectors"] = [replace(query, vector=table.vector(donor.word)) for query, donor in pairs]
    return damaged | {
        "no context": [replace(query, context=query.word, span=(0, len(query.word))) for query in queries]
    }
