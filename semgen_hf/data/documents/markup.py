"""The paragraphs of HTML, Markdown and subtitles."""

import html
import re
from collections.abc import Iterator
from html.parser import HTMLParser

import pysubs2
from markdown_it import MarkdownIt
from markdown_it.token import Token

from .paragraph import Paragraph, Piece, Tracer

_HIDDEN = {"title", "script", "style", "template", "noscript", "svg", "rt", "select", "textarea"}
_CODE = {"code", "kbd", "samp", "math"}
_INLINE = re.compile(r"a|abbr|b|bd[io]|big|cite|del|dfn|em|font|i|img|ins|mark|q|ruby|s|small|span|strong|time|u|wbr")
_APART = {"br": "\n", "sub": "\u200b", "sup": "\u200b"}  # A footnote's mark is no part of its word.
_LINK_END = r"\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])?"


class _Reader(HTMLParser):
    def __init__(self, source: str, offset: int) -> None:
        super().__init__()
        self.source, self.shift, self.lines = source, offset, _line_starts(source)
        self.paragraphs, self.within = [Paragraph()], dict.fromkeys([*_HIDDEN, *_CODE, "pre"], 0)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _APART:
            place = self.shift + self._place()
            self.paragraphs[-1].add(Piece(_APART[tag], place, place))
        self._pass(tag, 1)
        self.paragraphs[-1].is_heading |= bool(re.fullmatch("h[1-6]", tag))

    def handle_endtag(self, tag: str) -> None:
        self._pass(tag, -1)

    def handle_data(self, data: str) -> None:
        if any(self.within[tag] for tag in _HIDDEN):
            return
        start, is_prose = self._place(), not any(self.within[tag] for tag in _CODE)
        end = start + 1 if data == "<" else self.source.find("<", start + 1) % (len(self.source) + 1)
        for part in re.compile(r"&#?\w+;?|&|[^&]+").finditer(self.source, start, end):
            text = html.unescape(part[0] if self.within["pre"] else part[0].replace("\n", " "))
            self.paragraphs[-1].add(Piece(text, self.shift + part.start(), self.shift + part.end(), is_prose))

    def _pass(self, tag: str, depth: int) -> None:
        if tag in self.within:
            self.within[tag] = max(0, self.within[tag] + depth)
        if not (tag in _HIDDEN or tag in _CODE or tag in _APART or _INLINE.fullmatch(tag)):
            self.paragraphs.append(Paragraph())

    def _place(self) -> int:
        line, column = self.getpos()
        return self.lines[line - 1] + column


def html_paragraphs(source: str, offset: int = 0) -> Iterator[Paragraph]:
    reader = _Reader(source, offset)
    reader.feed(source)
    reader.close()
    return (paragraph for paragraph in reader.paragraphs if paragraph.text.strip())


def markdown_paragraphs(source: str) -> Iterator[Paragraph]:
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("text_join").parse(source)
    lines, tracer = [*_line_starts(source), len(source)], Tracer(source)
    for number, token in enumerate(tokens):
        if not (token.map and token.content.strip()):
            continue
        start, tracer.limit = (lines[line] for line in token.map)
        tracer.place = max(tracer.place, start)  # The cells of a table share their line.
        if token.type == "html_block":
            yield from html_paragraphs(source[start : tracer.limit], start)
        elif token.type == "inline":
            pieces = [piece for child in token.children or () for piece in _inline(child, tracer)]
            yield Paragraph(tokens[number - 1].type == "heading_open").add(*pieces)
        else:
            yield Paragraph().add(Piece(token.content, start, tracer.limit, is_prose=False))


def _inline(token: Token, tracer: Tracer) -> Iterator[Piece]:
    if token.type in ("text", "code_inline"):
        yield from tracer.pieces(token.content, is_prose=token.type == "text")
    elif token.type == "text_special":  # An entity or an escape
        yield Piece(token.content, *tracer.skip(re.escape(token.markup)))
    elif token.type in ("softbreak", "hardbreak"):
        yield from tracer.pieces(" " if token.type == "softbreak" else "\n")
    elif token.type == "html_inline":
        tracer.skip(re.escape(token.content))
        yield from tracer.pieces("\n" * token.content.lower().startswith("<br"))
    elif token.type in ("link_close", "image") and token.markup != "autolink":
        tracer.skip(_LINK_END)


def subtitle_paragraphs(source: str) -> Iterator[Paragraph]:
    """A sentence may run over several cues."""
    tracer, paragraph = Tracer(source), Paragraph()
    for cue in pysubs2.SSAFile.from_string(source, "vtt" if source.startswith("WEBVTT") else "srt"):
        tracer.skip(r"\d\s*-+>.*(?:\s*<[^<>]*>)*")
        paragraph.add(*tracer.pieces(cue.plaintext + "\n"))
        if re.search(r"[.!?\])\u266a]\W*$", cue.plaintext[-20:]):
            yield paragraph
            paragraph = Paragraph()
    if paragraph.text.strip():
        yield paragraph


def _line_starts(source: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer("\n", source))]
