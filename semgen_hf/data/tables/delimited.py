"""CSV and TSV: finding the header and the delimiter, and splitting the rows into cells."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from semgen_hf.data.text import MAX_LINE_LENGTH

from .row import Row, column_key, named_columns

DELIMITERS = ",;\t|"
MAX_LINES_IN_TSV_CELL = 20

# A line number and the cells of the row that starts there.
Records = Iterator[tuple[int, list[str]]]

_INSIDE_QUOTES = r'(?:[^"]|"")*+'
_TSV_CELL = re.compile(rf'\t(?:"({_INSIDE_QUOTES})"(?=\t|\Z)|([^\t]*))')
_LEAVES_QUOTE_OPEN = re.compile(r'(?:^|\t)"(?:[^"\t]|"")*+\Z')
_CLOSES_QUOTE = re.compile(r'(?:[^"\t]|"")*+"(?:\t|[\r\n]*\Z)')


def read_delimited(head: list[str], rest: Iterator[str], key_columns: Sequence[str], name: str) -> Iterator[Row]:
    """The header is the first line of `head` with a key column."""
    skipped, delimiter = _find_header(head, key_columns, name)
    lines = chain(head[skipped:], rest)
    records = (
        _tsv_records(lines, skipped + 1) if delimiter == "\t" else _csv_records(lines, skipped + 1, delimiter, name)
    )
    header = named_columns(next(records)[1], name)
    for number, cells in records:
        if any(cell.strip() for cell in cells):
            fault = None
            if any(cell.strip() for cell in cells[len(header) :]):
                fault = f"The row has {len(cells)} cells and the header {len(header)}. Quote text with {delimiter!r}."
                cells[len(header) - 1 :] = [delimiter.join(cells[len(header) - 1 :])]
            yield Row(f"{name}, line {number}", dict(zip(header, cells + [""] * len(header), strict=False)), fault)


def _find_header(head: list[str], key_columns: Sequence[str], name: str) -> tuple[int, str]:
    """The number of title lines above the header, and the delimiter."""
    for skipped, line in enumerate(head):
        splits = {
            d: next(csv.reader([line[:10_000].replace("\0", "")], delimiter=d, skipinitialspace=True), [])
            for d in DELIMITERS
        }
        delimiter = max(splits, key=lambda delimiter: len(splits[delimiter]))
        if any(column_key(cell) in key_columns for cell in splits[delimiter]):
            # In a single column, a comma is part of the word.
            return skipped, delimiter if len(splits[delimiter]) > 1 else "\t"
    raise ValueError(f"{name} has no header with a column named {key_columns[0]}. Add one, or use --word-column.")


def _csv_records(lines: Iterator[str], first_line: int, delimiter: str, name: str) -> Records:
    csv.field_size_limit(max(MAX_LINE_LENGTH, csv.field_size_limit()))
    # Strict, or an unclosed quote would silently swallow the rows below it.
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), first_line
    try:
        for cells in reader:
            yield number, cells
            number = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(f"{name}, line {number}: broken quoting ({error}). Check its quotes.") from None


def _tsv_records(lines: Iterator[str], number: int) -> Records:
    """Quotes are text, as corpus tools write them, except around a cell that is quoted as spreadsheets do it."""
    ahead = deque(islice(lines, MAX_LINES_IN_TSV_CELL))
    while ahead:
        record = [ahead.popleft()]
        while _LEAVES_QUOTE_OPEN.search(record[-1]) and (count := _lines_to_closing_quote(ahead)):
            record += [ahead.popleft() for _ in range(count)]
        cells = _TSV_CELL.findall("\t" + "".join(record).rstrip("\r\n"))
        yield number, [plain or quoted.replace('""', '"') for quoted, plain in cells]
        number += len(record)
        ahead.extend(islice(lines, len(record)))


def _lines_to_closing_quote(lines: deque[str]) -> int:
    """0 if a tab or another quote comes first: the next line is then a row of its own."""
    for count, line in enumerate(lines, 1):
        if _CLOSES_QUOTE.match(line):
            return count
        if "\t" in line or '"' in line.replace('""', ""):
            break
    return 0
