"""What a reader sees of a document, and where that stands in its source."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from semgen_hf.modeling.inflections import Span


class Kind(Enum):
    PROSE = auto()
    CODE = auto()  # It is part of its sentence, but its words are no English.
    NOTE_MARK = auto()  # It is shown, but is no part of its sentence. So is the dash that opens a speech.
    SPEAKER = auto()  # Likewise, and its words are names.
    PAGE_NUMBER = auto()  # Likewise, and it may stand in the middle of a word.


class Piece(NamedTuple):
    """Some text, and its offsets in the source. It may be shorter than its source, as an entity is."""

    text: str
    start: int
    end: int
    kind: Kind = Kind.PROSE


@dataclass
class Paragraph:
    pieces: list[Piece]
    is_heading: bool = False

    @cached_property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @cached_property
    def _places(self) -> list[int]:
        """Where each piece starts in `text`, and where the last one ends."""
        return [0, *accumulate(len(piece.text) for piece in self.pieces)]

    def at(self, start: int) -> "Paragraph":
        """Return the same paragraph with its own text as its source, from the offset `start` on."""
        shifted = zip(self.pieces, (start + place for place in self._places), strict=False)
        pieces = [piece._replace(start=offset, end=offset + len(piece.text)) for piece, offset in shifted]
        return Paragraph(pieces, self.is_heading)

    def in_source(self, start: int, end: int) -> Span | None:
        """Return where `text[start:end]` came from, or None unless it is all prose."""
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
    """Cut a piece. One that differs in length from its source cannot be traced any closer than as a whole."""
    start, end = max(0, start), min(len(piece.text), end)
    if len(piece.text) != piece.end - piece.start:
        return piece._replace(text=piece.text[start:end])
    return Piece(piece.text[start:end], piece.start + start, piece.start + end, piece.kind)


def with_text(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    return (paragraph for paragraph in paragraphs if paragraph.text.strip())


def line_starts(source: str) -> list[int]:
    """Return the offset of each line. Both of our parsers end a line as this does."""
    return [0, *(found.end() for found in re.finditer(r"\r\n?|\n", source))]
