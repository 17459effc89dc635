"""Reading tables: JSON Lines, CSV and TSV."""

import codecs
import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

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
DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 10
MAX_CELL_LENGTH = 10_000_000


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


def read_table(path: str | os.PathLike, key_columns: Sequence[str] = ()) -> Iterator[Row]:
    """The rows of a file. The header of a CSV or TSV file is the first line with one of `key_columns`."""
    key_columns = key_columns or (*COLUMN_NAMES["word"], "span", "vector")
    with open_binary(path) as stream:
        is_utf16 = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        text = io.TextIOWrapper(stream, "utf-16" if is_utf16 else "utf-8-sig", newline="")
        try:
            head = [line for _, line in zip(range(MAX_TITLE_LINES), text, strict=False)]
            lines = chain(head, text)
            if plain_suffix(path) in (".jsonl", ".ndjson") or "".join(head).lstrip().startswith("{"):
                yield from _read_json_lines(lines, str(path))
            else:
                yield from _read_delimited(lines, str(path), *_find_header(head, key_columns, str(path)))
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


def _find_header(head: list[str], key_columns: Sequence[str], name: str) -> tuple[int, str]:
    """The number of title lines above the header, and the delimiter."""
    for skipped, line in enumerate(head):
        splits = {delimiter: _cells(line[:10_000], delimiter) for delimiter in DELIMITERS}
        delimiter = max(splits, key=lambda delimiter: len(splits[delimiter]))
        if any(cell.strip().lower() in key_columns for cell in splits[delimiter]):
            # In a single column, a comma is part of the word.
            return skipped, delimiter if len(splits[delimiter]) > 1 else "\t"
    raise ValueError(f"{name} has no header with a column named {key_columns[0]}. Add one, or give JSON Lines.")


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _read_delimited(lines: Iterator[str], name: str, skipped: int, delimiter: str) -> Iterator[Row]:
    for _ in range(skipped):
        next(lines)
    records = _tab_records(lines) if delimiter == "\t" else _csv_records(lines, delimiter, name, skipped)
    _, header = next(records)
    header = [column if column.strip() else f"column_{i}" for i, column in enumerate(header, 1)]
    if repeated := [column for column in header if header.count(column) > 1]:
        raise ValueError(f"{name} has two columns named {repeated[0]!r}. Rename one.")
    for number, cells in records:
        if any(cell.strip() for cell in cells):
            error = None
            if any(cell.strip() for cell in cells[len(header) :]):
                error = (
                    f"The row has {len(cells)} cells and the header {len(header)}. Quote text that has {delimiter!r}."
                )
                cells[len(header) - 1 :] = [delimiter.join(cells[len(header) - 1 :])]
            padded = cells + [""] * (len(header) - len(cells))
            yield Row(f"{name}, line {number + skipped}", dict(zip(header, padded, strict=False)), error)


def _csv_records(lines: Iterator[str], delimiter: str, name: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(MAX_CELL_LENGTH, csv.field_size_limit()))
    # Strict, or an unclosed quote would swallow the rows below it without a word.
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{name}, line {start + skipped}: broken quoting ({error}). Check its quotes.") from None


def _tab_records(lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    """A line is a row and quotes are text, except around a cell that is quoted as spreadsheets do it."""
    for number, line in enumerate(lines, 1):
        cells = line.rstrip("\r\n").split("\t")
        yield number, [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]


_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def _numbers(value: Any) -> Any:
    """A list from a cell such as "4:9" or "[0.1, 0.2]". Anything else is left for the processor to refuse."""
    if not isinstance(value, str):
        return value
    try:
        return [json.loads(number) for number in re.split(r"[\s,:]+", value.strip("[]() "))]
    except (ValueError, RecursionError):
        return value
