"""Writing tables, so that no cell is cut short and no text turns into a formula."""

import csv
import datetime
import json
import os
import pickle
import re
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import IO

import pyarrow
from pyarrow import parquet

from semgen_hf.data.files import check_writable, plain_suffix, write_whole

from .arrow_tables import BATCH_ROWS
from .row import Cells

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?(e[-+]?\d+)?")


def extend_row(cells: Cells, added: Cells, reserved: Iterable[str]) -> Cells:
    """Return a row with `cells` followed by `added`.

    A column of `cells` that has a reserved name is kept, under a name that starts with input_.
    """
    reserved, kept = set(reserved), {}
    for name, value in cells.items():
        if name in reserved:
            while name in cells:
                name = f"input_{name}"
        kept[name] = value
    return kept | added


def check_output(path: str | os.PathLike) -> None:
    """Raise an error if no table can be written to `path`, so that a command can fail before it does any work."""
    if plain_suffix(path) not in _WRITERS or str(path).lower().endswith(
        (".zip", ".bz2", ".xz", ".xlsx.gz", ".parquet.gz")
    ):
        raise ValueError(f"Cannot tell the format of {path}. End its name with one of {', '.join(_WRITERS)}.")
    check_writable(path)


def write_table(rows: Iterable[Cells], path: str | os.PathLike | None = None) -> None:
    """Write the rows in the format that the path's suffix names, or as JSON Lines to standard output without a path."""
    if path is None:
        _write_json_lines(rows, sys.stdout)
        return
    check_output(path)
    write, mode = _WRITERS[plain_suffix(path)]
    with write_whole(path, mode) as stream:
        write(rows, stream)


class _Spool:
    """Rows kept in a temporary file, which can be read many times.

    Any row may bring a new column, so the header is known only after the last row.
    """

    def __init__(self, rows: Iterable[Cells]) -> None:
        self.file, self.count = tempfile.TemporaryFile(), 0  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.columns: Cells = {}
        for row in rows:
            pickle.dump(row, self.file)
            self.columns |= dict.fromkeys(row)
            self.count += 1

    def __iter__(self) -> Iterator[Cells]:
        self.file.seek(0)
        return (self.columns | pickle.load(self.file) for _ in range(self.count))


def _write_json_lines(rows: Iterable[Cells], stream: IO[str]) -> None:
    for row in rows:
        print(_text(row), file=stream)


def _write_json(rows: Iterable[Cells], stream: IO[str]) -> None:
    stream.write("[")
    stream.writelines(f"{',' if number else ''}\n{_text(row)}" for number, row in enumerate(rows))
    stream.write("\n]\n")


def _write_delimited(rows: Iterable[Cells], stream: IO[str], delimiter: str) -> None:
    spool, writer = _Spool(rows), csv.writer(stream, delimiter=delimiter)
    writer.writerow(map(_no_formula, spool.columns))
    writer.writerows(map(_no_formula, row.values()) for row in spool)


def _write_xlsx(rows: Iterable[Cells], stream: IO[bytes]) -> None:
    from .workbooks import fits_a_cell, in_pieces, write_workbook  # Slow to import

    def cells_of(row: Cells) -> Cells:
        """Return the row's cells, with any text that is too long for one cell continued in further columns."""
        parts = {name: [value] if fits_a_cell(value) else in_pieces(_text(value)) for name, value in row.items()}
        return {
            f"{name} (part {i + 1})" if i else name: cell
            for name, cells in parts.items()
            for i, cell in enumerate(cells)
        }

    spool = _Spool(map(cells_of, rows))
    write_workbook([in_pieces(name)[0] for name in spool.columns], (list(row.values()) for row in spool), stream)


def _write_parquet(rows: Iterable[Cells], stream: IO[bytes]) -> None:
    """Write Parquet in two passes: one to find each column's type, and one to write. A mixed column becomes text."""
    spool = _Spool(rows)
    types: dict[str, pyarrow.DataType | None] = dict.fromkeys(spool.columns, pyarrow.null())
    for batch in _batches(spool):
        types = {name: kind and _widened(kind, [row[name] for row in batch]) for name, kind in types.items()}
    schema = pyarrow.schema({_text(name): kind or pyarrow.string() for name, kind in types.items()})
    with parquet.ParquetWriter(stream, schema) as writer:
        for batch in _batches(spool):
            columns = [
                [row[name] if kind or row[name] is None else _text(row[name]) for row in batch]
                for name, kind in types.items()
            ]
            writer.write_table(pyarrow.table(columns, schema=schema))


def _widened(kind: pyarrow.DataType, values: list) -> pyarrow.DataType | None:
    """Return a type that holds both `kind` and `values`, or None if only text does."""
    try:
        schemas = [pyarrow.schema({"cell": cell_type}) for cell_type in (kind, pyarrow.array(values).type)]
        kind = pyarrow.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pyarrow.ArrowException, OverflowError, UnicodeError):
        return None
    return None if "struct<>" in str(kind) else kind  # Parquet has no type for {}.


def _batches(rows: Iterable[Cells]) -> Iterator[list[Cells]]:
    rows = iter(rows)
    return iter(lambda: list(islice(rows, BATCH_ROWS)), [])


def _text(value: object) -> str:
    """Return a string as it is, a date or a time in ISO format, and anything else as JSON.

    Half a surrogate pair becomes its JSON escape.
    """
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, default=lambda v: getattr(v, "isoformat", v.__str__)())
    return value.encode(errors="backslashreplace").decode()


def _no_formula(value: object) -> str:
    """Return a cell's text in a form that is safe to open in a spreadsheet."""
    text = "" if value is None else _text(value)
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text.strip())
    return "'" * is_formula + text


_WRITERS: dict[str, tuple[Callable[[Iterable[Cells], IO], None], str]] = {
    ".jsonl": (_write_json_lines, "w"),
    ".json": (_write_json, "w"),
    ".csv": (partial(_write_delimited, delimiter=","), "w"),
    ".tsv": (partial(_write_delimited, delimiter="\t"), "w"),
    ".xlsx": (_write_xlsx, "wb"),
    ".parquet": (_write_parquet, "wb"),
}
