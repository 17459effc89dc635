"""The paragraphs of Markdown.

The parser reports only which lines a block covers, so its inline rules are wrapped to record offsets within a block.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import turbohtml
from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.container import container_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from .html import BLOCKS, CONTAINERS, MAX_CONTAINERS, html_paragraphs
from .paragraph import Container, Kind, Paragraph, Piece, line_starts, with_text

MAX_NESTING = 120  # Each level of a list counts as two. Past this depth, the parser drops the rest of the text.
_PLAIN_TEXT = re.compile(r"[^\n!#$%&*+\-:<=>@\[\\\]^_`{}~]*[^\s!#$%&*+\-:<=>@\[\\\]^_`{}~]")
# No reader sees a file's front matter, in YAML or TOML, or the id after a heading.
_METADATA = re.compile(
    r"\A(---|\+\+\+)\s*\n(?=[\w-]+ ?[:=])(?s:.*?)^\1[ \t\r]*$|\{#[\w:.-]+\}(?=[ \t\r]*$)", re.MULTILINE
)

Rule = Callable[[StateInline, bool], bool]


def markdown_paragraphs(source: str) -> Iterator[Paragraph]:
    """Return the paragraphs of Markdown, without its front matter and the ids of its headings."""
    return with_text(_paragraphs(_METADATA.sub(lambda hidden: re.sub(r"\S", " ", hidden[0]), source)))


def _paragraphs(source: str) -> Iterator[Paragraph]:
    """Yield a paragraph for each block of text or code, with offsets into the source."""
    tokens = _parser().parse(source)
    starts = [*line_starts(source), len(source)]
    read_to, column, containers = 0, 0, list[Container]()
    for number, token in enumerate(tokens):
        if token.tag in CONTAINERS and token.nesting == 1:
            column = column + 1 if token.tag in ("td", "th") else -1
            containers.append(Container(token.tag, number if column < 0 else column))
        elif token.tag in CONTAINERS and token.nesting == -1:
            containers.pop()
        if token.nesting == 1 and token.level >= MAX_NESTING - 1:
            line = token.map[0] + 1 if token.map else "?"
            raise ValueError(f"Line {line} is nested over {MAX_NESTING // 2 - 1} lists or quotes deep. Indent it less.")
        if not (token.map and token.content.strip()) or _is_added_title(tokens, number):
            continue
        start, end = (starts[min(line, len(starts) - 1)] for line in token.map)
        if token.type not in ("inline", "html_block"):
            yield Paragraph([Piece(token.content, start, end, Kind.CODE)])
            continue
        content = locate(token.content, source, max(start, read_to), end)  # The cells of a table share their line.
        read_to = content.pieces[-1].end
        if token.type == "html_block":
            for paragraph in html_paragraphs(token.content):  # Markdown's footnotes do not work in HTML.
                paragraph.pieces = [piece._replace(takes_note=False) for piece in paragraph.pieces]
                yield _in_source(paragraph, content)
        else:
            opening = tokens[number - 1]
            level = (
                int(opening.tag[1]) if opening.type == "heading_open" else 6 * (opening.type == "admonition_title_open")
            )
            pieces, within = _inline_pieces(token.children or []), tuple(containers[:MAX_CONTAINERS])
            yield _in_source(Paragraph(pieces, level, containers=within), content)


def _is_added_title(tokens: list[Token], number: int) -> bool:
    """Return whether the token is a call-out, or a title that the parser made up for one, as "Note" for "!!! note"."""
    if tokens[number].type == "admonition_open":
        return True
    return tokens[number - 1].type == "admonition_title_open" and '"' not in tokens[number - 2].info


def locate(content: str, source: str, start: int, end: int) -> Paragraph:
    """Return a block's content as pieces with their offsets in `source[start:end]`.

    Each part has to be searched for, because the parser has removed indents, list marks and the escapes of bars.
    """
    pieces: list[Piece] = []
    for part in re.findall(r"[^\s|\ufffd][^\n|\ufffd]*|.", content, re.DOTALL):
        offset = -1 if part.isspace() else source.find(part, start, end)
        pieces.append(Piece(part, start, start) if offset < 0 else Piece(part, offset, offset + len(part)))
        start = pieces[-1].end
    return Paragraph(pieces)


def _in_source(paragraph: Paragraph, content: Paragraph) -> Paragraph:
    """Return the paragraph with its offsets translated from the block's content to the source."""
    pieces: list[Piece] = []
    for piece in paragraph.pieces:
        parts = content.between(piece.start, piece.end)
        last_end = pieces[-1].end if pieces else content.pieces[0].start
        if parts and piece.text == content.text[piece.start : piece.end]:
            pieces += [part._replace(kind=piece.kind, takes_note=piece.takes_note) for part in parts]
        else:
            start, end = (parts[0].start, parts[-1].end) if parts else (last_end, last_end)
            pieces.append(piece._replace(start=start, end=end))
    return replace(paragraph, pieces=pieces)


def _inline_pieces(tokens: list[Token]) -> list[Piece]:
    """Return the pieces that a block's inline tokens show, with offsets into the block's content."""
    pieces: list[Piece] = []
    links = 0
    for token in tokens:
        start, end = token.meta.get("span", (0, 0))
        links += token.nesting * (token.tag == "a")
        if token.type in ("plain_text", "text_special"):
            pieces.append(Piece(token.content, start, end, takes_note=not links))
        elif token.type in ("text", "code_inline", "math_inline"):  # What is left as text is punctuation or an address.
            is_code = token.type != "text" or any(map(str.isalpha, token.content))
            pieces.append(Piece(token.content, start, end, Kind.CODE if is_code else Kind.PROSE))
        elif token.type in ("softbreak", "hardbreak"):
            is_kept = token.type == "hardbreak" or (pieces and pieces[-1].text.endswith("-"))
            pieces.append(Piece("\n" if is_kept else " ", start, end))
        elif token.type == "footnote_ref":
            pieces.append(Piece("", start, end, Kind.NOTE_MARK))
        elif token.type == "html_inline":
            tag = next(turbohtml.tokenize(token.content)).tag
            if tag == "br" or tag in BLOCKS:
                pieces.append(Piece("\n", start, end))
            elif tag in ("sup", "sub", "rt"):  # It ends the word before it.
                pieces.append(Piece("", start, end, Kind.NOTE_MARK))
    return pieces


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable(["table", "strikethrough"])
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True).use(admon_plugin)
    parser.use(container_plugin, "call_out", validate=lambda *_: True)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False)
    parser.disable("text_join")
    for name, rule in (("text", _plain_text), ("escape", rules_inline.escape), ("entity", rules_inline.entity)):
        parser.inline.ruler.at(name, _noting_its_span(rule))
    return parser


def _plain_text(state: StateInline, silent: bool) -> bool:
    """Consume a run of plain text, and return whether there was one.

    This replaces the parser's rule for text, whose runs would be merged and lose their offsets.
    """
    run = _PLAIN_TEXT.match(state.src, state.pos, state.posMax)
    if run:
        if not silent:
            state.push("plain_text", "", 0).content = run[0]
        state.pos = run.end()
    return bool(run)


def _noting_its_span(rule: Rule) -> Rule:
    """Wrap an inline rule so that it records the span that it consumed in its token's `meta`."""

    def noting(state: StateInline, silent: bool) -> bool:
        start, has_matched = state.pos, rule(state, silent)
        if has_matched and not silent:
            state.tokens[-1].meta["span"] = (start, state.pos)
        return has_matched

    return noting
