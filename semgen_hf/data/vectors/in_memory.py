"""Word vectors that a program already holds in memory, turned into a word table."""

import os
from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from semgen_hf.modeling.queries import Vector
from semgen_hf.modeling.word_table import WordTable

from .reading import read_vectors

Words = Iterable[str] | Mapping[str, int]
Matrix = np.ndarray | Tensor | nn.Embedding
Space = str | os.PathLike | WordTable | Mapping[str, Vector] | Matrix | tuple[Words, Matrix] | tuple[Matrix, Words]


def table_of(vectors: Space, words: Words | None = None) -> WordTable:
    """Return a word table for any kind of `Space`, or for gensim's KeyedVectors.

    `words` names a matrix's rows. It lists the words in the rows' order, or maps each word to its row.
    """
    if isinstance(vectors, tuple) and len(vectors) == 2 and words is None:
        return table_of(*(vectors if _is_matrix(vectors[0]) else vectors[::-1]))
    if _is_matrix(vectors) != (words is not None):
        raise ValueError("An array or an embedding needs `words`, and other vectors have their own. Give one of those.")
    if isinstance(vectors, WordTable):
        return vectors
    if isinstance(vectors, str | os.PathLike):
        return read_vectors(vectors)
    if isinstance(vectors, Mapping):
        return _checked(list(vectors), list(vectors.values()))
    if keyed := getattr(getattr(vectors, "wv", vectors), "index_to_key", None):
        return _checked(keyed, getattr(vectors, "wv", vectors).vectors)  # type: ignore[union-attr]
    if words is None:
        raise ValueError(f"A {type(vectors).__name__} holds no word vectors. Give a dict, or an array and its words.")
    matrix = vectors.weight if isinstance(vectors, nn.Embedding) else vectors
    if not isinstance(words, Mapping):
        return _checked(list(words), matrix)
    if not all(0 <= row < len(matrix) for row in words.values()):
        raise ValueError("Some words name a row that the vectors lack. Give the words that belong to them.")
    ordered = sorted(words, key=words.__getitem__)
    return _checked(ordered, [matrix[words[word]] for word in ordered])


def _is_matrix(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "fiu"  # An array of strings holds the words.
    return isinstance(value, Tensor | nn.Embedding)


def _checked(words: list[str], rows: object) -> WordTable:
    """Return a table of the words and rows, after checking that each distinct word has one finite vector."""
    try:
        values = (
            torch.stack([torch.as_tensor(row) for row in rows]) if isinstance(rows, list) else torch.as_tensor(rows)
        )
    except (TypeError, ValueError, RuntimeError):
        raise ValueError("The vectors are not lists of numbers of one length. Give such lists.") from None
    if values.dim() != 2 or len(values) != len(words):
        raise ValueError(f"There are {len(words)} words, and the vectors have shape {tuple(values.shape)}.")
    if not all(isinstance(word, str) for word in words) or len(set(words)) < len(words):
        raise ValueError("A word is repeated, or is no text. Give each once, as a string.")
    if not values.isfinite().all():
        raise ValueError("A vector contains NaN or infinity. Remove it.")
    return WordTable(words, values.detach().float().cpu())
