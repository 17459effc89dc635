"""Sums of word vectors, such as "king - man + 0.5 * woman"."""

import re

import torch
from torch import Tensor

from semgen_hf.modeling.inflections import fold
from semgen_hf.modeling.markup import plain_text
from semgen_hf.modeling.word_table import WordTable

_FACTOR = re.compile(r"(\d*\.?\d+(?= ?\*)|\d*\.\d+(?= )) ?\*? ?(.*)")
_SIGN = re.compile(r"(\+|(?<!\S)-|-(?!\S))")
_DASHED_WORDS = re.compile(r"[^\s+*-]+(?:-[^\s+*-]+)+")


def evaluate_sum(expression: str, table: WordTable) -> tuple[Tensor, set[int]]:
    """Return the vector of a word or a sum, and the table's rows that went into it."""
    text = re.sub("[\u2010-\u2015\u2212]", "-", plain_text(expression)).strip()  # Word processors type dashes.
    if not text:
        raise ValueError("The word is empty. Give a word, a sum such as 'king - man + woman', or a vector.")
    spaced = _DASHED_WORDS.sub(lambda words: _with_clear_dashes(words[0], text, table), text)
    signed = spaced if text.startswith(("+", "-")) else f"+{spaced}"
    parts = ["+", text] if table.find(text) is not None else _SIGN.split(signed)[1:]
    vector, used = torch.zeros(table.size), set()
    for sign, term in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        factor, word = match.groups() if (match := _FACTOR.fullmatch(term)) else ("1", term)
        if not word:
            raise ValueError(f"{expression!r} lacks a word after a sign. Write a sum such as 'king - man + woman'.")
        rows = _rows(word, table)
        vector += float(sign + factor) * table.rows(rows).mean(0)
        used.update(rows)
    return vector, used


def _with_clear_dashes(words: str, expression: str, table: WordTable) -> str:
    """Return a hyphenated word as it is, and a difference with spaces around its signs."""
    parts = words.split("-")
    if words in table.index or fold(words) in table.index:
        return words
    if re.search(r"\S\+\S|-[\d.]+ ?\*", expression):  # The sum's other signs have no spaces either.
        return " - ".join(parts)
    if table.find(words) is not None or None in map(table.find, parts):
        return words
    raise ValueError(
        f"{words!r} has no vector, and its dash may be a minus or a hyphen. Write {' - '.join(parts)!r} to subtract, "
        f"or {' '.join(parts)!r} for the mean of the words."
    )


def _rows(word: str, table: WordTable) -> list[int]:
    """Return a word's row in a list. For a phrase that the table lacks, return its words' rows, to be averaged."""
    rows = [table.find(word)] if table.find(word) is not None else list(map(table.find, re.split(r"[\s_-]+", word)))
    if None in rows and re.search(r"[()/]", word):
        raise ValueError(f"{word[:60]!r} has a bracket or a slash. Write a sum as '0.5*king + 0.5*queen'.")
    if None in rows:
        raise ValueError(
            f"There is no vector for {word[:60]!r} among {len(table.words):,} words. Check its spelling, or use "
            f"other vectors. {table.sample()}"
        )
    return [row for row in rows if row is not None]
