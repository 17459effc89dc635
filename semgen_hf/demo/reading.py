"""The demo's tab that glosses a pasted text, or an uploaded book."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

import gradio as gr

from semgen_hf.data.documents.document import Document, Source
from semgen_hf.data.documents.reading import document_of, language_of, read_document
from semgen_hf.glossing.glossed_files import DOCUMENT_SUFFIXES
from semgen_hf.glossing.glosser import Glosser
from semgen_hf.language.codes import ENGLISH, language_name
from semgen_hf.language.levels import DEFAULT_LEVEL, NAMED_LEVELS
from semgen_hf.lookup.answerer import Answerer
from semgen_hf.reports import pages
from semgen_hf.reports.outputs import Outputs

from .answers import Answer, answer

MAX_TEXT, MAX_BOOK = 20_000, 1_000_000
SAMPLE = "Their savings dwindled as the strike went on, and the frugal couple bought no more meat."
# Gradio reloads the page after a dropped connection. The browser keeps the text until its tab is closed.
_KEEP = "text => { sessionStorage.setItem('semgen-text', text) }"
_RESTORE = "text => sessionStorage.getItem('semgen-text') ?? text"


def reading_tab(demo: gr.Blocks, answerer: Callable[[], Answerer]) -> None:
    text = gr.Textbox(SAMPLE, label="An English text", lines=4, max_lines=10)
    with gr.Accordion("Or a book, subtitles or another file", open=False):
        upload = gr.File(label="EPUB, SRT, PDF, DOCX or text", height=140)
        chapters = gr.Textbox(label="Chapters", placeholder="All, or such as 1-3", info="Each takes some minutes.")
        hints = gr.Checkbox(label="In a book, put a short gloss above each word")
    level = gr.Radio(list(NAMED_LEVELS), value=DEFAULT_LEVEL, label="The reader's level")
    button = gr.Button("Gloss the hard words", variant="primary")
    text.change(None, text, js=_KEEP)
    demo.load(None, text, text, js=_RESTORE)
    upload.change(None, upload, button, js="file => file ? 'Gloss the file' : 'Gloss the hard words'")

    def read(text: str, path: str | None, chapters: str, hints: bool, level: str) -> Answer:
        if path:
            document = read_document(path)
            return _glossed(answerer, document, chapters.strip() or None, hints, level, _own_name(document, path))
        if not 0 < len(text.strip()) <= MAX_TEXT:
            raise ValueError(f"Give a text of up to {MAX_TEXT:,} characters. This one has {len(text.strip()):,}.")
        return _glossed(answerer, document_of(Source(text), "text"), None, False, level, None)

    answer([button.click], [text, upload, chapters, hints, level], read, outdated_by=[upload.change, level.change])


def _own_name(document: Document, path: str) -> str | None:
    """Return the name under which an upload is given back, if its format can be."""
    suffixes = (suffix for suffix, format in DOCUMENT_SUFFIXES.items() if format == document.format)
    return next((f"{Path(path).stem}-glossed{suffix}" for suffix in suffixes), None)


def _glossed(
    answerer: Callable[[], Answerer], document: Document, chapters: str | None, hints: bool, level: str, own: str | None
) -> Answer:
    """Return the text's opening as a page, with the whole of it and its cards to download."""
    chosen = document.numbers_in(chapters)
    paragraphs = [document.paragraphs[number] for number in chosen]
    ends = list(accumulate(len(paragraph.text) for paragraph in paragraphs))
    if not ends or ends[-1] > MAX_BOOK:
        raise ValueError(f"Give a text of up to {MAX_BOOK:,} characters, or choose some of its chapters.")
    if (language := language_of(paragraphs, None)) != ENGLISH:
        raise ValueError(f"The demo reads English, and this is {language_name(language)}.")
    placed = list(Glosser(answerer())(paragraphs, level))
    shown = bisect_left(ends, MAX_TEXT) + 1
    html = pages.reader_html(paragraphs[:shown], [placement for placement in placed if placement.paragraph < shown])
    if paragraphs[shown:]:
        html = pages.notes_html(["This is the opening. The downloads below have all of it."]) + html

    def write(file: Path, _: list[str]) -> None:
        has_hints = hints and file.name == own and document.format in ("epub", "html")
        Outputs(document, chosen, [file], hints=has_hints).write(placed)

    def write_page(file: Path, notes: list[str]) -> None:
        pages.save_page(document.title or "Glosses", pages.reader_html(paragraphs, placed), file, notes)

    files = ({own: write} if own else {}) | {"text.html": write_page, "cards.apkg": write, "anki-cards.tsv": write}
    return Answer(html, files)
