"""Reading and writing XLSX."""

import datetime
import math
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

from openpyxl import Workbook, load_workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet

from .headers import MAX_TITLE_LINES, Header, find_header, missing_header
from .row import Columns, Row, column_key, named_columns

MAX_CELL_LENGTH = 32_767
MAX_ROWS = 1_048_576
# A character that XML cannot hold is escaped, as in _x001B_. Text that already looks so has its underscore escaped.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def read_workbook(stream: IO[bytes], name: str, columns: Columns, chosen: str | None = None) -> Iterator[Row]:
    """Yield the rows of the `chosen` sheet, or else of the sheet with the best header and any with the same header.

    A formula gives its saved value, or its text if no value was saved.
    """
    try:
        values, formulas = (load_workbook(stream, read_only=True, data_only=only) for only in (True, False))
        sheets = {
            value_sheet.title: (value_sheet, formula_sheet)
            for value_sheet, formula_sheet in zip(values.worksheets, formulas.worksheets, strict=True)
        }
        if chosen and chosen not in sheets:
            raise ValueError(f"{name} has no sheet named {chosen!r}. It has: {', '.join(sheets)}.")
        heads = {
            title: list(islice(_cells(*sheets[title]), MAX_TITLE_LINES)) for title in ([chosen] if chosen else sheets)
        }
        for title, header in _data_sheets(heads, name, columns).items():
            place = f"{name}:{title}" if len(sheets) > 1 else name
            header.warn(place)
            rows = islice(enumerate(_cells(*sheets[title]), 1), header.start, None)
            yield from _rows(rows, list(header.names), place, columns)
    except (KeyError, SyntaxError, zipfile.BadZipFile) as error:  # XML parsers raise a kind of SyntaxError.
        raise ValueError(f"{name} is a damaged workbook ({error}). Save it again.") from None


def _data_sheets(heads: dict[str, list[list[object]]], name: str, columns: Columns) -> dict[str, Header]:
    """Return the header of each sheet that should be read, and warn about other sheets that seem to hold data."""
    headers = {title: header for title, head in heads.items() if (header := find_header(head, columns))}
    if not headers:
        raise missing_header(name, columns)
    best = max(headers.values(), key=lambda header: (header.known, not header.doubt))

    def names(cells: Iterable[object]) -> set[str]:
        return {column_key(cell) for cell in cells if cell is not None}

    to_read = {
        title: header
        for title, header in headers.items()
        if header is best or (header.known and names(header.names) == names(best.names))
    }
    for title, head in heads.items():
        rows = [row for row in head if names(row)]
        explains_the_columns = 2 * len(names(best.names) & names(row[0] for row in rows)) > len(names(best.names))
        is_table = title in headers and headers[title].known and not headers[title].doubt
        if title not in to_read and len(rows) > 1 and (is_table or not explains_the_columns):
            warnings.warn(f"{name}: the sheet {title!r} is not read. To read it, give {name}:{title}", stacklevel=2)
    return to_read


def _cells(values: Worksheet, formulas: Worksheet) -> Iterator[list[object]]:
    """Yield each row's cells, with a formula's text wherever it has no saved value."""
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Some programs record a sheet's dimensions wrongly.
    for value_row, formula_row in zip(values.values, formulas.values, strict=True):
        cells = [
            text if cell is None and isinstance(text, str) else cell
            for cell, text in zip(value_row, formula_row, strict=True)
        ]
        yield [unescape(cell) if isinstance(cell, str) else cell for cell in cells]


def _rows(rows: Iterable[tuple[int, list[object]]], header: list[object], name: str, columns: Columns) -> Iterator[Row]:
    """Yield a `Row` for each of a sheet's numbered rows that is not blank."""
    while header[-1] is None:
        header.pop()
    text_columns = {column for field in ("word", "context", "definition", "usage") for column in columns[field]}
    for number, cells in rows:
        filled = [i for i, cell in enumerate(cells) if cell is not None and str(cell).strip()]
        if filled:
            names = named_columns(header + [None] * (filled[-1] + 1 - len(header)), name)
            pairs = zip(names, cells + [None] * len(names), strict=False)
            yield Row(
                f"{name}, row {number}",
                {key: _as_typed(cell) if column_key(key) in text_columns else cell for key, cell in pairs},
            )


def _as_typed(cell: object) -> str | None:
    """Return a cell as text again, since a spreadsheet turns "true" into a truth value and "1984" into a number."""
    return cell if isinstance(cell, str | None) else str(cell).lower()


def write_workbook(header: Sequence[str], rows: Iterable[Sequence[object]], stream: IO[bytes]) -> None:
    """Write the rows as XLSX. Rows beyond a sheet's limit go to further sheets, each with the header."""
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append([_cell(sheet, name) for name in header])
    for number, row in enumerate(rows):
        if number and number % (MAX_ROWS - 1) == 0:
            sheet = book.create_sheet()
            sheet.append([_cell(sheet, name) for name in header])
        sheet.append([_cell(sheet, value) for value in row])
    book.save(stream)


def fits_a_cell(value: object) -> bool:
    """Return whether a spreadsheet can hold the value exactly, so that it need not be turned into text."""
    if isinstance(value, int | float):
        return abs(value) < 10**15 and math.isfinite(value)
    return value is None or (isinstance(value, datetime.date | datetime.time) and not getattr(value, "tzinfo", None))


def in_pieces(text: str) -> list[str]:
    """Return the text escaped, and cut into pieces that each fit in one cell."""
    growth = 7 if _NEEDS_ESCAPE.search(text) else 1 if text.isascii() else 2  # Excel counts UTF-16 units.
    size = MAX_CELL_LENGTH // growth
    pieces = [text[start : start + size] for start in range(0, len(text), size)] or [""]
    return [_NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", piece) for piece in pieces]


def _cell(sheet: Worksheet, value: object) -> Cell:
    cell = WriteOnlyCell(sheet, value)
    if isinstance(value, str):
        cell.data_type = "s"  # Otherwise "=1+1" would be a formula, and "#N/A" an error.
    return cell
