"""Frozen word vectors, kept beside a checkpoint's weights and memory-mapped."""

import contextlib
import json
import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from .inflections import fold, loosened, tokens_of

WORD_TABLE_NAME = "word_table.safetensors"
# A table with fewer words cannot tell an invented word from a rare one.
MIN_KNOWN_WORDS = 20_000
MAX_LENGTH_RATIO = 4  # How many times as long as the longest word's a vector may be. A sum of a few words passes.
FUNCTION_WORDS, EVERYDAY_WORDS = 300, 2000  # Tables start with their most frequent words.
ONLY_ENGLISH = {"the", "and", "with", "into", "from", "that", "which"}  # Hardly another language has these.


def words_to_tensor(words: Sequence[str]) -> Tensor:
    """Return the words as the bytes of a JSON list, since a safetensors file holds only tensors."""
    return torch.frombuffer(bytearray(json.dumps(words, separators=(",", ":")).encode()), dtype=torch.uint8)


def words_from_tensor(tensor: Tensor) -> list[str]:
    return json.loads(tensor.numpy().tobytes())


class WordTable:
    """Words and their vectors. A quantised table holds int8 `values` and a scale for each row."""

    def __init__(self, words: Sequence[str], values: Tensor, scales: Tensor | None = None) -> None:
        self.words, self.values, self.scales = list(words), values, scales
        self._file: tuple[Path, os.stat_result] | None = None

    @property
    def size(self) -> int:
        return self.values.shape[1]

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def rows(self, rows: Sequence[int] | slice | Tensor = slice(None)) -> Tensor:
        """Return the vectors of these rows, by default of all, in float32."""
        vectors = self.values[rows].float()
        return vectors if self.scales is None else vectors * self.scales[rows][:, None]

    def find(self, word: str) -> int | None:
        """Return the row of a word or phrase, or None.

        It is looked up as written, then in lower case, and then joined in other ways or without its accents.
        """
        folded = fold(word)
        spellings = [word, folded, *(re.sub(r"[\s_-]+", joint, folded) for joint in "_- ")]
        spellings += [] if re.search(r"[\s_]", folded) else [loosened(word)]
        return next((self.index[spelling] for spelling in spellings if spelling in self.index), None)

    def vector(self, word: str) -> Tensor:
        """Return a word's vector. An unlisted phrase gets the mean of its known words, and an unknown word zeros."""
        row = self.find(word)
        part_rows = [row] if row is not None else map(self.find, re.split(r"[\s_-]+", word))
        rows = [row for row in part_rows if row is not None]
        return self.rows(rows).mean(0) if rows else torch.zeros(self.size)

    def check_length(self, vector: Tensor) -> None:
        """Refuse a vector that is far longer than any word's, since a generator would write nonsense for it."""
        if (length := float(vector.double().norm())) > MAX_LENGTH_RATIO * self.longest:
            raise ValueError(
                f"The vector has the length {length:.3g}, and the model's words have up to {self.longest:.3g}. "
                "Scale it down, and check that it is in their space."
            )

    @cached_property
    def longest(self) -> float:
        """Return the length of the longest vector among the frequent words."""
        return float(self.rows(slice(MIN_KNOWN_WORDS)).norm(dim=1).max())

    def is_foreign(self, text: str) -> bool:
        """Return whether the table is English and the text plainly is not.

        Such a text is in another script, or has few everyday words.
        """
        if len(self.words) < MIN_KNOWN_WORDS or "the" not in self.words[:10]:
            return False
        words = {word for word in tokens_of(text) if word.isalpha() and not (len(word) == 1 and word.isascii())}
        if words & ONLY_ENGLISH or any(re.fullmatch(r".{4,}(ed|ly)", w) and w in self.index for w in words):
            return False
        rows = [self.find(word) for word in words]
        if words and all(row is None and not loosened(word).isascii() for word, row in zip(words, rows, strict=True)):
            return True
        rare = [word for word, row in zip(words, rows, strict=True) if row is None or row >= EVERYDAY_WORDS]
        # English jargon has rare words too, but long ones, which the table mostly knows.
        short = sum(len(word) <= 4 for word in rare)
        if len(words) >= 6 and short >= 3:
            return len(rare) >= 0.65 * len(words)
        unknown_share = 0.2 if short > 1 else 0.75
        return len(words) >= 4 and len(rare) >= 0.8 * len(words) and rows.count(None) >= unknown_share * len(words)

    def sample(self) -> str:
        """Return a sentence for a message that quotes the first words, which reveals a prefix such as /c/en/."""
        return f"The vectors' words are like {', '.join(map(repr, self.words[:3]))}."

    def quantized(self) -> "WordTable":
        """Return the table with int8 values and a scale for each row."""
        vectors = self.rows()
        scales = vectors.abs().amax(1).clamp(min=1e-12) / 127
        return WordTable(self.words, (vectors / scales[:, None]).round().to(torch.int8), scales)

    @classmethod
    def load(cls, path: str | os.PathLike) -> "WordTable":
        tensors = load_file(path)
        table = cls(words_from_tensor(tensors["words"]), tensors["values"], tensors.get("scales"))
        table._remember(Path(path))
        return table

    def save(self, path: str | os.PathLike) -> None:
        """Save the table, as a hard link to its earlier file if possible, so a run's checkpoints share one copy."""
        path = Path(path)
        partial = path.with_name(f".{path.name}.partial")
        partial.unlink(missing_ok=True)
        if not self._link(partial):
            tensors = {"words": words_to_tensor(self.words), "values": self.values.contiguous()}
            save_file(tensors if self.scales is None else tensors | {"scales": self.scales}, partial)
        partial.replace(path)
        partial.unlink(missing_ok=True)  # Renaming does nothing when both names are links to one file.
        self._remember(path)

    def _remember(self, path: Path) -> None:
        self._file = path.resolve(), path.stat()

    def _link(self, target: Path) -> bool:
        """Hard-link `target` to the table's file if that is unchanged, and return whether it worked."""
        if self._file is not None:
            source, remembered = self._file
            with contextlib.suppress(OSError):
                current = source.stat()
                if (current.st_ino, current.st_mtime_ns) == (remembered.st_ino, remembered.st_mtime_ns):
                    target.hardlink_to(source)
                    return True
        return False
