"""The words that someone has looked up on a Kindle, on a Kobo or in KOReader, from the device's database."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote

from .row import Cells, Row

_KINDLE_LOOKUPS = """
    SELECT WORDS.word, stem, usage, title, WORDS.lang AS language FROM LOOKUPS JOIN WORDS ON word_key = WORDS.id
    LEFT JOIN BOOK_INFO ON book_key = BOOK_INFO.id ORDER BY LOOKUPS.timestamp
"""
_KOBO_LOOKUPS = "SELECT Text, VolumeId, DictSuffix FROM WordList ORDER BY DateCreated"


def read_lookups(stream: IO[bytes], name: str) -> Iterator[Row]:
    """Yield a row for each look-up, the oldest first."""
    # A copy is opened, since SQLite writes beside a database. Its log may hold the latest look-ups.
    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, "copy")).open("wb") as file:
            shutil.copyfileobj(stream, file)
        if (log := Path(f"{name}-wal")).is_file():
            shutil.copyfile(log, f"{copy}-wal")
        with closing(sqlite3.connect(copy)) as database:
            database.row_factory = sqlite3.Row
            try:
                lookups = list(_lookups(database))
            except sqlite3.Error as error:
                raise ValueError(
                    f"{name} is a database, but not that of a Kindle, a Kobo or KOReader ({error}). Export it as CSV."
                ) from None
    for number, cells in enumerate(lookups, 1):
        language = cells.pop("language", None)
        yield Row(f"{name}, look-up {number}", cells, language=language)


def _lookups(database: sqlite3.Connection) -> Iterator[Cells]:
    tables = {row["name"].lower() for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if "wordlist" in tables:  # A Kobo keeps no sentence.
        for word, book, suffix in database.execute(_KOBO_LOOKUPS):
            title = PurePosixPath(unquote(book or "")).name.partition(".")[0] or None
            yield {"word": word, "title": title, "language": (suffix or "").strip("-")}  # Such as "-de-en"
    elif "vocabulary" in tables:
        titles = dict(map(tuple, database.execute("SELECT id, name FROM title"))) if "title" in tables else {}
        for row in map(dict, database.execute("SELECT * FROM vocabulary ORDER BY create_time")):
            before, target, after = (
                row.get("prev_context") or "",
                row.get("highlight") or row["word"],
                row.get("next_context") or "",
            )
            context = before + target + after if before or after else None
            span = f"{len(before)}:{len(before + target)}" if context else None
            title = titles.get(row.get("title_id")) or row.get("book_title")
            yield {"word": row["word"], "context": context, "span": span, "title": title}
    else:
        yield from map(dict, database.execute(_KINDLE_LOOKUPS))
