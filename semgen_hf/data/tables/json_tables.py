"""Tables in JSON and JSON Lines. An array is read item by item, so its size does not matter."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import IO, TypeGuard

from semgen_hf.data.text import MAX_LINE_LENGTH

from .row import Row

MAX_NESTING = 100
_TOO_DEEP = f"it is nested more than {MAX_NESTING} deep"
_BLOCK = 1 << 16
_GAP = re.compile(r"[\s,]*")


def read_json_lines(lines: Iterable[str], name: str) -> Iterator[Row]:
    """Yield a row for each line that is not blank. A line that is not a JSON object gives a row with an error."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                cells, cause = _checked(json.loads(line), line), "it is another kind of value"
            except (ValueError, RecursionError) as error:
                cells, cause = None, _cause(error)
            place = f"{name}, line {number}"
            if isinstance(cells, dict):
                yield Row(place, cells)
            else:
                message = f"The line is not a JSON object ({cause}). Write one object on each line."
                yield Row(place, {"input": line.rstrip("\r\n")}, message)


def read_json(text: IO[str], name: str) -> Iterator[Row]:
    """Yield the rows of a JSON document.

    It may be an array of rows, an object around such an array, an object of columns as pandas writes it, or several
    objects one after another.
    """
    items = (item for value, is_top in _values(text, name) for item in (_rows_in(value) if is_top else [value]))
    for number, item in enumerate(items, 1):
        place = f"{name}, item {number}"
        if isinstance(item, dict):
            yield Row(place, item)
        elif isinstance(item, str):
            yield Row(place, {"word": item})
        elif _is_gadetskys(item):
            yield Row(place, dict(zip(("word", "definition", "context"), map(" ".join, item), strict=True)))
        else:
            yield Row(place, {"input": item}, "The item is not a JSON object. Write one object for each row.")


def _values(text: IO[str], name: str) -> Iterator[tuple[object, bool]]:
    """Yield each item of a top-level array, or else each top-level value, with whether it is at the top level."""
    decode = json.JSONDecoder().raw_decode
    buffer = text.read(_BLOCK).lstrip()
    count = 0
    in_array = buffer.startswith("[")
    position = int(in_array)
    while True:
        position = _GAP.match(buffer, position).end()  # type: ignore[union-attr]
        if in_array and buffer.startswith("]", position):
            in_array, position = False, position + 1
            continue
        try:
            value, end = decode(buffer, position)
            _checked(value, buffer[position:end])
        except (ValueError, RecursionError) as error:
            buffer, position = buffer[position:], 0
            is_cut = isinstance(error, json.JSONDecodeError)
            if is_cut and len(buffer) <= MAX_LINE_LENGTH and (more := text.read(max(_BLOCK, len(buffer)))):
                buffer += more
                continue
            if not buffer and not in_array:
                return
            cause = _cause(error) if buffer else "the file is cut short"
            if is_cut and len(buffer) > MAX_LINE_LENGTH:
                cause += f", or it is over the limit of {MAX_LINE_LENGTH:,} characters"
            raise ValueError(f"{name}, item {count + 1} is not valid JSON ({cause}). Repair the file.") from None
        position, count = end, count + 1
        yield value, not in_array


def _rows_in(value: object) -> list:
    """Return the rows in a top-level value, which may hold columns, wrap an array of rows, or be a single row."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    if parts and all(isinstance(part, dict) for part in parts):
        return [{name: part.get(row) for name, part in value.items()} for row in parts[0]]
    tables = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(tables) == 1 and "word" not in value:
        return tables[0]
    is_text_column = [isinstance(part, list) and all(isinstance(cell, str) for cell in part) for part in parts]
    if any(is_text_column) and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return [value]


def _is_gadetskys(item: object) -> TypeGuard[list[list[str]]]:
    """Return whether the item has Gadetsky's format: lists of the tokens of a word, its definition and its context."""
    if not (isinstance(item, list) and len(item) == 3):
        return False
    return all(isinstance(part, list) and all(isinstance(token, str) for token in part) for part in item)


def _checked(value: object, source: str) -> object:
    """Return `value`, or raise ValueError if its JSON `source` is nested too deeply."""
    if source.count("[") + source.count("{") > MAX_NESTING:
        brackets = re.findall(r"[\[\]{}]", re.sub(r'"(?:[^"\\]|\\.)*+"', "", source))
        if max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0) > MAX_NESTING:
            raise ValueError(_TOO_DEEP)
    return value


def _cause(error: Exception) -> str:
    return _TOO_DEEP if isinstance(error, RecursionError) else getattr(error, "msg", str(error))
