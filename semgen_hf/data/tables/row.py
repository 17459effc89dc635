"""A row of any table, and the names under which we look for its fields."""

import datetime
import math
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from semgen_hf.modeling.queries import Request

# This maps each field to the lower-case names of the columns that may hold it. The first that a row has is used.
Columns = Mapping[str, Sequence[str]]

Cells = dict[str, Any]  # A file may hold anything in a cell.

USUAL_COLUMNS: Columns = {
    "word": ("word", "lemma", "target", "headword"),
    "context": ("context", "example", "sentence", "example sentence", "example_sentence"),
    "definition": ("definition", "gloss"),
    "usage": ("usage",),
    "span": ("span", "indexes_target_token", "indices_target_token"),
    "vector": ("vector",),
    "pos": ("pos", "upos", "part of speech", "part_of_speech", "part-of-speech"),
}
# A concordancer exports a keyword in context (KWIC) as three columns: the left context, the hit and the right context.
KWIC_COLUMNS = (
    ("left", "left context", "left_context", "context before"),
    ("kwic", "hit", "node", "keyword", "query item"),
    ("right", "right context", "right_context", "context after"),
)
MISSING = ("NA", "<NA>", "#N/A")  # A missing value, as R, pandas and Excel write it


class ColumnOptions(dict):
    """Column names that come from a command's options. A message may suggest those options only for such columns."""


def option_advice(columns: Mapping | None, advice: str) -> str:
    """Return `advice` after a space if the columns come from a command's options, and else an empty string."""
    return f" {advice}" if isinstance(columns, ColumnOptions) else ""


def label_of(cell: object) -> str:
    """Return a cell as the label of a category, or an empty string if its value is missing."""
    text = "" if cell is None or cell != cell else str(cell).strip()
    return "" if text in MISSING else text


@dataclass(frozen=True)
class Row:
    """A row's cells as the file has them. A row that could not be parsed has an `error`."""

    place: str
    cells: Cells
    error: str | None = None
    columns: Columns = field(default_factory=lambda: USUAL_COLUMNS, compare=False)
    language: str | None = None  # Where an e-reader has noted it

    def checked(self) -> Cells:
        """Return the cells, or raise ValueError if the row could not be parsed."""
        if self.error:
            raise ValueError(f"{self.place}: {self.error}")
        return self.cells

    def fields(self) -> Cells:
        """Return the cells that we know, under our field names. A blank cell becomes None."""
        cells = {column_key(name): value for name, value in reversed(self.cells.items())}
        fields = {name: _first(columns, cells) for name, columns in self.columns.items()}
        if "indexes_target_token" in cells and isinstance(fields["word"], str):  # DWUG's lemmas, such as plane_nn
            fields["word"] = re.sub(r"_(nn|vb|jj|rb)$", "", fields["word"])
        for name in ("span", "vector", "context", "definition", "usage"):
            if (
                isinstance(fields[name], str)
                and fields[name].strip() in MISSING
                and not (name == "context" and fields["span"])
            ):
                fields[name] = None
        fields |= {"span": _span(fields["span"], fields["word"]), "vector": _numbers(fields["vector"])}
        if cells.keys().isdisjoint(self.columns["context"]):
            if has_kwic(cells):
                fields |= _kwic(cells, fields["word"])
            elif "stem" in cells:  # A Kindle's look-up, whose usage is the sentence that was being read
                fields |= {"context": fields["usage"], "usage": None}
        return fields

    def request(self) -> Request:
        """Return the row's word, context, span and vector as a request for a model."""
        fields = self.fields()
        return Request(word=fields["word"], context=fields["context"], span=fields["span"], vector=fields["vector"])


def column_key(name: object) -> str:
    """Return a column's name in the form in which names are compared: in lower case, with single spaces."""
    return " ".join(str(name).replace("\ufeff", "").split()).lower()


def columns_with(chosen: Mapping[str, str | None]) -> Columns:
    """Return the usual column names for each field, or only the column that the user has chosen for it.

    A chosen column serves no other field.
    """
    named = {name: column_key(column) for name, column in chosen.items() if column}
    if unknown := named.keys() - USUAL_COLUMNS.keys():
        raise ValueError(f"There is no field {min(unknown)!r}. Choose from {', '.join(USUAL_COLUMNS)}.")
    columns = {
        name: [named[name]] if name in named else [column for column in usual if column not in named.values()]
        for name, usual in USUAL_COLUMNS.items()
    }
    return ColumnOptions(columns) if isinstance(chosen, ColumnOptions) else columns


def chosen_columns(settings: object, *more_fields: str) -> ColumnOptions:
    """Return the columns that a command's options or a recipe's keys, such as `word_column`, name."""
    return ColumnOptions({name: getattr(settings, f"{name}_column", None) for name in (*USUAL_COLUMNS, *more_fields)})


def has_kwic(names: Container[str]) -> bool:
    """Return whether the column names include a concordancer's left context, hit and right context."""
    return all(any(name in names for name in part) for part in KWIC_COLUMNS)


def known_columns(header: Iterable[object], columns: Columns) -> int:
    """Return how many of a header's names we know, or 0 if none of them says what a row is about."""
    names = set(map(column_key, header))
    has_subject = has_kwic(names) or any(
        name in names for subject in ("word", "span", "vector") for name in columns[subject]
    )
    return has_subject * sum(not names.isdisjoint(aliases) for aliases in (*columns.values(), *KWIC_COLUMNS))


def named_columns(header: Sequence[object], source: str) -> list[str]:
    """Return the header's names, with one made up for each blank. Raise ValueError if a name is repeated."""
    names = [str(name) if name is not None and str(name).strip() else f"column_{i}" for i, name in enumerate(header, 1)]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"{source} has two columns named {repeated!r}. Rename one.")
    return names


def _first(columns: Sequence[str], cells: Cells) -> Any:
    """Return the cell in the first of `columns` that the row has, or None if that cell is blank or there is none."""
    value = next((cells[column] for column in columns if column in cells), None)
    is_blank = not value.strip() if isinstance(value, str) else isinstance(value, float) and math.isnan(value)
    return None if is_blank else value  # NaN is how pandas writes a blank.


def _kwic(cells: Cells, word: object) -> Cells:
    """Return the word, context and span that a concordancer's three columns give."""
    left, hit, right = ("" if (cell := _first(part, cells)) is None else str(cell).strip() for part in KWIC_COLUMNS)
    span = [len(left) + 1, len(left) + 1 + len(hit)]
    return {"word": word or hit or None, "context": f"{left} {hit} {right}", "span": span if hit else None}


def _span(value: object, word: object) -> object:
    """Return the start and end offsets that a cell gives, or else what `_numbers` makes of it.

    This also reads the time of day that a spreadsheet makes of "12:16", and AXOLOTL's ranges such as "0:4;9:11".
    """
    if isinstance(value, datetime.time | datetime.timedelta):
        minutes = (
            round(value.total_seconds() / 60)
            if isinstance(value, datetime.timedelta)
            else 60 * value.hour + value.minute
        )
        return list(divmod(minutes, 60))
    if isinstance(value, str) and (
        time := re.fullmatch(r"\s*(\d+):(\d\d)(?::00\s*([AP]M)?|\s*([AP]M))\s*", value.upper())
    ):
        hours, half = int(time[1]), time[3] or time[4]
        return [hours % 12 + 12 * (half == "PM") if half else hours, int(time[2])]
    if isinstance(value, str) and re.fullmatch(r"\s*\d+:\d+(\s*[;,]\s*\d+:\d+)+\s*", value):
        # The ranges are the parts of a phrase, or else several uses of the word.
        ranges = sorted((int(start), int(end)) for start, end in re.findall(r"(\d+):(\d+)", value))
        return [ranges[0][0], ranges[: len(str(word).split())][-1][1]]
    return _numbers(value)


def _numbers(value: Any) -> object:
    """Return the list of numbers in a cell such as "4:9", "[0.1, 0.2]" or ["4", 9.0].

    Anything else is returned as it is, for the processor to refuse.
    """
    items = re.split(r"[\s,:]+", value.strip("[]() ")) if isinstance(value, str) else value
    try:
        return [int(number) if number.is_integer() else number for number in map(float, items)]
    except (TypeError, ValueError, OverflowError):
        return value
