"""Sums of word vectors, such as "king - man + 0.5 * woman"."""

import re

import torch
from torch import Tensor

from semgen_hf.modeling.markup import plain_text
from semgen_hf.modeling.word_table import WordTable

_FACTOR = re.compile(r"(\d*\.?\d+) ?\* ?(.*)")


def evaluate_sum(expression: str, table: WordTable) -> tuple[Tensor, set[int]]:
    """The vector, and the table's rows that went into it."""
    text = re.sub("[\u2010-\u2015\u2212]", "-", plain_text(expression)).strip()  # Word processors change a hyphen.
    if not text:
        raise ValueError("The word is empty. Give a word, a sum such as 'king - man + woman', or a vector.")
    # A dash inside a word is a hyphen, unless the sum is written without spaces.
    operator = r"([+-])" if re.search(r"\S\+\S", text) else r"(\+|(?<!\S)-|-(?!\S))"
    signed = text if text.startswith(("+", "-")) else f"+{text}"
    parts = ["+", text] if table.find(text) is not None else re.split(operator, signed)[1:]
    vector, used = torch.zeros(table.size), set()
    for sign, term in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        factor, word = match.groups() if (match := _FACTOR.fullmatch(term)) else ("1", term)
        if not word:
            raise ValueError(f"{expression!r} lacks a word after a sign. Write a sum such as 'king - man + woman'.")
        rows = _rows(word, table)
        vector += float(sign + factor) * table.rows(rows).mean(0)
        used.update(rows)
    return vector, used


def _rows(word: str, table: WordTable) -> list[int]:
    """A phrase that the table lacks stands for the mean of its words."""
    rows = [table.find(word)] if table.find(word) is not None else list(map(table.find, re.split(r"[\s_-]+", word)))
    if None in rows:
        raise ValueError(
            f"There is no vector for {word[:60]!r} among {len(table.words):,} words. Check its spelling, or use "
            f"other vectors. {table.sample()}"
        )
    return [row for row in rows if row is not None]
