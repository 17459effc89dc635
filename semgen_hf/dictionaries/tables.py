"""A user's dictionary in a table, in Anki's export, or in a tabfile, which has two columns and no header."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from semgen_hf.data.tables.flash_cards import ANKI_SETTING
from semgen_hf.data.tables.reading import entry_of, read_records
from semgen_hf.data.tables.row import USUAL_COLUMNS, Row, column_key, label_of
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.modeling.inflections import ENGLISH
from semgen_hf.modeling.markup import without_markup

from .articles import entries_of
from .sense import Contents, Form, Sense
from .wiktionary import wiktionary_of

COLUMNS = {
    **USUAL_COLUMNS,
    "word": (*USUAL_COLUMNS["word"], "term", "expression", "phrase", "idiom", "front"),
    "definition": (*USUAL_COLUMNS["definition"], "meaning", "translation", "explanation", "back"),
}
ID_COLUMNS, LABEL_COLUMNS = ("id", "sense id", "sense_id"), ("labels",)
_NUMBERED_COLUMNS = {**USUAL_COLUMNS, "word": ("1",), "definition": ("2",)}
_SETTING = "##"  # A tabfile's first lines may be such as "##name", a tab and the dictionary's title.
_BLOCK = re.compile(r"<(li|br|p|div)\b[^>]*>", re.IGNORECASE)
_MARKUP = re.compile(r"<br\b|</\w+>|<li>|<p>", re.IGNORECASE)
_ESCAPES = {"n": "\n", "t": " ", "\\": "\\", "|": "|"}


def read_glossary(path: str | os.PathLike, first_lines: Sequence[str], language: str | None = None) -> Contents:
    """Read a table with a row for each sense, or for each word. `first_lines` are empty unless it is a text file."""
    columns = _NUMBERED_COLUMNS if _is_tabfile(first_lines) else COLUMNS
    records = read_records(path, columns)
    first = list(islice(records, 1))
    if any(isinstance(row.cells.get("senses"), list) for row in first):  # It has pages of kaikki.org, as a JSON array.
        language = language or str(first[0].cells.get("lang_code") or ENGLISH)
        return wiktionary_of((row.checked() for row in chain(first, records)), language)
    rows = (replace(row, columns=columns) if row.columns is USUAL_COLUMNS else row for row in chain(first, records))
    has_tabs = 2 * sum("\t" in line for line in first_lines) > len(first_lines) and not any(
        map(ANKI_SETTING.match, first_lines)
    )
    return Contents(Path(path).name, _entries(rows, has_tabs))


def _is_tabfile(first_lines: Sequence[str]) -> bool:
    """Return whether most of the lines have two cells, none has more, and none is a header."""
    lines = [line.rstrip().split("\t") for line in first_lines if line.strip()]
    if not lines or ANKI_SETTING.match(lines[0][0]) or any(len(cells) > 2 for cells in lines):
        return False
    names = [[column_key(cell).strip('"') for cell in cells] for cells in lines if len(cells) == 2]
    known = {name for aliases in COLUMNS.values() for name in aliases}
    return 2 * len(names) > len(lines) and not any(known.issuperset(cells) for cells in names)


def _entries(rows: Iterable[Row], has_tabs: bool) -> Iterator[Sense | Form]:
    count, undefined = 0, []
    for row in rows:
        if str(row.cells.get("1")).startswith(_SETTING):
            continue
        entries = _of_row(row, has_tabs)
        count += len(entries)
        undefined += [row.place] * (not entries)
        yield from entries
    if count and undefined:
        message = f"Rows without a definition are left out: {len(undefined)} in all, the first in {undefined[0]}."
        warnings.warn(message, stacklevel=2)


def _of_row(row: Row, has_tabs: bool) -> list[Sense | Form]:
    """Return a row's senses and forms. The cells that a sense has no field for become its `columns`."""
    is_note = row.columns not in (COLUMNS, _NUMBERED_COLUMNS)
    if is_note:  # Anki's second field is the back of the card.
        defining = [*COLUMNS["definition"], *row.columns["context"]]
        row = replace(row, columns={**row.columns, "definition": defining, "context": ()})
    entry, cells = entry_of(row), dict(row.cells)
    names = {column_key(name): name for name in row.cells}

    def take(columns: Iterable[str]) -> object:
        """Remove the first of these columns that the row has from `cells`, and return its value."""
        return next((cells.pop(names[column]) for column in columns if names.get(column) in cells), None)

    take(row.columns["word"])
    article, pos = str(take(row.columns["definition"])), label_of(take(COLUMNS["pos"])) or None
    sense_id, labels = label_of(take(ID_COLUMNS)), _labels(take(LABEL_COLUMNS))
    if not entry.definition:
        return []
    parts = [part.strip().replace("\\|", "|") for part in re.split(r"(?<!\\)\|", entry.word)]
    word, *others = parts if all(parts) else [entry.word]
    if has_tabs and ("\\n" in article or row.columns is _NUMBERED_COLUMNS):
        article = re.sub(r"\\([nt\\|])", lambda escape: _ESCAPES[escape[1]], article)
    elif not _BLOCK.search(article):
        article = ""
    if pos and len(pos.split()) > 2 and not universal_tag(pos):
        warnings.warn(f"{row.place} has {pos!r} as its part of speech. Quote a definition with a comma.", stacklevel=2)
    found = entries_of([word], article, is_markup=bool(_MARKUP.search(article))) if article else []
    senses = [sense for sense in found if isinstance(sense, Sense)] or [Sense(word, entry.definition)]
    shared = {"id": sense_id, "columns": cells}
    return [
        *(replace(sense, pos=pos or sense.pos, labels=labels + sense.labels, **shared) for sense in senses),  # type: ignore[arg-type]
        *(Form(other, word, is_variant=True) for other in [*others, *_other_spellings(word)]),
    ]


def _other_spellings(headword: str) -> list[str]:
    """Return what a text would have for a headword such as "to deploy", "bug / defect" or "compact disc (CD)"."""
    acronyms = re.findall(r"\(([A-Z]\w*[A-Z]s?)\)", headword)
    plain = " ".join(re.sub(r"\([^()]*\)", "", headword).split())
    parts = re.split(r" / |; |, ", plain)
    if ", " in plain and any(" " in part for part in parts):  # "Easy come, easy go" is one phrase.
        parts = [plain]
    spellings = [*acronyms, *parts, *(re.sub(r"(?i)^to ", "", part) for part in parts)]
    return [spelling for spelling in dict.fromkeys(spellings) if spelling and spelling != headword]


def _labels(cell: object) -> tuple[str, ...]:
    labels = cell if isinstance(cell, list) else re.split("[,;]", without_markup(label_of(cell)))
    return tuple(filter(None, map(label_of, labels)))
