"""The words that a reader says they know, as people type them and as their programs export them."""

import os
import re
from collections.abc import Iterable

from semgen_hf.data.tables.headers import MissingHeaderError
from semgen_hf.data.tables.reading import read_records
from semgen_hf.data.tables.row import USUAL_COLUMNS, Row, column_key, label_of
from semgen_hf.modeling.markup import without_markup

Known = str | os.PathLike | Iterable[str]

# Lute and LingQ have "term", AnkiMorphs "Morph-Lemma", and flash cards "front".
WORD_COLUMNS = (*USUAL_COLUMNS["word"], "term", "morph-lemma", "morph-inflection", "front", "english", "vocabulary")
MORE_WORD_COLUMNS = ("parent", "morph-inflection", "stem")
_NUMBERING = re.compile(r"^\s*(?:\(?\d+\s*[.):-]|\d+\s|[-*+\u2022\u00b7\u2013\u2014]|\[[ xX]?\])*\s*")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\s/[^/]+/(?!\S)")  # A note, or a pronunciation
_BEFORE_TRANSLATION = re.compile(r"\s[-\u2010]|[-\u2010]\s|--|[\u2013\u2014=:\t\u2192]|\s{3,}")
_PART_OF_SPEECH = re.compile(r"[\s,]+(?:n|v|vt|vi|adj|adv|noun|verb|adjective|adverb)\.?\s*$")
_LEADING_WORD = re.compile(r"^(?:to|an?|the)\s+", re.IGNORECASE)


def known_words(known: Known) -> list[str]:
    """Return the entries of a list, a table or an export, as they are written there."""
    if not isinstance(known, str | os.PathLike):
        return list(known)
    try:
        rows = list(read_records(known, {**USUAL_COLUMNS, "word": WORD_COLUMNS}))
    except MissingHeaderError:
        return _first_cells(list(read_records(known, {**USUAL_COLUMNS, "word": ("1",)})))
    entries = [entry for row in rows for entry in _entries_of(row)]
    if rows and not entries:
        raise ValueError(f"{known} has no column named word. It has: {', '.join(list(rows[0].cells)[:20])}.")
    return entries


def words_in(entry: str) -> list[str]:
    """Return what an entry may stand for: "dwindle" and "to dwindle" for "3. to dwindle (v) - schwinden"."""
    text = _BRACKETS.sub(" ", _NUMBERING.sub("", entry.replace("\u200b", ""), count=1))
    head = without_markup(_BEFORE_TRANSLATION.split(text.strip())[0])
    words = [_PART_OF_SPEECH.sub("", word).strip() for word in re.split("[,;/|]", head)]
    return [form for word in words for form in dict.fromkeys([word, _LEADING_WORD.sub("", word)]) if form]


def _entries_of(row: Row) -> list[str]:
    if row.error and len(row.cells) > 1:  # In a plain list, a tab only sets off a translation.
        row.checked()
    more = [cell for name, cell in row.cells.items() if column_key(name) in MORE_WORD_COLUMNS]
    names = row.columns["word"] if row.columns is not USUAL_COLUMNS else WORD_COLUMNS
    cells = {column_key(name): cell for name, cell in row.cells.items()}
    word = next((cells[name] for name in names if name in cells), None)
    return [text for cell in (word, *more) if (text := label_of(cell))]


def _first_cells(rows: list[Row]) -> list[str]:
    """Return each row's first word, since a translation may follow it. A single row is a list of words."""
    filled = [[text for cell in row.cells.values() if re.search(r"[^\W\d]", text := label_of(cell))] for row in rows]
    return filled[0] if len(filled) == 1 else [cells[0] for cells in filled if cells]
