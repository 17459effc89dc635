"""The paragraphs of HTML, as a browser shows them.

The parser's tree says what is shown, and only its tokenizer knows offsets. So each run of text is swapped for its
number before the tree is built, and is swapped back while the tree is walked.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import turbohtml
from turbohtml import Element, Text, TokenType

from .paragraph import Container, Kind, Paragraph, Piece, line_starts, with_text


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


MAX_PAGE_NUMBER_LENGTH = 16
# These elements break the line. Any other is inline, which is also how a browser treats an unknown element.
BLOCKS = _names(
    """address article aside blockquote body button caption center dd details dialog dir div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol p pre search section
    summary table td text th tr ul xmp"""
)
_HIDDEN = _names(
    "datalist desc iframe metadata noembed noframes noscript rp rt script select style template textarea title"
)
CONTAINERS, MAX_CONTAINERS = _names("blockquote dd dl dt li ol table td th tr ul"), 24
_WITHOUT_NOTES = _names("a button label nav option ruby summary svg")
_CODE = _names("code kbd math samp")
_VOID = _names("area base br col embed hr img input link meta source track wbr")
# XHTML may write these as self-closing tags, and an HTML tokenizer would then take all that follows for their content.
_SELF_CLOSED = re.compile(r"<(?:iframe|noembed|noframes|noscript|script|style|textarea|title)\b[^<>]*/>", re.IGNORECASE)
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_INITIAL = re.compile(r"\W?[^\W\d_]")  # The letter of a pictured drop cap, perhaps after a quotation mark
_ENDS_WORD = re.compile(r"[^\W\d_]{3}$|[^\w\s]$")
_NOTE_MARK = re.compile(r"noteref|footnote-ref|fnanchor")
_PAGE_NUMBER = re.compile(r"pagebreak|pagenum|pageno")
_END_OF_BLOCK = object()


def html_paragraphs(source: str) -> Iterator[Paragraph]:
    """Return the paragraphs that a browser would show, with offsets into the source."""
    runs: list[Piece] = []
    skeleton = "".join(_skeleton(source, runs))
    return with_text(_walk(turbohtml.parse(skeleton), runs))


def _skeleton(source: str, runs: list[Piece]) -> Iterator[str]:
    """Yield the source's tags, and a number in place of each run of text.

    Each run is appended to `runs`, and its number is its index there.
    """
    source = _SELF_CLOSED.sub(lambda tag: re.sub(r"[^<>\r\n]", "?", tag[0]), source)  # A comment of the same length
    starts = line_starts(source)
    for token in turbohtml.tokenize(source, resolve_references=False, capture_source=True):
        start, text = starts[token.line - 1] + token.col, token.data or ""
        if token.type is TokenType.CHARACTER_REFERENCE:
            pieces = [Piece(text, start, start + len(token.source or ""))]
        elif token.type is TokenType.TEXT:
            pieces = _lines_of(text, start, starts[token.line : token.line + text.count("\n")])
        elif token.tag == "img" and _INITIAL.fullmatch(letter := token.attr("alt") or ""):
            pieces = [Piece(letter, start, start + len(token.source or ""))]
        else:
            is_closed = token.type is TokenType.START_TAG and token.self_closing and token.tag not in _VOID
            if token.tag:
                yield (token.source or "").removesuffix("/>") + f"></{token.tag}>" if is_closed else token.source or ""
            continue
        for piece in pieces:
            yield f"[{len(runs)}]"
            runs.append(piece)


def _lines_of(text: str, start: int, next_starts: list[int]) -> list[Piece]:
    """Return a run of text as pieces, split at its line ends.

    The tokenizer gives a line end as one character though the source may have two, so each line needs a fresh offset.
    """
    first, *others = text.split("\n")
    pieces = [Piece(first, start, start + len(first))]
    for line_start, line in zip(next_starts, others, strict=False):
        pieces += [Piece("\n", pieces[-1].end, line_start), Piece(line, line_start, line_start + len(line))]
    return [piece for piece in pieces if piece.text]


class _Style(NamedTuple):
    """The properties that a node inherits from the elements around it."""

    kind: Kind = Kind.PROSE
    level: int = 0
    takes_note: bool = True
    containers: tuple[Container, ...] = ()
    keeps_lines: bool = False
    language: str | None = None


def _walk(document: turbohtml.Document, runs: list[Piece]) -> Iterator[Paragraph]:
    """Yield the paragraphs of the tree. It uses a stack, since elements may be nested deeper than Python recurses."""
    paragraph, numbers, columns = Paragraph([]), count(), defaultdict[tuple, Iterator[int]](count)
    stack: list[tuple[object, _Style]] = [(node, _Style()) for node in reversed(document.children)]
    while stack:
        node, style = stack.pop()
        if node is _END_OF_BLOCK:
            yield paragraph
            paragraph = Paragraph([])
        elif isinstance(node, Text):
            paragraph.level, paragraph.containers = paragraph.level or style.level, style.containers
            paragraph.language = paragraph.language or style.language
            for run in _runs_in(node.data, runs):
                text = " " if run.text == "\n" and not style.keeps_lines else run.text
                paragraph.pieces.append(Piece(text, run.start, run.end, style.kind, style.takes_note))
        elif isinstance(node, Element) and not _is_hidden(node):
            last = paragraph.pieces[-1] if paragraph.pieces else Piece("", 0, 0)
            if node.tag == "br":
                paragraph.pieces.append(Piece("\n", last.end, last.end))
            elif node.tag == "q":  # The browser adds the quotation marks.
                paragraph.pieces.append(Piece('"', last.end, last.end))
            elif _is_page_number(node, runs):
                style = style._replace(kind=Kind.PAGE_NUMBER)
            elif _NOTE_MARK.search(_roles(node)) or (node.tag in ("sup", "sub", "a") and _is_mark(node, last, runs)):
                style = style._replace(kind=Kind.NOTE_MARK)
            elif node.tag in ("sup", "sub") and _ENDS_WORD.search(last.text[-3:]):
                paragraph.pieces.append(Piece(" ", last.end, last.end))
            edge = [_END_OF_BLOCK] if node.tag in BLOCKS else []
            style = _inherited(node, style)
            if node.tag in CONTAINERS and len(style.containers) < MAX_CONTAINERS:
                number = next(columns[style.containers]) if node.tag in ("td", "th") else next(numbers)
                style = style._replace(containers=(*style.containers, Container(node.tag, number)))
            if node.tag in ("html", "body") and (tag := node.attrs.get("lang") or node.attrs.get("xml:lang")):
                style = style._replace(language=str(tag))
            stack += [(child, style) for child in (*edge, *reversed(node.children), *edge)]
    yield paragraph


def _runs_in(numbers: str, runs: list[Piece]) -> list[Piece]:
    """Return the runs whose numbers stand in a text of the skeleton."""
    return [runs[int(number)] for number in re.findall(r"\d+", numbers)]


def _inherited(element: Element, style: _Style) -> _Style:
    """Return the style that an element passes on to its children."""
    if (tag := element.tag) in _WITHOUT_NOTES:
        style = style._replace(takes_note=False)
    if tag in _CODE:
        return style._replace(kind=Kind.CODE)
    if re.fullmatch("h[1-6]", tag):
        return style._replace(level=int(tag[1]))
    return style._replace(keeps_lines=True) if tag == "pre" else style


def _is_hidden(element: Element) -> bool:
    """Return whether a browser shows nothing of the element.

    A hidden body counts as shown, because a script will reveal it.
    """
    if element.tag == "dialog" and "open" not in element.attrs:
        return True
    is_switched_off = "hidden" in element.attrs or _NOT_DISPLAYED.search(str(element.attrs.get("style", "")))
    return element.tag in _HIDDEN or (bool(is_switched_off) and element.tag not in ("html", "body"))


def _roles(element: Element) -> str:
    """Return the element's EPUB type, ARIA role and classes as one lower-case string."""
    return " ".join(str(element.attrs.get(name, "")) for name in ("epub:type", "role", "class")).lower()


def _is_page_number(element: Element, runs: list[Piece]) -> bool:
    """Return whether the element holds the number of a printed page.

    Its text must be short, because some books wrap a whole paragraph in such an element.
    """
    return bool(_PAGE_NUMBER.search(_roles(element))) and len(_text_of(element, runs)) <= MAX_PAGE_NUMBER_LENGTH


def _text_of(element: Element, runs: list[Piece]) -> str:
    return "".join(run.text for run in _runs_in(element.text, runs))


def _is_mark(element: Element, last: Piece, runs: list[Piece]) -> bool:
    """Return whether a link, superscript or subscript is a note's mark, such as 3 or [a].

    The alternative is that it is part of a word, as the 2 in mc2 is.
    """
    if not _ENDS_WORD.search(last.text[-3:]):
        return False
    return not re.search(r"[^\W\d_]" if element.tag == "a" else r"[^\W\d_]{3}", _text_of(element, runs))
