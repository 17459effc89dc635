"""Writing tables as JSON Lines, CSV or TSV."""

import csv
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from typing import IO, Any

from .files import plain_suffix, write_whole

_DELIMITER_OF = {".csv": ",", ".tsv": "\t"}
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?(e[-+]?\d+)?")


def extend_row(cells: dict[str, Any], added: dict[str, Any], reserved: Iterable[str]) -> dict[str, Any]:
    """`cells`, then `added`. A column that has a reserved name is kept, under a name that starts with input_."""
    reserved, kept = set(reserved), {}
    for name, value in cells.items():
        if name in reserved:
            while name in cells:
                name = f"input_{name}"
        kept[name] = value
    return kept | added


def write_table(rows: Iterable[dict[str, Any]], path: str | os.PathLike | None = None) -> None:
    """Write in the format that the name's suffix says. Without a name, JSON Lines go to standard output."""
    if path is None:
        _write_json_lines(rows, sys.stdout)
        return
    suffix = plain_suffix(path)
    if suffix not in (".jsonl", *_DELIMITER_OF):
        raise ValueError(f"Cannot tell the format of {path}. End its name with .jsonl, .csv or .tsv.")
    with write_whole(path) as stream:
        if suffix == ".jsonl":
            _write_json_lines(rows, stream)
        else:
            _write_delimited(rows, stream, _DELIMITER_OF[suffix])


def _write_json_lines(rows: Iterable[dict[str, Any]], stream: IO[str]) -> None:
    for row in rows:
        # Half a surrogate pair goes back to the JSON escape that it was read from.
        print(json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace").decode(), file=stream)


def _write_delimited(rows: Iterable[dict[str, Any]], stream: IO[str], delimiter: str) -> None:
    # Any row may bring a new column, so the rows wait on disk until the header is known.
    columns: dict[str, Any] = {}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        for row in rows:
            columns |= row
            print(json.dumps(row), file=waiting)
        waiting.seek(0)
        writer = csv.writer(stream, delimiter=delimiter)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in map(json.loads, waiting))


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text.strip())
    return ("'" * is_formula + text).encode(errors="backslashreplace").decode()
