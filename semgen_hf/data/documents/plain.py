"""The paragraphs of plain text, where either an empty line ends a paragraph or each paragraph is one line."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import regex

from .paragraph import Kind, Paragraph, Piece
from .speakers import DASH, LABEL, LABEL_IN_A_PLAY, ends_sentence

WRAPPED_WIDTHS = range(55, 101)
_LINE = re.compile(r"[^\S\r\n]*(\S[^\r\n]*)?(\r\n?|\n|\Z)")
_OPENS_SPEECH = ('"', "'", "\u201c", "\u2018", "\u00ab")


def plain_paragraphs(text: str) -> Iterator[Paragraph]:
    """Yield each paragraph. Lines wrapped at a margin are joined, but a poem or a list keeps its line breaks."""
    blocks: list[list[re.Match[str]]] = [[]]
    for line in _LINE.finditer(text):
        if line[1]:
            # In the text of a PDF, a form feed opens each page, even in the middle of a word.
            if line[0].startswith("\f") and line[1][0].islower() and not blocks[-1] and len(blocks) > 1:
                blocks.pop()
            blocks[-1].append(line)
        elif blocks[-1]:
            blocks.append([])
    labels = Counter(label["name"] for block in blocks for line in block if (label := _label(line[1])))
    # A label that occurs only once may be a title or an entry of a list, and not a speaker.
    speakers = {name for name, count in labels.items() if count > 1 or (name.isupper() and name[-1] != ".")}
    for block in filter(None, blocks):
        for lines in _split(block, speakers):
            yield _paragraph(lines, speakers)


def _split(block: list[re.Match[str]], speakers: set[str]) -> list[list[re.Match[str]]]:
    """Split a block with no empty lines into paragraphs, at each line that seems to open a speech or a paragraph."""
    are_all_whole = all(ends_sentence(line[1]) for line in block)
    paragraphs = [block[:1]]
    for above, line in pairwise(block):
        is_speech = line[1].startswith(_OPENS_SPEECH) or DASH.match(line[1]) or not above[1].rstrip().endswith(".")
        is_indented = line.start(1) - line.start() > above.start(1) - above.start()
        stands_apart = are_all_whole or is_speech or is_indented or len(above[1]) >= WRAPPED_WIDTHS.stop
        if _label_length(line[1], speakers) or (ends_sentence(above[1]) and stands_apart and not line[1][0].islower()):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _paragraph(lines: list[re.Match[str]], speakers: set[str]) -> Paragraph:
    """Join lines into one paragraph, with the speaker's label as a separate piece."""
    first = lines[0]
    start = first.start(1) + _label_length(first[1], speakers)
    pieces = [Piece(first.string[first.start(1) : start], first.start(1), start, Kind.SPEAKER)]
    pieces.append(Piece(first.string[start : first.end(1)], start, first.end(1)))
    for above, line in pairwise(lines):
        is_wrapped = above.end(1) - above.start() in WRAPPED_WIDTHS and line.start(1) == line.start()
        joint = " " if is_wrapped and not above[1].rstrip().endswith(("-", "\u2010", "\u00ad")) else "\n"
        pieces += [
            Piece(joint, *above.span(2)),
            Piece(line.string[line.start() : line.end(1)], line.start(), line.end(1)),
        ]
    return Paragraph([piece for piece in pieces if piece.text])


def _label(line: str) -> regex.Match[str] | None:
    return LABEL.match(line) or LABEL_IN_A_PLAY.match(line)


def _label_length(line: str, speakers: set[str]) -> int:
    """Return the length of the label that opens the line, or 0 if it names none of the `speakers`."""
    label = _label(line)
    return label.end() if label and label["name"] in speakers else 0
