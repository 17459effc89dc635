"""Reading a file or a string as paragraphs, in any of the supported formats."""

import os
import re
import zipfile
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from semgen_hf.data.files import WORD_DOCUMENT, ZIP_OPENING, open_binary, plain_suffix
from semgen_hf.data.text import lines_of, open_text
from semgen_hf.language.detection import language_of_text

from . import subtitles
from .document import Document, Source, read_source
from .docx import docx_paragraphs
from .epub import Book, is_book_folder, read_book
from .html import html_paragraphs
from .markdown import markdown_paragraphs
from .marks import without_glosses
from .paragraph import Paragraph, line_starts
from .pdf import pdf_paragraphs
from .plain import plain_paragraphs

MAX_LENGTH = 20_000_000
CORPUS_PART = 200_000  # Characters. A corpus in plain text may be of any length, and may have no empty line.
FORMATS: dict[str, Callable[[str], Iterator[Paragraph]]] = {
    "text": plain_paragraphs,
    "markdown": markdown_paragraphs,
    "html": html_paragraphs,
    **{name: partial(subtitles.subtitle_paragraphs, format=name) for name in ("srt", "vtt", "ass")},
}
SUFFIXES = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html", ".xhtml": "html"}
SUFFIXES |= {".srt": "srt", ".vtt": "vtt", ".ass": "ass", ".ssa": "ass"}
_OPENINGS = {"html": re.compile(r"(?i)\s*<(!doctype html|html|\?xml)"), **subtitles.OPENINGS}
_LIBRARIES = {"pdf": "pdfminer", "docx": "mammoth"}
_OTHERS = (".doc", ".odt", ".rtf", ".mobi", ".azw3", ".xlsx")


def read_document(path: str | os.PathLike, format: str | None = None) -> Document:
    """Return a file as a document, without any glosses that we have written into it.

    Offsets count every line end as one character. An EPUB, a PDF or a Word document has no single source, so its
    offsets are into the text of its paragraphs, joined with two line ends.
    """
    name, title = ("Standard input", "") if str(path) == "-" else (str(path), Path(path).stem)
    if is_book_folder(Path(path)):
        return _book(read_book(Path(path), name, MAX_LENGTH), name, Path(path))
    with open_binary(path) as stream:
        if (kind := _binary_format(stream, name)) == "epub":
            return _book(read_book(stream, name, MAX_LENGTH), name, Path(path))
        if kind:
            read = pdf_paragraphs if kind == "pdf" else docx_paragraphs
            return Document(kind, _in_a_row(read(stream, name, MAX_LENGTH), name), title)
        return document_of(read_source(stream, name, MAX_LENGTH), format, name, title)


def document_of(source: Source, format: str | None, name: str = "The text", title: str = "") -> Document:
    _check_length(source.text, name)
    format = subtitles.true_format(source.text, format or _format_of(name, source.text))
    source = source._replace(text=without_glosses(source.text, format))
    return Document(format, paragraphs_of(re.sub("\r\n?", "\n", source.text), format, name), title, [source])


def placed_paragraphs(path: str | os.PathLike) -> Iterator[tuple[str, Paragraph]]:
    """Yield a file's paragraphs, each after its place for use in messages, such as "from line 12".

    Plain text is read only as it is needed.
    """
    name = str(path)
    if not is_book_folder(Path(path)):
        with open_binary(path) as stream:
            if not _binary_format(stream, name):
                with open_text(stream, name) as file:
                    yield from _by_line(file, name)
                return
    yield from (
        (f"paragraph {number}", paragraph) for number, paragraph in enumerate(read_document(path).paragraphs, 1)
    )


def paragraphs_of(text: str, format: str = "text", name: str = "The text") -> list[Paragraph]:
    """Return the paragraphs of a string in one of `FORMATS`. `name` is for messages."""
    if not isinstance(text, str):
        raise ValueError(f"{name} is of type {type(text).__name__}. Give it as a string.")
    if format not in FORMATS:
        raise ValueError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    _check_length(text, name)
    if re.search("[\ud800-\udfff]", text):
        raise ValueError(f"{name} is not valid Unicode. Save it as UTF-8.")
    paragraphs = list(FORMATS[format](text))
    if text.strip() and not paragraphs:
        raise ValueError(f"{name} shows no text when it is read as {format}. Check its format.")
    return paragraphs


def language_of(paragraphs: Sequence[Paragraph], given: str | None) -> str:
    """Return the code of the language that is given, or else declared, or else English. Another text is refused."""
    declared = next((paragraph.language for paragraph in paragraphs if paragraph.language), None)
    return language_of_text(given, declared, [paragraph.text for paragraph in paragraphs])


def _check_length(text: str, name: str) -> None:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"{name} is over the limit of {MAX_LENGTH:,} characters. Split it.")


def _binary_format(stream: IO[bytes], name: str) -> str | None:
    """Return "epub", "pdf" or "docx", or None for text. Raise an error for a format that we cannot read."""
    opening, suffix = stream.read(5), plain_suffix(name)
    stream.seek(0)
    if suffix in _OTHERS or opening == b"{\\rtf":
        raise ValueError(f"{name} is not text, Markdown, HTML, subtitles, EPUB, PDF or DOCX. Save it as one of those.")
    if opening.startswith(ZIP_OPENING):
        kind = "docx" if WORD_DOCUMENT in zipfile.ZipFile(stream).namelist() else "epub"
        stream.seek(0)
    else:
        kind = "pdf" if opening == b"%PDF-" else suffix[1:] * (suffix in (".epub", ".pdf", ".docx"))
    if kind in _LIBRARIES and not find_spec(_LIBRARIES[kind]):
        raise OSError(f"Reading {name} needs {_LIBRARIES[kind]}. Run: pip install 'semgen-hf[documents]'")
    return kind or None


def _format_of(name: str, text: str) -> str:
    """Return the format that the file's suffix names, or else the one that its opening shows."""
    by_opening = next((format for format, opening in _OPENINGS.items() if opening.match(text)), "text")
    by_suffix = SUFFIXES.get(plain_suffix(name), by_opening)
    # Among subtitle formats the opening wins, because converters often keep a file's old name.
    return by_opening if {by_suffix, by_opening} <= subtitles.OPENINGS.keys() else by_suffix


def _by_line(file: IO[str], name: str) -> Iterator[tuple[str, Paragraph]]:
    """Yield each paragraph of an open file, after a place that names its first line."""
    format, first_line = _format_of(name, file.read(1000)), 1
    file.seek(0)
    for part in _parts(lines_of(file, name)) if format == "text" else [file.read(MAX_LENGTH + 1)]:
        _check_length(part, name)
        part = without_glosses(part, format)
        starts = line_starts(part)
        for paragraph in FORMATS[format](part):
            yield f"from line {first_line + bisect_right(starts, paragraph.pieces[0].start) - 1}", paragraph
        first_line += len(starts) - 1


def _parts(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines joined into parts of about `CORPUS_PART` characters.

    A part ends at an empty line, unless it reaches twice that length first.
    """
    part: list[str] = []
    length = 0
    for line in lines:
        part.append(line)
        length += len(line)
        if length > CORPUS_PART * (2 if line.strip() else 1):
            yield "".join(part)
            part, length = [], 0
    yield "".join(part)


def _book(book: Book, name: str, path: Path) -> Document:
    pages = [page._replace(text=without_glosses(page.text, "html")) for page in book.pages]
    paragraphs, starts = list[Paragraph](), []
    for page in pages:
        starts.append(len(paragraphs))
        paragraphs += (replace(each, language=book.language or each.language) for each in html_paragraphs(page.text))
    return Document("epub", _in_a_row(paragraphs, name), book.title or path.stem, pages, starts, path, book.version)


def _in_a_row(paragraphs: list[Paragraph], name: str) -> list[Paragraph]:
    """Give the paragraphs offsets that run through all their texts."""
    if not paragraphs:
        raise ValueError(f"{name} has no text. It may hold only pictures of its pages.")
    start = 0
    for number, paragraph in enumerate(paragraphs):
        paragraphs[number] = paragraph.at(start)
        start += len(paragraph.text) + 2
    return paragraphs
