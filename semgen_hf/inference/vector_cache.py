"""Vectors kept in the user's cache, each under a hash of its text."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

import torch
from torch import Tensor

from semgen_hf.hub.cache import cache_folder, mark_used, scratch_folder

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class VectorCache:
    """An SQLite file of one encoder's vectors.

    Its `name` must tell apart any two encoders that give different vectors.
    """

    def __init__(self, name: str) -> None:
        self._name = f"{name}.sqlite"
        self._files = [cache_folder() / self._name]  # New vectors go to the last of these files.
        mark_used(self._files[0])

    def vectors(self, texts: Sequence[str], embed: Callable[[list[str]], Tensor]) -> Tensor:
        """Return a vector for each text, rounded to half precision. `embed` gets the texts that are not kept yet."""
        keys = {text: hashlib.sha256(text.encode()).digest()[:16] for text in texts}
        stored: dict[bytes, bytes] = {}
        for file in self._files:
            stored |= _read(file, [key for key in keys.values() if key not in stored])
        if missing := [text for text, key in keys.items() if key not in stored]:
            new = {keys[text]: row.tobytes() for text, row in zip(missing, embed(missing).half().numpy(), strict=True)}
            self._keep(new)
            stored |= new
        values = torch.frombuffer(bytearray().join(stored[keys[text]] for text in texts), dtype=torch.half)
        return values.view(len(texts), -1).float()

    def _keep(self, vectors: Mapping[bytes, bytes]) -> None:
        """Store the vectors. If the cache cannot be written, use a scratch file from then on."""
        if not _write(self._files[-1], vectors) and len(self._files) == 1:
            self._files.append(scratch_folder() / self._name)
            _write(self._files[-1], vectors)


def _read(file: Path, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    """Return the vectors that are there and match their checksums. A damaged file is removed."""
    select = "SELECT CAST(vector AS BLOB), checksum FROM vectors WHERE key = ?"
    try:
        with closing(sqlite3.connect(file, timeout=60)) as database:
            # Each cursor is read at once, since SQLite slows down with the number that are open.
            rows = [(key, *row) for key in keys for row in database.execute(select, [key])]
    except sqlite3.Error as error:
        _remove_if_damaged(file, error)
        return {}
    return {key: vector for key, vector, checksum in rows if vector and zlib.crc32(key + vector) == checksum}


def _write(file: Path, vectors: Mapping[bytes, bytes]) -> bool:
    """Store the vectors in the file, and return whether that worked."""
    rows = [(key, vector, zlib.crc32(key + vector)) for key, vector in vectors.items()]
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=60)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)")
            database.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
    except (sqlite3.Error, OSError) as error:
        _remove_if_damaged(file, error)
        return False
    return True


def _remove_if_damaged(file: Path, error: Exception) -> None:
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:  # The higher bits only give details.
        with suppress(OSError):
            file.unlink()
