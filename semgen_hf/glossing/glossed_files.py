"""Giving a document back in its own format, with its glosses."""

import os
import warnings
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from semgen_hf.data.documents.document import Document, Source
from semgen_hf.data.documents.epub import write_book
from semgen_hf.data.documents.paragraph import Paragraph
from semgen_hf.data.documents.reading import FORMATS, SUFFIXES
from semgen_hf.data.files import check_writable, open_binary, write_whole
from semgen_hf.modeling.inflections import Span

from .annotating import Mark, html_insertions, inserted, markdown_insertions, subtitle_insertions
from .glosser import MAX_NAMED_WORDS
from .glosses import Placed, sense_of

DOCUMENT_SUFFIXES = {".epub": "epub", **SUFFIXES}
_NAMES = {"epub": "an EPUB", "html": "HTML", "markdown": "Markdown", "srt": "SubRip", "vtt": "WebVTT", "ass": "ASS"}


def format_of_output(path: str | os.PathLike) -> str | None:
    """Return the format of documents that a file's name stands for, or None for cards."""
    return DOCUMENT_SUFFIXES.get(Path(path).suffix.lower())


def check_glossed_file(document: Document, path: str | os.PathLike) -> None:
    """Refuse an output of another format than the document's."""
    check_writable(path)
    if (wanted := format_of_output(path)) != document.format:
        own = next((suffix for suffix, format in DOCUMENT_SUFFIXES.items() if format == document.format), None)
        remedy = f"End the name with {own}, or with .html for a page." if own else "End the name with .html for a page."
        raise ValueError(
            f"Only {_NAMES[wanted or 'html']} can be given back as {path}, since nothing is converted. {remedy}"
        )
    if document.path == Path("-"):
        raise ValueError("A book from standard input cannot be copied. Give its file.")


def write_glossed(
    document: Document,
    placed: Sequence[Placed],
    path: str | os.PathLike,
    hints: bool = False,
    every_use: bool = False,
    chosen: Sequence[int] | None = None,
) -> None:
    """Write the document with its glosses. A book's pages without any `chosen` paragraph are copied as they are."""
    check_glossed_file(document, path)
    found, texts = _marks(document, placed, every_use), {}
    numbers = range(len(document.paragraphs)) if chosen is None else chosen
    for page in sorted({bisect_right(document.starts, number) - 1 for number in numbers}):
        texts[document.sources[page].member] = _glossed(document, document.sources[page], found[page], hints)
    with write_whole(path, "wb") as target:
        if document.path is None:
            target.write(texts[""])
            return
        with nullcontext(document.path) if document.path.is_dir() else open_binary(document.path) as book:
            write_book(book, texts, target)


def _glossed(document: Document, source: Source, found: list[Mark], hints: bool) -> bytes:
    text, format = source.text, document.format
    if format in ("epub", "html"):
        insertions = html_insertions(text, found, hints, document.epub_version if format == "epub" else None)
        return inserted(text, insertions).encode(source.encoding, "surrogateescape")
    with warnings.catch_warnings(action="ignore"):  # Reading the file has given them.
        insertions = (
            markdown_insertions(text, found) if format == "markdown" else subtitle_insertions(text, found, format)
        )
    # A gloss may have letters that Windows-1252 lacks. The mark at the start tells a player of the change.
    return inserted(text, insertions).encode(source.encoding.replace("cp1252", "utf_8_sig"), "surrogateescape")


def _marks(document: Document, placed: Sequence[Placed], every_use: bool) -> dict[int, list[Mark]]:
    """Return each source's marks: by default for the first use of a sense in each chapter that can carry one."""
    chapter_starts = [chapter.paragraphs.start for chapter in document.chapters]
    found: dict[int, list[Mark]] = defaultdict(list)
    marked, unmarked = set(), {}
    for page, paragraph, (gloss, number, place) in _in_sources(document, placed):
        key = bisect_right(chapter_starts, number), sense_of(gloss)
        if every_use or key not in marked:
            if span := _span_in_source(paragraph, place, document.sources[page].text, document.format):
                found[page].append(Mark(span, gloss))
                marked.add(key)
            elif not paragraph.is_heading:
                unmarked[key] = gloss["word"]
    if words := list(dict.fromkeys(word for key, word in unmarked.items() if key not in marked)):
        named = ", ".join(words[:MAX_NAMED_WORDS]) + ", ..." * (len(words) > MAX_NAMED_WORDS)
        message = f"In some chapter, these words stand only where no note can go, as in a link: {named}"
        warnings.warn(message, stacklevel=3)
    return found


def _in_sources(document: Document, placed: Sequence[Placed]) -> Iterator[tuple[int, Paragraph, Placed]]:
    """Yield each gloss with the number of its source, and its paragraph with offsets into that source as it is."""
    read = FORMATS["html" if document.format == "epub" else document.format]
    current, paragraphs = None, []
    for placement in placed:
        if (page := bisect_right(document.starts, placement.paragraph) - 1) != current:
            with warnings.catch_warnings(action="ignore"):  # Reading the file has given them.
                current, paragraphs = page, list(read(document.sources[page].text))
        yield page, paragraphs[placement.paragraph - document.starts[page]], placement


def _span_in_source(paragraph: Paragraph, place: Span, source: str, format: str) -> Span | None:
    """Return the stretch of the source that can carry a word's note, or None. It never crosses a tag."""
    pieces = [piece for piece in paragraph.between(*place) if piece.start < piece.end]
    if not pieces or format in ("srt", "vtt", "ass"):
        return (pieces[0].start, pieces[-1].end) if pieces else None
    if format == "markdown":
        # A mark would change a heading's anchor, and before a bracket it would make a link.
        is_free = (
            pieces[-1].takes_note and not paragraph.is_heading and not source.startswith(("(", "["), pieces[-1].end)
        )
        return (pieces[0].start, pieces[-1].end) if is_free else None
    runs: list[Span] = []
    for piece in (piece for piece in pieces if piece.takes_note and "<" not in source[piece.start : piece.end]):
        runs[-1:] = (
            [(runs[-1][0], piece.end)]
            if runs and runs[-1][1] == piece.start
            else [*runs[-1:], (piece.start, piece.end)]
        )
    return max(runs, key=lambda run: run[1] - run[0], default=None)
