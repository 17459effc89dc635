"""Small values kept in the user's cache, each under a hash of its key."""

import hashlib
import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from .cache import cache_folder, mark_used, scratch_folder

KEYS_AT_ONCE = 900  # An old SQLite takes at most 999 values in a statement.
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class ByteCache:
    """An SQLite file of values with their checksums. It does not hold the keys, which may be a user's text."""

    def __init__(self, name: str) -> None:
        self._name = f"{name}.sqlite"
        self._files = [cache_folder() / self._name]  # New values go to the last of these files.
        mark_used(self._files[0])

    def read(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Return the values of those keys that have one."""
        values: dict[str, bytes] = {}
        for file in self._files:
            values |= _read(file, [key for key in keys if key not in values])
        return values

    def write(self, values: Mapping[str, bytes]) -> None:
        """Store the values. If the cache cannot be written, use a scratch file from then on."""
        if not _write(self._files[-1], values) and len(self._files) == 1:
            self._files.append(scratch_folder() / self._name)
            _write(self._files[-1], values)


def _read(file: Path, keys: Sequence[str]) -> dict[str, bytes]:
    """Return the values that are there and match their checksums. A damaged file is removed."""
    keys_by_hash, rows = {_hash(key): key for key in keys}, list[tuple]()
    hashes = sorted(keys_by_hash)
    try:
        with closing(sqlite3.connect(file, timeout=60)) as database:
            for part in (hashes[start : start + KEYS_AT_ONCE] for start in range(0, len(hashes), KEYS_AT_ONCE)):
                blanks = ",".join("?" * len(part))
                select = f"SELECT key, CAST(value AS BLOB), checksum FROM entries WHERE key IN ({blanks})"
                rows += database.execute(select, part)
    except sqlite3.Error as error:
        _remove_if_damaged(file, error)
        return {}
    whole = (row for row in rows if row[0] in keys_by_hash and row[1] and zlib.crc32(row[0] + row[1]) == row[2])
    return {keys_by_hash[hashed]: value for hashed, value, _ in whole}


def _write(file: Path, values: Mapping[str, bytes]) -> bool:
    """Store the values in the file, and return whether that worked."""
    rows = [(hashed := _hash(key), value, zlib.crc32(hashed + value)) for key, value in values.items()]
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=60)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB, checksum INTEGER)")
            database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
    except (sqlite3.Error, OSError) as error:
        _remove_if_damaged(file, error)
        return False
    return True


def _hash(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()[:16]


def _remove_if_damaged(file: Path, error: Exception) -> None:
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:  # The higher bits only give details.
        with suppress(OSError):
            file.unlink()
