"""A row of any table, and the names under which we look for its fields."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from semgen_hf.modeling.queries import Request

# For each field, the columns that may hold it, in lower case. The first that a row has counts.
Columns = Mapping[str, Sequence[str]]

Cells = dict[str, Any]  # A file may hold anything in a cell.

USUAL_COLUMNS: Columns = {
    "word": ("word", "lemma", "target", "headword"),
    "context": ("context", "example", "sentence"),
    "definition": ("definition", "gloss"),
    "usage": ("usage",),
    "span": ("span", "indexes_target_token"),
    "vector": ("vector",),
}
MAX_TITLE_LINES = 10


@dataclass(frozen=True)
class Row:
    """A row's cells as the file has them. A row that could not be parsed has an `error`."""

    place: str
    cells: Cells
    error: str | None = None
    columns: Columns = field(default_factory=lambda: USUAL_COLUMNS, compare=False)

    def checked(self) -> Cells:
        if self.error:
            raise ValueError(f"{self.place}: {self.error}")
        return self.cells

    def fields(self) -> Cells:
        """The cells that we know, under our names. A blank cell is None."""
        cells = {column_key(name): value for name, value in reversed(self.cells.items())}
        fields = {}
        for name, columns in self.columns.items():
            value = next((cells[column] for column in columns if column in cells), None)
            if (isinstance(value, str) and not value.strip()) or value != value:  # NaN is how pandas writes a blank.
                value = None
            fields[name] = _numbers(value) if name in ("span", "vector") else value
        if "indexes_target_token" in cells and isinstance(fields["word"], str):  # DWUG's lemmas, such as plane_nn
            fields["word"] = re.sub(r"_(nn|vb|jj|rb)$", "", fields["word"])
        return fields

    def request(self) -> Request:
        fields = self.fields()
        return Request(word=fields["word"], context=fields["context"], span=fields["span"], vector=fields["vector"])


def column_key(name: object) -> str:
    return " ".join(str(name).replace("\ufeff", "").split()).lower()


def columns_with(chosen: Mapping[str, str | None]) -> Columns:
    """The usual names, but for the fields whose column the user has named. Such a column serves no other field."""
    named = {name: column_key(column) for name, column in chosen.items() if column}
    if unknown := named.keys() - USUAL_COLUMNS.keys():
        raise ValueError(f"There is no field {min(unknown)!r}. Choose from {', '.join(USUAL_COLUMNS)}.")
    return {
        name: [named[name]] if name in named else [column for column in usual if column not in named.values()]
        for name, usual in USUAL_COLUMNS.items()
    }


def chosen_columns(settings: object) -> dict[str, str | None]:
    """What a command's options or a recipe's keys, such as `word_column`, name."""
    return {name: getattr(settings, f"{name}_column", None) for name in USUAL_COLUMNS}


def key_columns(columns: Columns) -> list[str]:
    """A table must have one of these, and they tell its header from a title."""
    return [*columns["word"], *columns["span"], *columns["vector"]]


def named_columns(header: Sequence[object], source: str) -> list[str]:
    """The header's names, with one made up for each blank."""
    names = [str(name) if name is not None and str(name).strip() else f"column_{i}" for i, name in enumerate(header, 1)]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"{source} has two columns named {repeated!r}. Rename one.")
    return names


def _numbers(value: Any) -> Any:
    """A list from a cell such as "4:9", "[0.1, 0.2]" or ["4", 9.0]. The processor refuses anything else."""
    items = re.split(r"[\s,:]+", value.strip("[]() ")) if isinstance(value, str) else value
    try:
        return [int(number) if number.is_integer() else number for number in map(float, items)]
    except (TypeError, ValueError, OverflowError):
        return value
