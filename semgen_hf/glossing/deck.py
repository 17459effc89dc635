"""A deck for Anki, which opens with a double click."""

import hashlib
import html
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import genanki

from semgen_hf.data.files import write_whole
from semgen_hf.data.tables.row import Cells, Row, label_of
from semgen_hf.language.parts_of_speech import name_of
from semgen_hf.lookup.sense_finder import SenseFinder

from .glosses import sense_of
from .notes import note_lines, source_of

DECK_ID, NOTE_TYPE_ID = 1_744_180_321, 1_744_180_322  # With the same ones, a later deck's cards join the earlier.
LONG_AGO = 1  # Anki replaces a note or a note type only by a newer one, so the user's edits stay.
FIELDS = ("Word", "Sentence", "Meaning", "Part of speech", "Pronunciation", "Source", "Text")
FRONT = '<div class="word">{{Word}}</div><div class="sentence">{{Sentence}}</div>'
BACK = """{{FrontSide}}<hr id="answer"><div class="quiet">{{Part of speech}} {{Pronunciation}}</div>
<div>{{Meaning}}</div><div class="quiet source">{{Source}}{{#Text}}<br>{{Text}}{{/Text}}</div>"""
STYLE = """.card { font: 20px/1.45 sans-serif; text-align: center; }
.word { font-size: 1.5em; font-weight: bold; }
.sentence { margin: .8em auto; max-width: 34em; }
.sentence b { text-decoration: underline; }
.quiet { font-size: .8em; opacity: .7; }
.source { margin-top: 1em; }"""


class _OldNote(genanki.Note):
    def write_to_db(self, cursor: object, timestamp: float, deck_id: int, id_gen: object) -> None:
        super().write_to_db(cursor, LONG_AGO, deck_id, id_gen)


class _OldNoteType(genanki.Model):
    def to_json(self, timestamp: float, deck_id: int) -> dict:
        return super().to_json(LONG_AGO, deck_id)


def is_deck(path: str | os.PathLike) -> bool:
    return Path(path).suffix.lower() == ".apkg"


def write_deck(glosses: Iterable[tuple[Mapping[str, Any], str]], path: str | os.PathLike) -> None:
    """Write a note for the first gloss of each sense. Each gloss comes with the title of its text."""
    templates = [{"name": "Meaning", "qfmt": FRONT, "afmt": BACK}]
    note_type = _OldNoteType(NOTE_TYPE_ID, "semgen", [{"name": name} for name in FIELDS], templates, STYLE)
    deck, written = genanki.Deck(DECK_ID, "semgen"), set[str]()
    for gloss, title in glosses:
        if (identifier := note_id(gloss)) not in written:
            deck.add_note(
                _OldNote(note_type, _fields(gloss, title), tags=["semgen"], guid=identifier, due=len(written))
            )
            written.add(identifier)
    with write_whole(path, "wb") as stream:
        genanki.Package(deck).write_to_file(stream)


def write_looked_up(rows: Iterable[tuple[Row, Cells]], finder: SenseFinder, path: str | os.PathLike) -> None:
    """Write a deck of the rows for which look-up has a definition."""

    def gloss_of(row: Row, cells: Cells) -> tuple[Cells, str]:
        with warnings.catch_warnings(action="ignore"):  # The look-up has given them.
            query = finder.query(row.request())
        context = {"context": query.context * query.has_context, "context_span": query.span}
        rivals = {"alternatives": cells["alternatives"][: cells["is_close"]], "relative": cells["in_phrase"]}
        return cells | context | rivals, label_of(row.cells.get("title"))

    write_deck((gloss_of(row, cells) for row, cells in rows if cells["definition"]), path)


def _fields(gloss: Mapping[str, Any], title: str) -> list[str]:
    text, (start, end) = gloss["context"], gloss["context_span"]
    before, word, after = (as_field(f"x{part}x")[1:-1] for part in (text[:start], text[start:end], text[end:]))
    pos, source = (
        name_of(gloss["pos"]) or gloss["pos"] or "",
        f"{source_of(gloss)}, confidence {gloss['confidence']:.2f}",
    )
    return [
        as_field(gloss["lemma"]),
        f"{before}<b>{word}</b>{after}" if text else "",
        "<br>".join(map(as_field, note_lines(gloss))),
        *map(as_field, (pos, gloss["pronunciation"] or "", source, title)),
    ]


def note_id(gloss: Mapping[str, Any]) -> str:
    """Return an id for Anki that is the same whenever the sense is."""
    return "semgen-" + hashlib.sha256("\0".join(sense_of(gloss)).encode()).hexdigest()[:16]


def as_field(text: str) -> str:
    """Return the text as one line of escaped HTML.

    This also escapes what a spreadsheet takes for a formula, and what Anki takes for a comment, sound, cloze or LaTeX.
    """
    escaped = html.escape(" ".join(text.replace("\0", "").split()), quote=False)
    return re.sub(r"^[=+\-@#]|[\[{\\]", lambda mark: f"&#{ord(mark[0])};", escaped)
