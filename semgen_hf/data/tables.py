"""Reading tables: JSON Lines, CSV and TSV."""

import codecs
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from .delimited import read_delimited
from .entry import Entry
from .files import open_binary, plain_suffix

COLUMN_NAMES = {
    "word": ("word", "lemma", "target", "headword"),
    "context": ("context", "example", "sentence"),
    "definition": ("definition", "gloss"),
    "usage": ("usage",),
    "span": ("span",),
    "vector": ("vector",),
}
KEY_COLUMNS = (*COLUMN_NAMES["word"], "span", "vector")
MAX_TITLE_LINES = 10


@dataclass(frozen=True)
class Row:
    """A row's cells as the file has them. A row that could not be parsed has an `error`."""

    place: str
    cells: dict[str, Any]
    error: str | None = None

    def checked(self) -> dict[str, Any]:
        if self.error:
            raise ValueError(f"{self.place}: {self.error}")
        return self.cells

    def fields(self) -> dict[str, Any]:
        """The cells that we know, under our names. A blank cell is None."""
        cells = {name.strip().lower(): value for name, value in self.cells.items()}
        fields = {}
        for field, names in COLUMN_NAMES.items():
            value = next((cells[name] for name in names if name in cells), None)
            if isinstance(value, str) and not value.strip():
                value = None
            fields[field] = _numbers(value) if field in ("span", "vector") else value
        return fields


def read_table(path: str | os.PathLike) -> Iterator[Row]:
    """The rows of a file. The header of a CSV or TSV file is the first line that names a word, span or vector."""
    with open_binary(path) as stream:
        is_utf16 = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        text = io.TextIOWrapper(stream, "utf-16" if is_utf16 else "utf-8-sig", newline="")
        try:
            head = list(islice(text, MAX_TITLE_LINES))
            if plain_suffix(path) in (".jsonl", ".ndjson") or "".join(head).lstrip().startswith("{"):
                yield from _read_json_lines(chain(head, text), str(path))
            else:
                for number, cells, error in read_delimited(head, text, KEY_COLUMNS, str(path)):
                    yield Row(f"{path}, line {number}", cells, error)
        except UnicodeError:
            raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8 CSV, TSV or JSON Lines.") from None


def read_entries(path: str | os.PathLike) -> list[Entry]:
    """A table of words with a definition, a usage or both, as training and scoring need."""
    entries = []
    for row in read_table(path):
        row.checked()
        fields = row.fields()
        del fields["vector"]
        span = fields.pop("span")
        if wrong := [name for name, value in fields.items() if not isinstance(value, str | None)]:
            raise ValueError(f"{row.place}: the {wrong[0]} is not text. Put it in quotes.")
        if fields["word"] is None:
            raise ValueError(f"{row.place}: the word is empty. Fill it in or remove the row.")
        entries.append(Entry(**fields, span=tuple(span) if isinstance(span, list) else span))
    if not any(entry.definition or entry.usage for entry in entries):
        raise ValueError(f"{path} has no definitions or usages. Add a column named definition or usage.")
    return entries


def _read_json_lines(lines: Iterable[str], name: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                cells, cause = json.loads(line), "it is another kind of value"
            except (ValueError, RecursionError) as error:
                cells, cause = None, getattr(error, "msg", str(error))
            place = f"{name}, line {number}"
            if isinstance(cells, dict):
                yield Row(place, cells)
            else:
                error_text = f"The line is not a JSON object ({cause}). Write one object on each line."
                yield Row(place, {"input": line.rstrip("\r\n")}, error_text)


def _numbers(value: Any) -> Any:
    """A list from a cell such as "4:9", "[0.1, 0.2]" or ["4", 9.0]. The processor refuses anything else."""
    items = re.split(r"[\s,:]+", value.strip("[]() ")) if isinstance(value, str) else value
    try:
        return [int(number) if number.is_integer() else number for number in map(float, items)]
    except (TypeError, ValueError, OverflowError):
        return value
