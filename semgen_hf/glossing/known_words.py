"""The words that a reader says they know, as people type them and as their programs export them."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import fmean

from semgen_hf.data.tables.headers import MissingHeaderError
from semgen_hf.data.tables.reading import read_records
from semgen_hf.data.tables.row import USUAL_COLUMNS, Row, column_key, label_of
from semgen_hf.language.frequencies import zipf
from semgen_hf.language.language import Language
from semgen_hf.modeling.inflections import ENGLISH
from semgen_hf.modeling.markup import marked_parts, without_markup

Known = str | os.PathLike | Iterable[str]

# Lute and LingQ have "term", AnkiMorphs "Morph-Lemma", and flash cards "front".
WORD_COLUMNS = (*USUAL_COLUMNS["word"], "term", "morph-lemma", "morph-inflection", "front", "vocabulary")
MORE_WORD_COLUMNS = ("parent", "morph-inflection", "stem")
# A column counts as a language's if this share of its cells have at least this Zipf frequency in it.
MIN_SHARE, MIN_ZIPF = 0.8, 2.0
_NUMBERING = re.compile(r"^\s*(?:\(?\d+\s*[.):-]|\d+\s|[-*+\u2022\u00b7\u2013\u2014]|\[[ xX]?\])*\s*")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\s/[^/]+/(?!\S)")  # A note, or a pronunciation
_BEFORE_TRANSLATION = re.compile(r"\s[-\u2010]|[-\u2010]\s|--|[\u2013\u2014=:\t\u2192]|\s{3,}")
_PART_OF_SPEECH = re.compile(r"[\s,]+(?:n|v|vt|vi|adj|adv|noun|verb|adjective|adverb)\.?\s*$")


def known_words(known: Known, language: Language | None = None) -> list[str]:
    """Return the entries of a list, a table or an export, as they are written there."""
    if not isinstance(known, str | os.PathLike):
        return list(known)
    language = language or Language()
    columns = (*WORD_COLUMNS, language.name.lower())
    try:
        rows = list(read_records(known, {**USUAL_COLUMNS, "word": columns}))
    except MissingHeaderError:
        return _without_header(known, language)
    entries = [entry for row in rows for entry in _entries_of(row, columns)]
    if (
        language.name in entries and len(set(entries)) <= 2
    ):  # Each row of a translator's export names its two languages.
        return _without_header(known, language)
    if rows and not entries:
        raise ValueError(f"{known} has no column named word. It has: {', '.join(list(rows[0].cells)[:20])}.")
    return entries


def words_in(entry: str, language: Language | None = None) -> list[str]:
    """Return the words that an entry may stand for.

    For "3. to dwindle (v) - schwinden", they are "to dwindle" and "dwindle".
    """
    text = _BRACKETS.sub(" ", _NUMBERING.sub("", entry.replace("\u200b", ""), count=1))
    head = without_markup(_BEFORE_TRANSLATION.split(text.strip())[0])
    words = [_PART_OF_SPEECH.sub("", word).strip() for word in re.split("[,;/|]", head)]
    conventions = (language or Language()).conventions
    openers = f"{conventions.articles} {conventions.reflexive_pronouns}".split() or ["to", "a", "an", "the"]
    opening = re.compile(rf"(?i)^(?:{'|'.join(openers)})(?:\s+|(?<=^.)['\u2019])")
    return [form for word in words for form in dict.fromkeys([word, opening.sub("", word)]) if form]


def _entries_of(row: Row, columns: Sequence[str]) -> list[str]:
    """Return a row's word, and any related forms that the row gives, such as its stem."""
    if row.error and len(row.cells) > 1:  # In a plain list, a tab only sets off a translation.
        row.checked()
    more = [cell for name, cell in row.cells.items() if column_key(name) in MORE_WORD_COLUMNS]
    names = row.columns["word"] if row.columns is not USUAL_COLUMNS else columns
    cells = {column_key(name): cell for name, cell in row.cells.items()}
    word = next((cells[name] for name in names if name in cells), None)
    if word is None:  # A cloze note has only a sentence, in which its words are marked.
        sentence = next((cells[name] for name in row.columns["context"] if name in cells), "")
        more += marked_parts(label_of(sentence))[1::2]
    return [text for cell in (word, *more) if (text := label_of(cell))]


def _without_header(path: str | os.PathLike, language: Language) -> list[str]:
    """Return each row's first word, and the words of any further column that is in the same language."""
    rows = [row.cells.values() for row in read_records(path, {**USUAL_COLUMNS, "word": ("1",)})]
    filled = [[text for cell in cells if re.search(r"[^\W\d]", text := label_of(cell))] for cells in rows]
    if len(filled) == 1:
        return filled[0]
    # A line of a list may have more words than the first, and those come in its last cell.
    filled = [[*cells[:-1], *cells[-1].split(", ")] if len(cells) > 1 else cells for cells in filled]
    first, *others = [list(filter(None, column)) for column in zip_longest(*filled)] or [[]]
    return [*first, *(word for column in others if _is_in(language, column) for word in column)]


def _is_in(language: Language, column: list[str]) -> bool:
    # Every language's texts have English words, so there a word must also be rarer in English.
    least = [MIN_ZIPF if language.is_english else max(MIN_ZIPF, zipf(word, ENGLISH)) for word in column]
    return (
        fmean(" " not in word and language.zipf(word) >= bar for word, bar in zip(column, least, strict=True))
        >= MIN_SHARE
    )
