"""A paragraph's sentences as the models should read them, with the traces of typesetting removed."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

from semgen_hf.language.language import Language
from semgen_hf.modeling.inflections import Span

from .paragraph import Kind, Paragraph, Piece

MAX_SENTENCE = 600  # Characters. A longer one is read in parts.
# The parts around a hyphen are joined if the whole word is at most this much rarer than the rarer part (Zipf scale).
JOINED_ZIPF_GAP = 2

_SMALL_CAPITALS = {
    chr(code): name[-1].lower()
    for code in (*range(0x250, 0x2B0), *range(0x1D00, 0x1D2C), 0xA730, 0xA731, 0xA7AF)
    if regex.fullmatch("LATIN LETTER SMALL CAPITAL [A-Z]", name := unicodedata.name(chr(code), ""))
}
_LIGATURES = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in (0x17F, *range(0xFB00, 0xFB07))}
_SAME_LENGTH = str.maketrans(
    dict(zip("\u2018\u2019\u02bc\u201c\u201d\u00a0\u2010\u2011\r", "'''\"\" -- ", strict=True))
)
_TYPESETTING = regex.compile(
    r"(?P<hyphen>(?<=\p{L})[-\u00ad][^\S\n]*\s[^\S\n]*(?=\p{L}))"
    r"|(?P<invisible>[\p{Cf}\u034f\0]+)"
    rf"|(?P<letter>[{''.join([*_LIGATURES, *_SMALL_CAPITALS])}])"
)
_WORD_BEFORE, _WORD_AFTER = regex.compile(r"(?r)\p{L}+"), regex.compile(r"\p{L}+")
_PART = regex.compile(rf"\S.{{0,{MAX_SENTENCE}}}(?<!\s)(?!\S)|\S{{1,{MAX_SENTENCE}}}", regex.DOTALL)


class Sentence(NamedTuple):
    """A sentence, or one part of a very long sentence, and its position in its paragraph."""

    text: str
    prose: Paragraph  # The prose of the whole paragraph, with offsets into that paragraph's text
    start: int  # The sentence's offset in `prose`

    def place_of(self, start: int, end: int) -> Span | None:
        """Return where `text[start:end]` stands in the paragraph's text, or None if it is code."""
        return self.prose.in_source(self.start + start, self.start + end)


def prose_of(paragraph: Paragraph, language: Language) -> Paragraph:
    """Return the paragraph with split words joined and quotes straightened, and without speakers and note marks."""
    return _mended(_without_marks(paragraph.at(0)), language)


def sentences_in(prose: Paragraph, language: Language) -> Iterator[Sentence]:
    """Yield the sentences of what `prose_of` returned. A very long sentence comes in several parts."""
    for start, end in language.sentences(prose.text):
        for part in _PART.finditer(prose.text, start, end):
            yield Sentence(part[0], prose, part.start())


def _without_marks(paragraph: Paragraph) -> Paragraph:
    """Return only the prose and code of a paragraph, with plain quotes, hyphens and spaces.

    A mark that stood directly between two words leaves a space, but a page number leaves nothing.
    """
    pieces, text = [], paragraph.text
    for piece in paragraph.pieces:
        if piece.kind in (Kind.PROSE, Kind.CODE):
            pieces.append(piece._replace(text=piece.text.translate(_SAME_LENGTH)))
        elif piece.kind is Kind.PAGE_NUMBER:
            continue
        elif pieces and pieces[-1].text[-1:].isalnum() and text[piece.end : piece.end + 1].isalnum():
            pieces.append(Piece(" ", piece.start, piece.end))
    return Paragraph(pieces)


def _mended(paragraph: Paragraph, language: Language) -> Paragraph:
    """Return the paragraph with split words joined, invisible characters removed and special letters made plain."""
    pieces, copied_to = [], 0
    for match in _TYPESETTING.finditer(paragraph.text):
        replaced = paragraph.between(*match.span())
        pieces += paragraph.between(copied_to, match.start())
        if text := _replacement(match, language):
            pieces.append(Piece(text, replaced[0].start, replaced[-1].end, replaced[0].kind))
        copied_to = match.end()
    return Paragraph(pieces + paragraph.between(copied_to, len(paragraph.text))) if copied_to else paragraph


def _replacement(match: regex.Match, language: Language) -> str:
    """Return the text that should take the place of a match of `_TYPESETTING`."""
    if match["letter"]:
        return _LIGATURES.get(match[0]) or _SMALL_CAPITALS[match[0]]
    if match["invisible"] or match[0].startswith("\u00ad"):
        return ""
    before = _WORD_BEFORE.match(match.string, 0, match.start())[0]  # type: ignore[index]  # The pattern saw a letter.
    after = _WORD_AFTER.match(match.string, match.end())[0]  # type: ignore[index]
    whole, *parts = map(language.zipf, (before + after, before, after))
    is_line_end = "\n" in match[0]
    goes_on = after.islower() or (before + after).isupper()
    if goes_on and whole >= min(parts) - JOINED_ZIPF_GAP and (whole or (is_line_end and not all(parts))):
        return ""
    return "-" if is_line_end and not language.may_follow_hanging_hyphen(after) else match[0]
