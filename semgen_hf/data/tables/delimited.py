"""CSV, TSV and lists of words: finding the delimiter, and splitting the rows into cells."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from semgen_hf.data.text import MAX_LINE_LENGTH

from .headers import Header, find_header, missing_header
from .row import Columns, Row, known_columns, named_columns

DELIMITERS = ",;\t|"
MAX_LINES_IN_TSV_CELL = 20

# Each record is a line number and the cells of the row that starts there.
Records = Iterator[tuple[int, list[str]]]

_INSIDE_QUOTES = r'(?:[^"]|"")*+'
_TSV_CELL = re.compile(rf'\t(?:"({_INSIDE_QUOTES})"(?=\t|\Z)|([^\t]*))')
_LEAVES_QUOTE_OPEN = re.compile(r'(?:^|\t)"(?:[^"\t]|"")*+\Z')
_CLOSES_QUOTE = re.compile(r'(?:[^"\t]|"")*+"(?:\t|[\r\n]*\Z)')


def read_delimited(head: list[str], rest: Iterator[str], columns: Columns, name: str) -> Iterator[Row]:
    """Return the rows of a delimited file. `head` has its first lines, in which the header is looked for."""
    header, delimiter = _find_header(head, columns, name)
    header.warn(name)
    if not header.known:
        return rows_under(header.names, chain(head, rest), 1, delimiter, name)
    lines = chain(head[header.start - 1 :], rest)
    return rows_under(None, lines, header.start, delimiter, name)


def rows_under(
    names: Sequence[object] | None, lines: Iterator[str], first_line: int, delimiter: str, name: str
) -> Iterator[Row]:
    """Yield the rows that are not blank, with `names` as their header.

    Without `names`, the first record is the header, and its cells may have line breaks. A row with too many cells gets
    an error.
    """
    records = _tsv_records(lines, first_line) if delimiter == "\t" else _csv_records(lines, first_line, delimiter, name)
    header = named_columns(names or next(records)[1], name)
    for number, cells in records:
        if any(cell.strip() for cell in cells):
            fault = None
            if any(cell.strip() for cell in cells[len(header) :]):
                fault = f"The row has {len(cells)} cells and the header {len(header)}. Quote text with {delimiter!r}."
                cells[len(header) - 1 :] = [delimiter.join(cells[len(header) - 1 :])]
            yield Row(f"{name}, line {number}", dict(zip(header, cells + [""] * len(header), strict=False)), fault)


def split_line(line: str, delimiter: str) -> list[str]:
    """Return a rough split of one line into cells, which is good enough to tell a file's shape."""
    return next(csv.reader([line[:10_000].replace("\0", "")], delimiter=delimiter, skipinitialspace=True), [])


def _find_header(head: list[str], columns: Columns, name: str) -> tuple[Header, str]:
    """Return the header and the delimiter that fit the first lines best.

    A single column gets the tab as its delimiter, so that a comma stays part of the word.
    """
    splits = {delimiter: [split_line(line, delimiter) for line in head] for delimiter in DELIMITERS}

    def fit(delimiter: str) -> tuple[int, int]:
        """Return the most known column names in any line, and the number of lines that the delimiter splits."""
        lines = [[cell for cell in cells if cell.strip()] for cells in splits[delimiter]]
        known = max((known_columns(cells, columns) for cells in splits[delimiter] if len(cells) > 1), default=0)
        return known, sum(len(cells) > 1 for cells in lines)

    delimiter = max(DELIMITERS, key=fit)
    known, split_lines = fit(delimiter)
    if not known and 2 * split_lines < sum(bool(line.strip()) for line in head):
        delimiter = "\t"
    if header := find_header(splits[delimiter], columns):
        return header, delimiter
    raise missing_header(name, columns)


def _csv_records(lines: Iterator[str], number: int, delimiter: str, name: str) -> Records:
    """Yield each record's line number and cells. The first line has the number `number`."""
    csv.field_size_limit(max(MAX_LINE_LENGTH, csv.field_size_limit()))
    for first in lines:
        record = [first]
        cells = _csv_record(record, lines, delimiter, f"{name}, line {number}")
        yield number, cells
        number += len(record)


def _csv_record(record: list[str], lines: Iterator[str], delimiter: str, place: str) -> list[str]:
    """Return the cells of the record that starts with the lines in `record`.

    Any further line that the record needs is taken from `lines` and appended to `record`.
    """

    def more() -> Iterator[str]:
        for line in lines:
            record.append(line)
            yield line

    try:
        # The reader is strict, or an unclosed quote would silently swallow the rows below it.
        return next(csv.reader(chain(record[:], more()), delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        # Spaces after a closing quote do no harm, so remove them and try again.
        mended = re.sub(rf'(?<!")("(?:"")*)[ \xa0]+(?=[{delimiter}\r\n]|$)', r"\1", record[-1])
        if mended == record[-1]:
            raise ValueError(f"{place}: broken quoting ({error}). Check its quotes.") from None
        record[-1] = mended
        return _csv_record(record, lines, delimiter, place)


def _tsv_records(lines: Iterator[str], number: int) -> Records:
    """Yield each record's line number and cells.

    Quotes are ordinary text, as corpus tools write them, except around a cell that is quoted as spreadsheets do it.
    """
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
    """Return how many of the lines it takes to close an open quote, or 0 if none closes it.

    It is also 0 if a tab or another quote comes first, because the next line is then a separate row.
    """
    for count, line in enumerate(lines, 1):
        if _CLOSES_QUOTE.match(line):
            return count
        if "\t" in line or '"' in line.replace('""', ""):
            break
    return 0
