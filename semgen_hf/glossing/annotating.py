"""Writing glosses into a document's own source, as insertions that leave all else as it was."""

import html
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from semgen_hf.data.documents import marks
from semgen_hf.data.documents.subtitles import cues_of
from semgen_hf.language.parts_of_speech import name_of
from semgen_hf.modeling.inflections import Span

from .glosses import Gloss, sense_of
from .notes import HINT_WORDS, SUBTITLE_WORDS, note_lines, short_gloss, source_of

Insertion = tuple[int, str]

_LINK_STYLE = "color:inherit;text-decoration:none;border-bottom:1px dotted"
_EPUB_NAMESPACE = 'xmlns:epub="http://www.idpf.org/2007/ops"'
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Neither SubRip nor ASS has escapes, so their markup's characters become others that look alike.
_ASS_LOOKALIKES = str.maketrans("{}\\", "()/")
_LOOKALIKES = _ASS_LOOKALIKES | str.maketrans("<>&", "\u2039\u203a+")


class Mark(NamedTuple):
    """A gloss, and the stretch of the source that carries it."""

    span: Span
    gloss: Gloss


def inserted(source: str, insertions: Iterable[Insertion]) -> str:
    """Return the source with each text at its offset. Texts for one offset keep their order."""
    parts, copied = [], 0
    for offset, text in sorted(insertions, key=lambda insertion: insertion[0]):
        parts += [source[copied:offset], text]
        copied = offset
    return "".join([*parts, source[copied:]])


def html_insertions(source: str, found: Sequence[Mark], hints: bool, epub_version: int | None) -> list[Insertion]:
    """Return a link around each word, and the notes at the end of the body. In EPUB 3 those pop up."""
    insertions, notes = [], []
    namespace = "" if re.search(r"<html\b[^<>]*\bxmlns:epub=", source) else f" {_EPUB_NAMESPACE}"

    def role(name: str) -> str:
        return {None: f' role="doc-{name}"', 2: "", 3: f'{namespace} epub:type="{name}" role="doc-{name}"'}[
            epub_version
        ]

    for number, ((start, end), gloss) in enumerate(found, 1):
        title = "" if epub_version else f' title="{_as_html(note_lines(gloss)[0])}"'
        opening = f'<a class="{marks.WORD}" id="semgen-word-{number}" href="#semgen-note-{number}"'
        opening, closing = f'{opening}{role("noteref")}{title} style="{_LINK_STYLE}">', "</a>"
        if hints and end - start >= len(gloss["word"]):  # Over a part of a word, a hint would tear it apart.
            before, after = _hint(_as_html(short_gloss(gloss, HINT_WORDS)), epub_version)
            opening, closing = before + opening, closing + after
        insertions += [(start, opening), (end, closing)]
        text = f'<a href="#semgen-word-{number}">{_as_html(gloss["lemma"])}</a>{_as_html(_grammar(gloss))}: '
        text += f"{'<br/>'.join(map(_as_html, note_lines(gloss)))} <small>({_as_html(source_of(gloss))})</small>"
        identifier = f'id="semgen-note-{number}"'
        notes.append(
            f"<p {identifier}>{text}</p>"
            if epub_version == 2
            else f"<aside {identifier}{role('footnote')}><p>{text}</p></aside>"
        )
    ends = [match.start() for tag in ("html", "body") for match in re.finditer(rf"(?i)</{tag}\s*>", source)]
    end = max(ends[-1] if ends else len(source), insertions[-1][0]) if notes else 0
    return [*insertions, (end, f'<div class="{marks.NOTES}">{"".join(notes)}</div>')] if notes else []


def markdown_insertions(source: str, found: Sequence[Mark]) -> list[Insertion]:
    """Return a footnote's mark after each word, and the footnotes at the end. Uses of one sense share theirs."""
    numbers: dict[tuple[str, str], int] = {}
    insertions, gap, last = [], _line_end(source) * 2, len(source.rstrip("\r\n"))
    for (_, end), gloss in found:
        is_new = sense_of(gloss) not in numbers
        label = f"[^{marks.FOOTNOTE}{numbers.setdefault(sense_of(gloss), len(numbers) + 1)}]"
        insertions.append((end, label))
        if is_new:
            lemma, lines = _as_markdown(gloss["lemma"]), " \u00b7 ".join(note_lines(gloss))
            text = _as_markdown(f"{_grammar(gloss)}: {lines} ({source_of(gloss)})")
            insertions.append((last, f"{gap}{label}: **{lemma}**{text}"))
    return sorted(insertions, key=lambda insertion: (insertion[0], insertion[1].startswith(gap)))


def subtitle_insertions(source: str, found: Sequence[Mark], format: str) -> list[Insertion]:
    """Return a further line for each cue that has glossed words."""
    ends = sorted(cue.text_end for cue in cues_of(source, format))
    notes = defaultdict(list)
    for (start, _), gloss in found:
        notes[ends[bisect_left(ends, start)]].append(f"{gloss['lemma']} = {short_gloss(gloss, SUBTITLE_WORDS)}")
    line_end = _line_end(source)
    return [
        (end, _cue_line(" ".join(_CONTROL.sub(" ", "; ".join(texts)).split()), format, line_end))
        for end, texts in notes.items()
    ]


def _cue_line(text: str, format: str, line_end: str) -> str:
    if format == "vtt":  # Some players obey the tags of ASS here too.
        return f"{line_end}<{marks.VTT_CLASS}>{html.escape(text, quote=False).translate(_ASS_LOOKALIKES)}</c>"
    if format == "ass":
        return marks.ASS_STYLE + text.translate(_LOOKALIKES)
    return f'{line_end}<font color="{marks.SRT_COLOUR}">{text.translate(_LOOKALIKES)}</font>'


def _hint(text: str, epub_version: int | None) -> tuple[str, str]:
    """Return what stands before and after a word to put the text above it. EPUB 2 has no element for that."""
    if epub_version == 2:
        small = f'<span class="{marks.HINT_TEXT}" style="display:ruby-text;font-size:55%">{text}</span>'
        return f'<span class="{marks.HINT}" style="display:ruby">', f"{small}</span>"
    return f'<ruby class="{marks.HINT}" style="ruby-align:center">', f'<rt class="{marks.HINT_TEXT}">{text}</rt></ruby>'


def _grammar(gloss: Gloss) -> str:
    details = ", ".join(filter(None, [name_of(gloss["pos"]), gloss["pronunciation"]]))
    return f" ({details})" * bool(details)


def _line_end(source: str) -> str:
    return match[0] if (match := re.search(r"\r\n?|\n", source)) else "\n"


def _as_html(text: str) -> str:
    """Return the text escaped and in ASCII, which suits any page's encoding."""
    return html.escape(_CONTROL.sub(" ", text)).encode("ascii", "xmlcharrefreplace").decode()


def _as_markdown(text: str) -> str:
    return re.sub(r"[][\\`*_{}<>|~&$@^]|:(?=\S)|(?<=www)\.", r"\\\g<0>", re.sub(r"\s+", " ", _CONTROL.sub(" ", text)))
