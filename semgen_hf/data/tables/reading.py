"""The entry point through which every command reads a table. The format is recognised from a file's content."""

import io
import json
import os
import re
import shlex
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import IO

from semgen_hf.data.entry import Entry
from semgen_hf.data.files import open_binary, plain_suffix, split_sheet
from semgen_hf.data.text import lines_of, open_text
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.markup import marked_parts, plain_text, without_markup
from semgen_hf.modeling.queries import MAX_WORD_LENGTH, find_target

from .arrow_tables import is_dataset, read_dataset, read_parquet
from .benchmark_formats import read_corpus, split_pages
from .delimited import read_delimited
from .e_readers import read_lookups
from .flash_cards import ANKI_SETTING, read_anki
from .headers import MAX_TITLE_LINES
from .json_tables import read_json, read_json_lines
from .row import USUAL_COLUMNS, Columns, Row, column_key, columns_with, known_columns, label_of, option_advice

ROWS_TO_FIND_COLUMNS = 100
_OPENS_JSON = re.compile(r'\s*[\[{]\s*(?:[\[{"]|$)')


def read_table(
    path: str | os.PathLike, columns: Mapping[str, str | None] | None = None, used: Sequence[str] | None = None
) -> Iterator[Row]:
    """Yield the rows of a file, of standard input ("-") or of a data set.

    `columns` names the columns that have unusual names, as in {"word": "term"}.

    `used` lists the reference fields, such as "usage", that the caller reads besides the context. If it is given, any
    other column that looks like the context gets a warning.
    """
    names = columns_with(columns or {})
    rows = (
        replace(row, columns=names) if row.columns is USUAL_COLUMNS else row
        for row in split_pages(read_records(path, names))
    )
    first_rows = list(islice(rows, ROWS_TO_FIND_COLUMNS))  # In JSON, any one row may lack a column.
    parsed = [row for row in first_rows if not row.error]
    if present := dict.fromkeys(name for row in parsed for name in row.cells):
        missing = [
            name for name in (columns or {}).values() if name and column_key(name) not in map(column_key, present)
        ]
        if missing or not (parsed[0].columns is not names or known_columns(present, names)):
            wanted = next(iter(missing), names["word"][0])
            raise ValueError(f"{path} has no column named {wanted}. It has: {', '.join(islice(present, 20))}.")
    if used is not None and not (columns or {}).get("context") and (unused := _unused_context(parsed, used)):
        advice = option_advice(columns, f"Or add --context-column {shlex.quote(unused)}")
        message = f"{path}: the column {unused!r} looks like the context, and is not used. To use it, name it context."
        warnings.warn(message + advice, stacklevel=2)
    yield from chain(first_rows, rows)


def _unused_context(rows: list[Row], used: Sequence[str]) -> str | None:
    """Return the name of an unused column that looks like the context, or None.

    In such a column, at least half of the rows show their word within a longer text, and far fewer contexts do.
    """
    hits: Counter[str | None] = Counter()
    for row in rows:
        fields = row.fields()
        if isinstance(word := fields["word"], str):
            taken = [fields[name] for name in ("definition", *used)]
            texts = {None: fields["context"]} | {name: cell for name, cell in row.cells.items() if cell not in taken}
            for name, text in texts.items():
                if isinstance(text, str) and len(text) > len(word) and " " in text.strip():
                    hits[name] += bool(find_target(word[:MAX_WORD_LENGTH], text[:1000], Inflections()))
    name, count = max(hits.items(), key=lambda item: item[1], default=(None, 0))
    return name if 2 * count >= len(rows) and count > 2 * hits[None] else None


def read_entries(path: str | os.PathLike, columns: Mapping[str, str | None] | None = None) -> list[Entry]:
    """Read a table of words with a definition, a usage or both, as training and scoring need.

    Args:
        path: A file in any format of docs/files.md, or a data set's folder or Hub id.
        columns: The names of any columns that are not named as usual, such as {"word": "term"}.

    Returns:
        An entry for each row.

    Example:
        >>> _ = Path("words.csv").write_text("term,gloss\\nowl,a bird of the night")
        >>> read_entries("words.csv", {"word": "term"})[0].definition
        'a bird of the night'
    """
    entries = list(map(entry_of, read_table(path, columns, used=["usage"])))
    if not any(entry.definition or entry.usage for entry in entries):
        raise ValueError(f"{path} has no definitions or usages. Add a column named definition or usage.")
    return entries


def entry_of(row: Row) -> Entry:
    """Return a row as an `Entry`, or raise ValueError with the row's place if it cannot be used."""
    row.checked()
    fields = row.fields()
    del fields["vector"]
    fields["pos"] = label_of(fields["pos"]) or None
    span = fields.pop("span")
    if not_text := [name for name, value in fields.items() if not isinstance(value, str | None)]:
        raise ValueError(f"{row.place}: the {not_text[0]} is not text. Put it in quotes.")
    if any(re.search("[\ud800-\udfff]", value or "") for value in fields.values()):
        raise ValueError(f"{row.place} is not valid UTF-8, unlike other rows. Save the file in one encoding.")
    if fields["word"] is None and "{{c" in (fields["context"] or ""):  # A cloze note marks its word.
        fields["word"] = next(iter(marked_parts(fields["context"])[1::2]), None)
    if fields["word"] is None:
        raise ValueError(f"{row.place}: the word is empty. Fill it in or remove the row.")
    # A span counts the context's characters as they are, so a context with a span is left unchanged.
    if fields["context"] and not span:  # Its markup stays for the processor, since bold marks the target.
        fields["context"] = plain_text(fields["context"]).strip()
    fields |= {name: without_markup(fields[name]).strip() for name in ("word", "definition", "usage") if fields[name]}
    return Entry(**fields, span=tuple(span) if isinstance(span, list) else span)


def read_records(path: str | os.PathLike, columns: Columns = USUAL_COLUMNS) -> Iterator[Row]:
    """Yield the rows as the source has them, without the checks of their columns that `read_table` makes."""
    path, sheet = split_sheet(path)
    name = "standard input" if path == "-" else path
    if is_dataset(name):
        yield from read_dataset(name)
        return
    with open_binary(path) as stream:
        start = stream.read(16)
        magic = start[:4]
        stream.seek(0)
        if start == b"SQLite format 3\0":
            yield from read_lookups(stream, name)
        elif magic == b"PAR1":
            yield from read_parquet(stream, name)
        elif plain_suffix(path) == ".epub":
            raise ValueError(f"{name} is a book, not a table. `semgen gloss` reads it.")
        elif magic == b"PK\x03\x04":
            from .workbooks import read_workbook  # Slow to import

            yield from read_workbook(stream, name, columns, sheet)
        elif magic == b"\xd0\xcf\x11\xe0":
            raise ValueError(f"{name} is an old or password-protected Excel file. Save it as plain XLSX or CSV.")
        else:
            try:
                with open_text(stream, name) as text:
                    yield from _read_text(text, name, columns)
            except UnicodeError as error:
                raise ValueError(f"{name} is damaged or cut short ({error}). Save it again, as UTF-8.") from None


def _read_text(text: IO[str], name: str, columns: Columns) -> Iterable[Row]:
    """Return the rows of a text file, in the format that its opening and its suffix show."""
    start = text.read(1 << 16).lstrip()
    text.seek(0)
    if _is_json_document(start, plain_suffix(name)):
        return read_json(text, name)
    lines = lines_of(text, name)
    head = list(islice(lines, MAX_TITLE_LINES))
    first = next((line for line in head if line.strip()), "")
    if plain_suffix(name) in (".jsonl", ".ndjson") or re.match(r"\s*\{(?!\{c\d|\s*$)", first):
        return read_json_lines(chain(head, lines), name)
    if not first and len(head) < MAX_TITLE_LINES:
        raise ValueError(f"{name} is empty. Give a table with a column named {columns['word'][0]}.")
    if _OPENS_JSON.match(first):  # The JSON stands in a Markdown fence.
        return read_json(io.StringIO("".join(chain(head, lines))), name)
    if first.startswith(("//", "/*")) and any(map(_OPENS_JSON.match, head)):
        raise ValueError(f"{name} starts with a comment, which JSON does not allow. Remove it.")
    if any(map(ANKI_SETTING.match, head)):
        return read_anki(chain(head, lines), columns, name)
    corpus = read_corpus(first.rstrip("\r\n"), chain(head, lines), name)
    return corpus or read_delimited(head, lines, columns, name)


def _is_json_document(start: str, suffix: str) -> bool:
    """Return whether the text opens like a JSON document, as opposed to JSON Lines or another format.

    JSON Lines are read line by line, so that a broken line fails alone.
    """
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
