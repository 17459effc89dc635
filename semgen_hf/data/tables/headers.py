"""Finding the header among a table's first lines, if it has one."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from .row import USUAL_COLUMNS, Columns, column_key, known_columns, option_advice

MAX_TITLE_LINES = 10  # The header included
MAX_WORDS_IN_LIST_ITEM = 5
NO_HEADER = "Give a table without one its columns by number, as in --word-column 1 --context-column 2."

Lines = Sequence[Sequence[object]]


@dataclass(frozen=True)
class Header:
    """A table's column names, with a `doubt` to warn about if their line may really be a row."""

    names: Sequence[object]
    start: int  # How many lines stand before the first row
    known: int = 0  # How many of the names we know. It is 0 where they are made up.
    doubt: str | None = None

    def warn(self, name: str) -> None:
        if self.doubt:
            warnings.warn(f"{name}: {self.doubt}", stacklevel=2)


def find_header(lines: Lines, columns: Columns) -> Header | None:
    """Return the header, which is the line with the most column names that we know, or None if there is none.

    A list of words needs no header line, nor does a table whose columns are given by number. Their names are made up.
    """
    filled = [[str(cell).strip() for cell in line if cell is not None and str(cell).strip(" \r\n,;")] for line in lines]
    if not any(filled):
        return None
    counts = [known_columns(line, columns) for line in filled]
    best, known = counts.index(max(counts)), max(counts)
    wanted = columns["word"][0]
    is_list = all(len(line) < 2 for line in filled)
    # A row that starts with its number, 2, must not pass for a header with a column named 2.
    is_column_number = (
        wanted.isdigit() and int(wanted) <= max(map(len, lines)) and not all(map(str.isdigit, filled[best]))
    )
    if is_column_number or (not known and wanted.isdigit()):
        return Header([str(number) for number in range(1, max(map(len, lines)) + 1)], 0)
    if is_list and wanted in USUAL_COLUMNS["word"] and not (known and _may_be_titles(filled[:best])):
        is_short = median(len(line[0].split()) for line in filled if line) <= MAX_WORDS_IN_LIST_ITEM
        column = next(place for line in lines for place, cell in enumerate(line) if cell)
        return Header([None] * column + [wanted], 0) if is_short else None
    if not known:
        return None
    return Header(lines[best], best + 1, known, _doubt(filled, best, columns) if known == 1 else None)


def _may_be_titles(lines: list[list[str]]) -> bool:
    """Return whether the lines above "word" in a single column may be titles.

    If they are not, the column is a list of words, and "word" is just one more of them.
    """
    return not lines or not lines[-1] or all(not line or " " in line[0] for line in lines)


def _doubt(lines: list[list[str]], place: int, columns: Columns) -> str | None:
    """Return a warning if the line taken for the header may really be a row, or else None.

    A row about the word "target" or "lemma" looks like a header.
    """
    header, opening = lines[place], f"line {place + 1} ({', '.join(lines[place])[:60]!r}) is taken for the header"
    if len(header) == 1:
        is_plain = column_key(header[0]) == columns["word"][0] and not any(lines[:place])
        return None if is_plain else f"{opening}. If it is a word, or the lines above are, start the file with: word"
    follows_rows = place > 0 and len(lines[place - 1]) == len(header)
    if follows_rows or any(len(cell.split()) > 3 for cell in header):
        skipped, remedy = ", and the lines above it are skipped" * bool(place), "If it is a row, add a header above."
        return f"{opening}{skipped}. {remedy}{option_advice(columns, NO_HEADER)}"
    return None


class MissingHeaderError(ValueError):
    """The error for a table in which no line names the column of words."""


def missing_header(name: str, columns: Columns) -> MissingHeaderError:
    advice = option_advice(columns, f"Name another column with --word-column. {NO_HEADER}")
    return MissingHeaderError(f"{name} has no header with a column named {columns['word'][0]}. Add one.{advice}")
