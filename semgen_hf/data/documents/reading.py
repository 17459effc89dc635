"""A file or a string as paragraphs."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from semgen_hf.data.files import open_binary, plain_suffix
from semgen_hf.data.text import open_text

from .epub import chapters
from .markup import html_paragraphs, markdown_paragraphs, subtitle_paragraphs
from .paragraph import Paragraph, plain_paragraphs

MAX_LENGTH = 20_000_000
FORMATS: dict[str, Callable[[str], Iterator[Paragraph]]] = {
    "text": plain_paragraphs,
    "markdown": markdown_paragraphs,
    "html": html_paragraphs,
    "srt": subtitle_paragraphs,
}
_SUFFIXES = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html", ".xhtml": "html"}
_SUFFIXES |= {".srt": "srt", ".vtt": "srt"}
_OPENINGS = {"html": r"(?i)\s*<(!doctype html|html|\?xml)", "srt": r"WEBVTT|\s*\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->"}
_OTHERS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".mobi", ".azw3", ".xlsx")


def read_document(path: str | os.PathLike, format: str | None = None) -> list[Paragraph]:
    """Offsets count a line's end as one character. An EPUB's are into its paragraphs, with two line ends between."""
    name, suffix = "Standard input" if str(path) == "-" else str(path), plain_suffix(path)
    refusal = f"{name} is not plain text, Markdown, HTML, SRT or EPUB. Save it as one of those."
    if suffix in _OTHERS and Path(path).exists():
        raise ValueError(refusal)
    with open_binary(path) as stream:
        opening = stream.read(5)
        stream.seek(0)
        if opening.startswith(b"PK\x03\x04") or suffix == ".epub":
            return _book(list(chapters(stream, name, MAX_LENGTH)), name)
        if opening in (b"%PDF-", b"{\\rtf"):
            raise ValueError(refusal)
        text = re.sub("\r\n?", "\n", open_text(stream, name).read(MAX_LENGTH + 1))
    shown = (kind for kind, opening in _OPENINGS.items() if re.match(opening, text))
    return paragraphs_of(text, format or _SUFFIXES.get(suffix) or next(shown, "text"), name)


def paragraphs_of(text: str, format: str = "text", name: str = "The text") -> list[Paragraph]:
    if not isinstance(text, str):
        raise ValueError(f"{name} is of type {type(text).__name__}. Give it as a string.")
    if format not in FORMATS:
        raise ValueError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"{name} is over the limit of {MAX_LENGTH:,} characters. Split it.")
    if re.search("[\ud800-\udfff]", text):
        raise ValueError(f"{name} is not valid Unicode. Save it as UTF-8.")
    paragraphs = list(FORMATS[format](text))
    if text.strip() and not paragraphs:
        raise ValueError(f"{name} shows no text when it is read as {format}. Check its format.")
    return paragraphs


def _book(pages: list[str], name: str) -> list[Paragraph]:
    paragraphs, start = [], 0
    for found in (paragraph for page in pages for paragraph in html_paragraphs(page)):
        paragraphs.append(found.at(start))
        start += len(found.text) + 2
    if not paragraphs:
        raise ValueError(f"{name} has no text. It may hold only pictures of its pages.")
    return paragraphs
