"""What a reader sees of a document, and where that stands in its source."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from semgen_hf.modeling.inflections import Span

_BLOCK = re.compile(r"\S.*(?:\n[^\S\n]*\S.*)*")
_WRAPPED_LINE = re.compile(r"^(.{55,100})\n(?=\S)", re.MULTILINE)


class Piece(NamedTuple):
    """It may be shorter than its source, as an entity is."""

    text: str
    start: int
    end: int
    is_prose: bool = True  # And not code


@dataclass
class Paragraph:
    is_heading: bool = False
    text: str = ""
    _pieces: list[Piece] = field(default_factory=list)
    _places: list[int] = field(default_factory=list)

    def add(self, *pieces: Piece) -> "Paragraph":
        for piece in pieces:
            self._pieces.append(piece)
            self._places.append(self._places[-1] + len(self._pieces[-2].text) if self._places else 0)
        self.text += "".join(piece.text for piece in pieces)
        return self

    def at(self, start: int) -> "Paragraph":
        """The same, with its own text as its source, from `start` on."""
        moved = zip(self._pieces, (start + place for place in self._places), strict=True)
        return Paragraph(self.is_heading).add(*(own._replace(start=at, end=at + len(own.text)) for own, at in moved))

    def in_source(self, start: int, end: int) -> Span | None:
        """Where `text[start:end]` came from. None unless it is all prose."""
        first, last = (bisect_right(self._places, place) - 1 for place in (start, end - 1))
        if not all(piece.is_prose for piece in self._pieces[first : last + 1]):
            return None
        opening, closing = self._pieces[first], self._pieces[last]
        left_over = self._places[last] + len(closing.text) - end
        return opening.start + start - self._places[first], closing.end - left_over


def plain_paragraphs(text: str) -> Iterator[Paragraph]:
    """Lines that were wrapped at a margin are joined. Those of a poem or a list stay."""
    for block in _BLOCK.finditer(text):
        yield Paragraph().add(Piece(_WRAPPED_LINE.sub(r"\1 ", block[0]), *block.span()))


class Tracer:
    """Finds the source of the text that a parser gives, for parsers that keep no offsets."""

    def __init__(self, source: str) -> None:
        self.source, self.place, self.limit = source, 0, len(source)

    def pieces(self, text: str, is_prose: bool = True) -> Iterator[Piece]:
        for part in re.findall(r"\w+|\s+|.", text):
            found = -1 if part.isspace() else self.source.find(part, self.place, self.limit)
            if found >= 0:
                self.place = found + len(part)
            yield Piece(
                part, self.place if found < 0 else found, self.place, is_prose and (found >= 0 or part.isspace())
            )

    def skip(self, pattern: str) -> Span:
        """Move past markup, so that no word is found within it."""
        found = re.compile(pattern).search(self.source, self.place, self.limit)
        start, self.place = found.span() if found else (self.place, self.place)
        return start, self.place
