"""A processor's arguments as columns, and rows of token ids as a tensor."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Number
from typing import Any

import torch
from torch import Tensor

TextColumn = str | Sequence[str | None] | None
_TOKENIZER_OPTIONS = ("padding", "truncation", "max_length", "add_special_tokens")
_OTHER_NAMES = {"lemma": "word", "headword": "word", "sentence": "context", "example": "context", "gloss": "definition"}


def pad(rows: Sequence[list[int]], value: int) -> Tensor:
    """Return the rows as one tensor, padded on the right with `value` and at least one column wide."""
    width = max(1, *map(len, rows))
    return torch.tensor([row + [value] * (width - len(row)) for row in rows])


def as_columns(**given: Any) -> dict[str, list]:
    """Return each argument as a list with one item for each row. An argument that is None gives a list of None."""
    columns = {}
    for name, value in given.items():
        if value is not None:
            value = value.tolist() if hasattr(value, "tolist") else value
            is_batch = isinstance(value, Sequence) and not isinstance(value, str)
            if is_batch and name in ("span", "vector"):  # A single span or vector is itself a sequence.
                is_batch = not (len(value) and isinstance(value[0], Number))
            columns[name] = list(value) if is_batch else [value]
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The inputs differ in their number of rows: {lengths}. Use None for a missing item.")
    rows = max(lengths.values(), default=0)
    if not rows:
        raise ValueError("There is nothing to process. Give a word, a context with a span, or a vector.")
    return {name: columns.get(name, [None] * rows) for name in given}


def check_other_columns(others: Iterable[str], **given: Any) -> None:
    """Refuse a further argument that is no mere column of a dataset: a misspelt input, or a tokenizer's option."""
    missing = [name for name, value in given.items() if value is None]
    for name in others:
        if name in _TOKENIZER_OPTIONS:
            raise TypeError(f"The processor has no option {name!r}, since it pads and cuts by itself. Leave it out.")
        meant = _OTHER_NAMES.get(name.lower()) or next(iter(get_close_matches(name.lower(), given, 1, 0.85)), None)
        if meant in missing:
            raise TypeError(f"The processor would ignore {name!r}. Rename it to {meant!r}, or leave it out.")
