"""A dictionary in an indexed SQLite file, from which only the words that are asked for are read."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from semgen_hf.language.codes import language_name
from semgen_hf.language.language import Language
from semgen_hf.modeling.inflections import ENGLISH

from .labels import is_unlabelled_abuse
from .sense import Contents, Form, Sense, key_of, opening_of, spelling_of

FORMAT_VERSION = 1
APPLICATION_ID = 0x73656D67  # It spells "semg", and tells a store from any other SQLite file.
ENTRIES_AT_ONCE = 10_000
SAMPLED_DEFINITIONS = 300
REMEMBERED_WORDS = 2**12
_DETAILS = ("id", "labels", "pronunciation", "synonyms", "examples", "lexicographer_file", "count", "rank", "columns")
_TABLES = f"""
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    PRAGMA journal_mode = OFF;
    CREATE TABLE about (json TEXT);
    CREATE TABLE senses (key TEXT, spelling TEXT, word TEXT, pos TEXT, definition TEXT, details TEXT);
    CREATE TABLE forms (key TEXT, lemma TEXT, pos TEXT, is_variant INTEGER, labels TEXT,
        PRIMARY KEY (key, lemma, pos, is_variant)) WITHOUT ROWID;
    CREATE TABLE phrases (opening TEXT, key TEXT, PRIMARY KEY (opening, key)) WITHOUT ROWID;
"""
_INDEXES = "CREATE INDEX by_key ON senses (key); CREATE INDEX by_spelling ON senses (spelling);"


@dataclass(frozen=True)
class About:
    """What a store records of its dictionary."""

    title: str
    language: str
    senses: int
    licence: str | None
    credit: str | None
    is_preferred: bool
    is_translation: bool
    columns: list[str]  # A table's other columns


class Store:
    """One dictionary's senses and forms. The methods take keys, which `key_of` makes."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self._database, self._name = database, name
        [(application,)], [(version,)] = self._rows("PRAGMA application_id"), self._rows("PRAGMA user_version")
        if application != APPLICATION_ID:
            raise ValueError(f"{name} is a database, but no dictionary store. Export it as a table.")
        if version > FORMAT_VERSION:
            raise ValueError(f"{name} is a dictionary store of the later format {version}. Upgrade semgen-hf.")
        self.about = About(**json.loads(self._rows("SELECT json FROM about")[0][0]))
        self.senses = lru_cache(REMEMBERED_WORDS)(self._senses)

    @classmethod
    def open(cls, path: str | os.PathLike) -> "Store":
        """Open a store's file, which is never written to again."""
        address = f"{Path(path).resolve().as_uri()}?mode=ro&immutable=1"
        database = sqlite3.connect(address, uri=True, check_same_thread=False)
        database.execute("PRAGMA trusted_schema = OFF")  # The file may come from a stranger.
        return cls(database, str(path))

    @classmethod
    def build(cls, contents: Contents, path: str | os.PathLike = "") -> "Store":
        """Write a store into a new file. Without a path, it lasts only as long as the object does."""
        database = sqlite3.connect(path, check_same_thread=False)
        try:
            with _write_errors(contents.title):
                _fill(database, contents)
        except BaseException:
            database.close()
            raise
        return cls(database, contents.title)

    def save(self, path: str | os.PathLike, licence: str | None = None) -> None:
        """Write a copy of the store, under another licence if one is given."""
        about = replace(self.about, licence=licence or self.about.licence)
        with _write_errors(about.title), closing(sqlite3.connect(path)) as copy, copy:
            self._database.backup(copy)
            copy.execute("UPDATE about SET json = ?", [json.dumps(asdict(about))])

    def close(self) -> None:
        self._database.close()

    def check(self) -> None:
        """Read the whole file, and raise a ValueError if it is damaged."""
        if (report := self._rows("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise self._damage(report)

    def _senses(self, key: str) -> list[Sense]:
        """Return a headword's senses in the dictionary's order. A sense without an id or a rank is numbered."""
        rows = self._rows("SELECT word, pos, definition, details FROM senses WHERE key = ? ORDER BY rowid", key)
        senses, numbers, ranks = dict[tuple, Sense](), Counter[str](), Counter[tuple]()
        for word, pos, definition, details in rows:
            values = json.loads(details or "{}")
            values |= {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
            identity = word, pos, definition, *(item for item in values.items() if item[0] != "columns")
            if identity not in senses:  # A repeated sense counts once.
                numbers[word] += 1
                ranks[word, pos] += 1
                numbering = {"id": f"{word}.{numbers[word]}", "rank": ranks[word, pos]}
                senses[identity] = self._sense(word, pos, definition, numbering | values)
        return list(senses.values())

    def sample(self) -> list[str]:
        """Return some definitions from all parts of the dictionary."""
        return _sample(self._database, self.about.senses)

    def forms(self, key: str) -> list[Form]:
        """Return the ways in which the dictionary lists this word as a form of another."""
        rows = self._rows("SELECT lemma, pos, is_variant, labels FROM forms WHERE key = ?", key)
        return [
            Form(key, lemma, pos or None, bool(is_variant), tuple(json.loads(labels)))
            for lemma, pos, is_variant, labels in rows
        ]

    def keys_spelled(self, spelling: str) -> list[str]:
        return [key for (key,) in self._rows("SELECT DISTINCT key FROM senses WHERE spelling = ?", spelling)]

    def phrases(self, opening: str) -> list[str]:
        """Return the keys of the headwords and variants that have several words, and this `opening_of`."""
        return [key for (key,) in self._rows("SELECT key FROM phrases WHERE opening = ?", opening)]

    def _sense(self, word: str, pos: str | None, definition: str, values: dict[str, Any]) -> Sense:
        about = self.about
        values |= {"is_preferred": about.is_preferred, "is_translation": about.is_translation}
        sense = Sense(word, definition, about.title, pos, language=about.language, **values)
        return replace(sense, labels=(*sense.labels, "offensive")) if is_unlabelled_abuse(sense) else sense

    def _rows(self, statement: str, *values: str) -> list[tuple]:
        try:
            return self._database.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._damage(error) from None

    def _damage(self, cause: object) -> ValueError:
        return ValueError(f"The dictionary store {self._name} is damaged ({cause}). Remove it, and add it again.")


def _fill(database: sqlite3.Connection, contents: Contents) -> None:
    """Write the entries a batch at a time, then the indexes, and last the record of what the store holds."""
    database.executescript(_TABLES)
    entries = iter(tqdm(contents.entries, contents.title, unit=" entries", disable=None, leave=False, delay=2))
    count, columns, code = 0, dict[str, None](), contents.language or ENGLISH
    while batch := list(islice(entries, ENTRIES_AT_ONCE)):
        senses = [entry for entry in batch if isinstance(entry, Sense)]
        forms = [entry for entry in batch if isinstance(entry, Form)]
        headwords: list[Sense | Form] = [*senses, *(form for form in forms if form.is_variant)]
        phrases = {key_of(entry.word) for entry in headwords if not entry.word.isalpha()}
        database.executemany("INSERT INTO senses VALUES (?, ?, ?, ?, ?, ?)", map(_sense_row, senses))
        database.executemany("INSERT OR IGNORE INTO forms VALUES (?, ?, ?, ?, ?)", map(_form_row, forms))
        rows = [(opening_of(key), key) for key in sorted(phrases) if " " in key]
        database.executemany("INSERT OR IGNORE INTO phrases VALUES (?, ?)", rows)
        count += len(senses)
        columns |= dict.fromkeys(name for sense in senses for name in sense.columns or ())
    if not count:
        raise ValueError(
            f"{contents.title} has no definitions of {language_name(code)} words. Give a table columns named word and "
            "definition, or put a tab between each word and its definition."
        )
    database.executescript(_INDEXES)
    # The multilingual encoder weighs definitions in any language, and the English one cannot.
    is_translation = (
        contents.is_preferred and code == ENGLISH and not Language().is_language_of(_sample(database, count))
    )
    kind = contents.is_preferred, is_translation
    about = About(contents.title, code, count, contents.licence, contents.credit, *kind, list(columns))
    with database:
        database.execute("INSERT INTO about VALUES (?)", [json.dumps(asdict(about))])


def _sample(database: sqlite3.Connection, senses: int) -> list[str]:
    step = max(1, senses // SAMPLED_DEFINITIONS)
    return [text for (text,) in database.execute("SELECT definition FROM senses WHERE rowid % ? = 0", [step])]


def _sense_row(sense: Sense) -> Sequence[str | None]:
    details = {name: value for name in _DETAILS if (value := getattr(sense, name))}
    if sense.count is not None:
        details["count"] = sense.count
    key, packed = key_of(sense.word), json.dumps(details, separators=(",", ":"), default=str) if details else None
    return key, spelling_of(key), sense.word, sense.pos, sense.definition, packed


def _form_row(form: Form) -> Sequence[str | bool]:
    return key_of(form.word), key_of(form.lemma), form.pos or "", form.is_variant, json.dumps(form.labels)


@contextmanager
def _write_errors(title: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot write the store of {title}: {error}.") from None
    except UnicodeEncodeError:
        raise ValueError(f"{title} is not valid UTF-8 throughout. Save the file in one encoding.") from None
