"""The paragraphs of a PDF's text layer, without its running heads and page numbers."""

import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, NamedTuple

from .paragraph import Kind, Paragraph, Piece
from .speakers import ends_sentence

if TYPE_CHECKING:
    from pdfminer.layout import LTTextLine

MARGIN = 0.13  # A running head lies within this share of the page's height from its top or its bottom.
LARGER, SMALLER = 1.15, 0.9  # A heading's type is this much larger than the text's, and a footnote's smaller.
MAX_UNREADABLE = 0.2
_PAGE_NUMBER = re.compile(r"(?i)\W*((page|seite|página|p\.)\s*)?(\d+|[ivxlc]+)(\s*(of|von|de|sur|/)\s*\d+)?\W*")
_DOTS = re.compile(r"[\s.]*")  # Those that lead to a page number in the contents
_RAISED_DIGITS = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079"
_RAISE = str.maketrans("0123456789", _RAISED_DIGITS)
_UNREADABLE = re.compile(r"\(cid:\d+\)")


class _Line(NamedTuple):
    text: str
    size: float
    left: float
    page: int
    opens_block: bool
    is_in_margin: bool


def pdf_paragraphs(stream: IO[bytes], name: str, limit: int) -> list[Paragraph]:
    """Return the paragraphs. Raise ValueError for a scan, and for a file that is damaged, locked or over the limit."""
    lines = _lines(stream, name, limit)
    unreadable = sum(len(_UNREADABLE.findall(line.text)) for line in lines)
    lines = [line._replace(text=_UNREADABLE.sub("\ufffd", line.text)) for line in lines]
    if not lines or unreadable > MAX_UNREADABLE * sum(len(line.text) for line in lines):
        cause = "Its fonts do not tell their letters" if lines else "It is a scan, with only pictures of its pages"
        raise ValueError(f"{name} has no text that can be read. {cause}. Run it through OCR first.")
    return list(_paragraphs(_without_running_heads(lines)))


def _lines(stream: IO[bytes], name: str, limit: int) -> list[_Line]:
    from pdfminer.high_level import extract_pages
    from pdfminer.layout import LAParams, LTContainer, LTTextBox, LTTextLine
    from pdfminer.pdfdocument import PDFEncryptionError
    from pdfminer.psexceptions import PSException

    def boxes_in(part: LTContainer) -> Iterator[LTTextBox]:
        for inner in part:  # Some programs put a whole page into a figure.
            if isinstance(inner, LTContainer):
                yield from [inner] if isinstance(inner, LTTextBox) else boxes_in(inner)

    logging.getLogger("pdfminer").setLevel(logging.ERROR)  # It warns of faults that do not touch the text.
    lines, length, pictured = list[_Line](), 0, []
    try:
        for number, page in enumerate(extract_pages(stream, laparams=LAParams(all_texts=True)), 1):  # type: ignore[arg-type]
            before = len(lines)
            for box in boxes_in(page):
                shown = (line for line in box if isinstance(line, LTTextLine) and not _DOTS.fullmatch(line.get_text()))
                for place, line in enumerate(shown):
                    text, size = _text_and_size(line)
                    is_in_margin = not MARGIN * page.height < line.y0 - page.y0 < (1 - MARGIN) * page.height
                    lines.append(_Line(text, size, line.x0, number, not place, is_in_margin))
                    length += len(text)
            pictured += [number] * (len(lines) == before and len(page) > 0)
            if length > limit:
                raise ValueError(f"{name} is over the limit of {limit:,} characters. Split it.")
    except PDFEncryptionError:
        raise ValueError(f"{name} is locked with a password. Save a copy without one.") from None
    except (PSException, AssertionError, LookupError, TypeError) as error:
        raise ValueError(f"{name} is no whole PDF ({error}). Get it again.") from None
    if lines and pictured:
        message = (
            f"{name}: {len(pictured)} pages have only pictures, and are not read. The first is page {pictured[0]}."
        )
        warnings.warn(message, stacklevel=2)
    return lines


def _text_and_size(line: "LTTextLine") -> tuple[str, float]:
    """Return a line's text, with the numbers of footnotes as raised digits, and the usual size of its type."""
    from pdfminer.layout import LTChar

    size = Counter(round(char.size, 1) for char in line if isinstance(char, LTChar)).most_common(1)[0][0]
    text = ""
    for char in line:
        is_small = isinstance(char, LTChar) and char.size < SMALLER * size
        text += char.get_text().translate(_RAISE) if is_small else char.get_text()
    return " ".join(text.split()), size


def _without_running_heads(lines: list[_Line]) -> list[_Line]:
    """Drop the lines in the margins that are page numbers, or that other pages repeat but for their numbers."""

    def key_of(line: _Line) -> tuple[str, float]:
        return re.sub(r"[\d\W]+", "", line.text), line.size

    pages = Counter(key for key, _ in {(key_of(line), line.page) for line in lines if line.is_in_margin})
    largest = LARGER * _usual_size(lines)  # "Chapter 2" repeats "Chapter 1", in larger type than a running head has.
    return [
        line
        for line in lines
        if not (
            line.is_in_margin and line.size < largest and (pages[key_of(line)] > 1 or _PAGE_NUMBER.fullmatch(line.text))
        )
    ] or lines


def _usual_size(lines: list[_Line]) -> float:
    sizes = Counter[float]()
    for line in lines:
        sizes[line.size] += len(line.text)
    return sizes.most_common(1)[0][0]


def _paragraphs(lines: list[_Line]) -> Iterator[Paragraph]:
    """Yield the paragraphs. One goes on in the next column or page, past any footnotes, if its sentence does."""
    usual = _usual_size(lines)
    heading_sizes = sorted({line.size for line in lines if line.size >= LARGER * usual}, reverse=True)
    blocks: list[list[_Line]] = []
    last_of_kind: dict[str, list[_Line]] = {}
    for line in lines:
        kind = "note" if line.size <= SMALLER * usual else "text"
        if kind not in last_of_kind or not _goes_on(last_of_kind[kind][-1], line):
            last_of_kind[kind] = []
            blocks.append(last_of_kind[kind])
        last_of_kind[kind].append(line)
    for block in blocks:
        # After a hyphen the line end is kept, so that the word is joined as in plain text.
        text = "".join(line.text + ("\n" if line.text[-1] in "-\u2010\u00ad" else " ") for line in block).rstrip()
        level = min(6, heading_sizes.index(block[0].size) + 1) if block[0].size in heading_sizes else 0
        runs = re.finditer(f"([{_RAISED_DIGITS}]+)|[^{_RAISED_DIGITS}]+", text)
        yield Paragraph([Piece(run[0], *run.span(), Kind.NOTE_MARK if run[1] else Kind.PROSE) for run in runs], level)


def _goes_on(above: _Line, line: _Line) -> bool:
    if max(above.size, line.size) >= LARGER * min(above.size, line.size):
        return False
    is_closed = ends_sentence(above.text.rstrip(f"{_RAISED_DIGITS} "))
    if line.opens_block:
        return not is_closed and (line.text[0].islower() or line.page > above.page or above.text[-1] in ",-")
    return not (is_closed and line.left > above.left + line.size / 2)
