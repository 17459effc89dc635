"""Paragraphs: the text that a reader sees in a document, with its offsets in the source."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from semgen_hf.modeling.inflections import Span


class Kind(Enum):
    """The role that a piece of text has in its sentence."""

    PROSE = auto()
    CODE = auto()  # It is part of its sentence, but its words are not words of the language.
    NOTE_MARK = auto()  # It is shown, but is not part of its sentence. The dash that opens a speech counts as one.
    SPEAKER = auto()  # It is not part of its sentence, and its words are names.
    PAGE_NUMBER = auto()  # It is not part of its sentence, and may stand in the middle of a word.


class Piece(NamedTuple):
    """A run of text with its offsets in the source. It may be shorter than its source, as a decoded HTML entity is."""

    text: str
    start: int
    end: int
    kind: Kind = Kind.PROSE
    takes_note: bool = True  # A note's link cannot stand within another link, for example.


class Container(NamedTuple):
    """A list, an item, a table, a row, a cell or a quotation that a paragraph is in."""

    tag: str  # As in HTML
    number: int  # It tells it from its siblings. That of a cell is its column.


@dataclass
class Paragraph:
    """A paragraph as a reader sees it, made of pieces that can be traced back to the source."""

    pieces: list[Piece]
    level: int = 0  # That of a heading, from 1
    language: str | None = None  # The tag that its document declares
    containers: tuple[Container, ...] = ()  # The outermost first

    @property
    def is_heading(self) -> bool:
        return self.level > 0

    @cached_property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @cached_property
    def is_verse(self) -> bool:
        """Return whether its line ends may be the author's. In wrapped prose, some line opens in lower case."""
        return not any(line.lstrip()[:1].islower() for line in self.text.split("\n")[1:])

    @cached_property
    def _places(self) -> list[int]:
        """Return the offset in `text` at which each piece starts, and then the end of the last piece."""
        return [0, *accumulate(len(piece.text) for piece in self.pieces)]

    def at(self, start: int) -> "Paragraph":
        """Return a copy whose offsets count the characters of `text`, beginning at `start`, and not the source."""
        shifted = zip(self.pieces, (start + place for place in self._places), strict=False)
        pieces = [piece._replace(start=offset, end=offset + len(piece.text)) for piece, offset in shifted]
        return replace(self, pieces=pieces)

    def in_source(self, start: int, end: int) -> Span | None:
        """Return the span of the source that `text[start:end]` came from, or None unless it is all prose."""
        pieces = self.between(start, end)
        is_prose = all(piece.kind in (Kind.PROSE, Kind.PAGE_NUMBER) for piece in pieces)
        return (pieces[0].start, pieces[-1].end) if is_prose else None

    def between(self, start: int, end: int) -> list[Piece]:
        """Return the pieces of `text[start:end]`, with the first and the last cut to fit."""
        first, last = (bisect_right(self._places, place) - 1 for place in (start, end - 1))
        return [
            _part(self.pieces[number], start - self._places[number], end - self._places[number])
            for number in (range(first, last + 1) if start < end else ())
        ]


def _part(piece: Piece, start: int, end: int) -> Piece:
    """Return the part of a piece between two offsets in its text.

    A piece that differs in length from its source can only be traced as a whole, so it keeps its source offsets.
    """
    start, end = max(0, start), min(len(piece.text), end)
    if len(piece.text) != piece.end - piece.start:
        return piece._replace(text=piece.text[start:end])
    return Piece(piece.text[start:end], piece.start + start, piece.start + end, piece.kind, piece.takes_note)


def with_text(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    """Return the paragraphs that are not blank."""
    return (paragraph for paragraph in paragraphs if paragraph.text.strip())


def line_starts(source: str) -> list[int]:
    """Return the offset of each line. The HTML and Markdown parsers recognise the same line ends."""
    return [0, *(line_end.end() for line_end in re.finditer(r"\r\n?|\n", source))]
