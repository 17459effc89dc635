"""Anki's text export."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from .delimited import rows_under, split_line
from .row import Columns, Row, column_key

ANKI_SETTING = re.compile(
    r"#(separator|html|columns|tags|deck|notetype|if matches|(?:tags|deck|notetype|guid) column):(.*)"
)
_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|", "colon": ":"}


def read_anki(lines: Iterator[str], columns: Columns, name: str) -> Iterator[Row]:
    """Yield a row for each note in Anki's text export.

    Unless the fields' names say otherwise, a note's first field is the word and its second is the context.
    """
    settings: dict[str, str] = {}
    count = 0
    while (line := next(lines, "")) and ((setting := ANKI_SETTING.match(line)) or not (settings and line.strip())):
        settings |= {setting[1]: setting[2].rstrip("\r")} if setting else {}
        count += 1
    given = settings.get("separator", "tab")
    delimiter = _SEPARATORS.get(given.strip().lower(), given[:1] or "\t")
    if delimiter not in line and "{{c" not in line and re.search("[,;\t]", line):
        raise ValueError(
            f"{name}, line {count + 1} lacks the separator that the file names ({given.strip()}). Correct #separator."
        )
    special = {
        int(place) - 1: key.split()[0]
        for key, place in settings.items()
        if key.endswith(" column") and place.strip().isdigit()
    }
    names = split_line(settings.get("columns", ""), delimiter)
    if not names:
        usual = chain(["word", "context"], (f"field_{number}" for number in range(3, 1000)))
        names = [special.get(place) or next(usual) for place in range(len(split_line(line, delimiter)))]

    is_named = "columns" in settings
    known = {column for aliases in columns.values() for column in aliases} if is_named else set()
    free = [key for place, key in enumerate(map(column_key, names)) if place not in special and key not in known]
    has_word = is_named and not set(map(column_key, names)).isdisjoint(columns["word"])
    for row in rows_under(names, chain([line], lines), count + 1, delimiter, name):
        first = next((cell for key, cell in row.cells.items() if column_key(key) in free[:1]), "")
        if "{{c" in first and not has_word:  # A cloze note is a sentence that marks its word.
            note_columns = {"word": [key for key in columns["word"] if key != free[0]], "context": free[:1]}
        else:
            note_columns = {
                "word": [*columns["word"], *free[:1]],
                "context": [*columns["context"], *free[0 if has_word else 1 :][:1]],
            }
        yield replace(row, columns={**columns, **note_columns})
