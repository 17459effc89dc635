"""Which words and definitions a checkpoint was trained on, kept as hashes so that no text is passed on."""

import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from semgen_hf.data.entry import Entry, text_key
from semgen_hf.data.files import checkpoint_file

FINGERPRINT_NAME = "training_fingerprint.safetensors"


def _hash(text: str) -> int:
    return zlib.crc32(text_key(text).encode())


@dataclass
class Fingerprint:
    """The hashes of the words and definitions in a checkpoint's training data."""

    words: set[int] = field(default_factory=set)
    definitions: set[int] = field(default_factory=set)

    def add(self, entries: Iterable[Entry]) -> "Fingerprint":
        for entry in entries:
            self.words.add(_hash(entry.word))
            if entry.definition:
                self.definitions.add(_hash(entry.definition))
        return self

    def has_word(self, word: str) -> bool:
        return _hash(word) in self.words

    def has_definition(self, definition: str) -> bool:
        return _hash(definition) in self.definitions

    def save(self, folder: str | os.PathLike) -> None:
        arrays = {name: np.array(sorted(hashes), dtype=np.uint32) for name, hashes in vars(self).items()}
        save_file(arrays, Path(folder) / FINGERPRINT_NAME)

    @classmethod
    def of_checkpoint(cls, source: str | os.PathLike, **origin: Any) -> "Fingerprint | None":
        """Load the fingerprint of a model's folder or Hub id, or return None if it has none."""
        file = checkpoint_file(source, FINGERPRINT_NAME, **origin)
        return cls(**{name: set(array.tolist()) for name, array in load_file(file).items()}) if file else None
