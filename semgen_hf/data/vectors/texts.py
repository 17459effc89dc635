"""A text as a direction among word vectors."""

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.modeling.inflections import tokens_of
from semgen_hf.modeling.word_table import FUNCTION_WORDS, WordTable

FREQUENT_WORDS = 20_000  # Word tables start with their most frequent words.


class TextVectors:
    """A function from a text to a vector: the sum of its words' directions from the table's `centre`.

    Frequent words count for less.
    """

    def __init__(self, table: WordTable) -> None:
        self.table, self.centre = table, table.rows(slice(FREQUENT_WORDS)).mean(0)

    def __call__(self, text: str) -> Tensor:
        rows = [row for row in map(self.table.find, tokens_of(text)) if row is not None]
        weights = torch.tensor([row / (row + FUNCTION_WORDS) for row in rows])
        return weights @ F.normalize(self.table.rows(rows) - self.centre)
