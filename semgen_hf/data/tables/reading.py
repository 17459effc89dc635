"""The one path by which every command reads a table. A file's content tells its format."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import IO

from semgen_hf.data.entry import Entry
from semgen_hf.data.files import open_binary, plain_suffix
from semgen_hf.data.text import lines_of, open_text
from semgen_hf.modeling.queries import plain_text

from .arrow_tables import is_dataset, read_dataset, read_parquet
from .benchmark_formats import read_corpus, split_pages
from .delimited import read_delimited
from .json_tables import read_json, read_json_lines
from .row import MAX_TITLE_LINES, USUAL_COLUMNS, Columns, Row, column_key, columns_with, key_columns

ROWS_TO_FIND_COLUMNS = 100


def read_table(path: str | os.PathLike, columns: Mapping[str, str | None] | None = None) -> Iterator[Row]:
    """The rows of a file, of standard input ("-") or of a data set. `columns` is like {"word": "term"}."""
    names = columns_with(columns or {})
    rows = split_pages(read_records(path, names))
    first = list(islice(rows, ROWS_TO_FIND_COLUMNS))  # In JSON, any one row may lack a column.
    if found := dict.fromkeys(name for row in first if not row.error for name in row.cells):
        for wanted in (*([column] for column in (columns or {}).values() if column), key_columns(names)):
            if not set(map(column_key, wanted)) & set(map(column_key, found)):
                raise ValueError(f"{path} has no column named {wanted[0]}. It has: {', '.join(islice(found, 20))}.")
    for row in chain(first, rows):
        yield replace(row, columns=names)


def read_entries(path: str | os.PathLike, columns: Mapping[str, str | None] | None = None) -> list[Entry]:
    """Read a table of words with a definition, a usage or both, as training and scoring need.

    Args:
        path: A file in any format of docs/files.md, or a data set's folder or Hub id.
        columns: The columns that have other names than the usual, such as {"word": "term"}.

    Returns:
        An entry for each row.

    Example:
        >>> _ = Path("words.csv").write_text("term,gloss\\nowl,a bird of the night")
        >>> read_entries("words.csv", {"word": "term"})[0].definition
        'a bird of the night'
    """
    entries = list(map(entry_of, read_table(path, columns)))
    if not any(entry.definition or entry.usage for entry in entries):
        raise ValueError(f"{path} has no definitions or usages. Add a column named definition or usage.")
    return entries


def entry_of(row: Row) -> Entry:
    row.checked()
    fields = row.fields()
    del fields["vector"]
    span = fields.pop("span")
    if wrong := [name for name, value in fields.items() if not isinstance(value, str | None)]:
        raise ValueError(f"{row.place}: the {wrong[0]} is not text. Put it in quotes.")
    if any(re.search("[\ud800-\udfff]", value or "") for value in fields.values()):
        raise ValueError(f"{row.place} is not valid UTF-8, unlike other rows. Save the file in one encoding.")
    if fields["word"] is None:
        raise ValueError(f"{row.place}: the word is empty. Fill it in or remove the row.")
    # A span counts the context's characters as they are.
    fields |= {n: plain_text(text).strip() for n, text in fields.items() if text and not (span and n == "context")}
    return Entry(**fields, span=tuple(span) if isinstance(span, list) else span)


def read_records(path: str | os.PathLike, columns: Columns = USUAL_COLUMNS) -> Iterator[Row]:
    """The rows as the source has them, whatever their columns."""
    name = "standard input" if str(path) == "-" else str(path)
    if is_dataset(name):
        yield from read_dataset(name)
        return
    with open_binary(path) as stream:
        magic = stream.read(4)
        stream.seek(0)
        if magic == b"PAR1":
            yield from read_parquet(stream, name)
        elif magic == b"PK\x03\x04":
            from .workbooks import read_workbook  # Slow to import

            yield from read_workbook(stream, name, columns)
        elif magic == b"\xd0\xcf\x11\xe0":
            raise ValueError(f"{name} is an old or password-protected Excel file. Save it as plain XLSX or CSV.")
        else:
            try:
                with open_text(stream, name) as text:
                    yield from _read_text(text, name, columns)
            except UnicodeError as error:
                raise ValueError(f"{name} is damaged or cut short ({error}). Save it again, as UTF-8.") from None


def _read_text(text: IO[str], name: str, columns: Columns) -> Iterable[Row]:
    start = text.read(1 << 16).lstrip()
    text.seek(0)
    if _is_json_document(start, plain_suffix(name)):
        return read_json(text, name)
    lines = lines_of(text, name)
    head = list(islice(lines, MAX_TITLE_LINES))
    first = next((line for line in head if line.strip()), "")
    if plain_suffix(name) in (".jsonl", ".ndjson") or first.lstrip().startswith("{"):
        return read_json_lines(chain(head, lines), name)
    if not first and len(head) < MAX_TITLE_LINES:
        raise ValueError(f"{name} is empty. Give a table with a column named {columns['word'][0]}.")
    corpus = read_corpus(first.rstrip("\r\n"), chain(head, lines), name)
    return corpus or read_delimited(head, lines, key_columns(columns), name)


def _is_json_document(start: str, suffix: str) -> bool:
    """JSON that is not one object on each line. Those are read line by line, so that a broken one fails alone."""
    if re.match(r'\[\s*[\[\]{"]', start):
        return suffix not in (".jsonl", ".ndjson") or "\n{" not in start
    if not start.startswith("{") or suffix in (".jsonl", ".ndjson"):
        return False
    first, _, rest = start.partition("\n")
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return not rest.startswith("{") and (suffix == ".json" or first.strip() == "{")
    return not rest.strip()
