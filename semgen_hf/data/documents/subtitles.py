"""The paragraphs of SubRip, WebVTT and ASS subtitles.

The formats are parsed here because their libraries keep no offsets into the source.
"""

import html
import re
import warnings
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .paragraph import Kind, Paragraph, Piece, with_text
from .speakers import DASH, LABEL

MIN_LINES_TO_SHOW_A_STYLE = 2
OPENINGS = {
    "vtt": re.compile(r"[\s\ufeff]*WEBVTT\b"),
    "ass": re.compile(r"[\s\ufeff]*\[Script Info\]", re.IGNORECASE),
    "srt": re.compile(r"[\s\ufeff]*(\d+\s+)?\d+:\d\d:\d\d([,.:]\d+)? *-+>"),
}
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_TIMING = re.compile(r"\s*(\d+:[\d:,. ]*?)\s*(?:-+ ?>|\u2014>|\u2192)\s*(\d+:[\d:,.]*)")
_ENTITY = r"(?P<entity>&#?\w+;)"
# SubRip has no specification. Players obey these tags, and show any other text in angle brackets.
_SRT_MARKUP = re.compile(
    rf"(?P<space><br\s*/?>|\\[Nh])|<\s*/?\s*(?:[biusc]|em|strong|font|span)\b(?:\s*/?|\.[^<>]*|\s[^<>=]*=[^<>]*)>|\{{(?:\\|[ycfs]:)[^{{}}]*\}}|{_ENTITY}",
    re.IGNORECASE,
)
_VTT_MARKUP = re.compile(
    rf"<rt\b[^<>]*>(?:(?!</rt>|</ruby>|<rt\b).)*|(?P<voice><v\b[^<>]*>)|(?P<space><br\s*/?>)|<[^<>\s][^<>]*>|\{{\\[^{{}}]*\}}|{_ENTITY}"
)
# After \p1, the text is a drawing until \p0.
_ASS_MARKUP = re.compile(r"\{[^{}]*\\p[1-9][^{}]*\}[^{]*|\{[^{}]*\}|(?P<break>\\N)|(?P<space>\\[nh])")
_CLOSES = re.compile(r"[.!?\])\u266a]\W*$")


class Cue(NamedTuple):
    """One subtitle: the lines that are on the screen together, and their times."""

    start: str  # The times as they are written
    end: str
    lines: list[Paragraph]
    text_end: int = 0  # The offset in the source after its text and markup


def subtitle_paragraphs(source: str, format: str) -> Iterator[Paragraph]:
    return _speeches(cues_of(source, format))


def true_format(source: str, format: str) -> str:
    """Return the format that a SubRip file's opening shows, since converters often keep a file's old name."""
    return next((other for other in ("vtt", "ass") if format == "srt" and OPENINGS[other].match(source)), format)


def cues_of(source: str, format: str) -> list[Cue]:
    return {"srt": _srt_cues, "vtt": _vtt_cues, "ass": _ass_cues}[true_format(source, format)](source)


def _srt_cues(source: str) -> list[Cue]:
    lines = list(_LINE.finditer(source))
    timings = [(number, timing) for number, line in enumerate(lines) if (timing := _TIMING.match(line[1]))]
    if timings:
        _warn_of_strays([line for line in lines[: timings[0][0]] if re.search(r"[^\W\d]", line[1])])
    cues = []
    for (number, timing), end in zip(timings, [*(number for number, _ in timings[1:]), None], strict=False):
        shown = [line for line in lines[number + 1 : end] if line[1].strip()]
        if end and shown and shown[-1][1].strip("\ufeff \t").isdigit():  # The next cue's number
            shown.pop()
        cues.append(_cue(timing, source, [line.span(1) for line in shown], _SRT_MARKUP))
    return cues


def _vtt_cues(source: str) -> list[Cue]:
    """Return the cues of WebVTT subtitles, without the header, notes, styles, regions and cue names."""
    cues, strays = [], []
    for block in _vtt_blocks(source):
        timing_line = next((number for number, line in enumerate(block[:2]) if _TIMING.match(line[1])), None)
        if timing_line is not None:
            spans = [line.span(1) for line in block[timing_line + 1 :]]
            cues.append(_cue(_TIMING.match(block[timing_line][1]), source, spans, _VTT_MARKUP))  # type: ignore[arg-type]
        elif not re.match(r"\ufeff?(WEBVTT|NOTE|STYLE|REGION)(\s|$)", block[0][1]):
            strays += [line for line in block if line[1].strip()]
    if cues:
        _warn_of_strays(strays)
    return cues


def _vtt_blocks(source: str) -> list[list[re.Match[str]]]:
    """Return the lines in blocks, split at each empty line and before a cue that has no empty line above it.

    A line of spaces counts as text, unless a cue follows it.
    """
    blocks: list[list[re.Match[str]]] = [[]]
    for line in _LINE.finditer(source):
        block = blocks[-1]
        if not line[1]:
            blocks.append([])
        elif _TIMING.match(line[1]) and block and (len(block) > 1 or _TIMING.match(block[0][1])):
            has_name = (
                len(block) > 1 and not block[-2][1].strip() and not _TIMING.match(block[max(0, len(block) - 3)][1])
            )
            blocks.append([block.pop(), line] if has_name or block[-1][1].strip().isdigit() else [line])
        elif block or line[1].strip():
            block.append(line)
    return [block for block in blocks if block]


def _ass_cues(source: str) -> list[Cue]:
    """Return the cues of ASS or SSA subtitles.

    The text is the last field of a Dialogue line, and may hold commas.
    """
    fields = ["layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text"]
    cues, strays = [], []
    for line in _LINE.finditer(source):
        kind, _, values = (part.strip().lower() for part in line[1].partition(":"))
        names = [name.strip() for name in values.split(",")]
        if kind == "format" and names[-1] == "text" and {"start", "end"} <= set(names):
            fields = names
        elif kind == "dialogue":
            event = dict(zip(fields, line[1].split(",", len(fields) - 1), strict=False))
            if "text" in event:
                lines = _shown(source, line.end(1) - len(event["text"]), line.end(1), _ASS_MARKUP)
                cues.append(Cue(event["start"].strip(), event["end"].strip(), list(with_text(lines)), line.end(1)))
            else:
                strays.append(line)
    _warn_of_strays(strays)
    return cues


def _warn_of_strays(lines: list[re.Match[str]]) -> None:
    """Warn about the lines that belong to no cue, if there are any."""
    if lines:
        number = lines[0].string.count("\n", 0, lines[0].start()) + 1
        first = f"The first is line {number}: {lines[0][1][:40]!r}"
        warnings.warn(f"Some lines belong to no cue, and are not read: {len(lines)} in all. {first}", stacklevel=2)


def _cue(timing: re.Match[str], source: str, spans: list[tuple[int, int]], markup: re.Pattern[str]) -> Cue:
    lines = (line for start, end in spans for line in _shown(source, start, end, markup))
    return Cue(timing[1], timing[2], list(with_text(lines)), spans[-1][1] if spans else 0)


def _shown(source: str, start: int, end: int, markup: re.Pattern[str]) -> Iterator[Paragraph]:
    """Yield the lines that a player shows for a stretch of the source."""
    pieces: list[Piece] = []
    for match in markup.finditer(source, start, end):
        pieces.append(Piece(source[start : match.start()], start, match.start()))
        start = match.end()
        if match.lastgroup in ("entity", "space"):
            pieces.append(Piece(html.unescape(match[0]) if match.lastgroup == "entity" else " ", *match.span()))
        elif match.lastgroup in ("break", "voice"):
            yield Paragraph(pieces)
            pieces = []
    yield Paragraph([*pieces, Piece(source[start:end], start, end)])


def _new_lines(cues: list[Cue]) -> Iterator[tuple[Paragraph, bool]]:
    """Yield each line, and whether it is the first new line of its cue.

    Rolling captions repeat the lines that stay on the screen. Those repeats are skipped.
    """
    for previous, cue in pairwise([Cue("", "", []), *cues]):
        old, new = ([line.text.strip() for line in shown.lines] for shown in (previous, cue))
        is_rolling = cue.start in (previous.end, previous.start)
        repeated = next((count for count in range(min(len(old), len(new), 4), 0, -1) if old[-count:] == new[:count]), 0)
        yield from ((line, number == 0) for number, line in enumerate(cue.lines[repeated * is_rolling :]))


def _speeches(cues: list[Cue]) -> Iterator[Paragraph]:
    """Yield the cues' lines joined into paragraphs. A sentence may run over several cues, but not over two speakers."""
    lines = list(_new_lines(cues))
    # Lyrics open each line with a capital. They keep their line ends, or those words would pass for names.
    continuing = [line.text.lstrip()[0] for (above, _), (line, _) in pairwise(lines) if not _closes(above)]
    capitals = sum(map(str.isupper, continuing))
    joint = "\n" if capitals >= max(MIN_LINES_TO_SHOW_A_STYLE, len(continuing) / 2) else " "
    pieces: list[Piece] = []
    above = None
    for line, opens_cue in lines:
        marks = _opening_marks(line)
        if above and (marks or (opens_cue and _closes(above))):
            yield Paragraph(pieces)
            pieces = []
        elif above:
            pieces.append(Piece("\n" if pieces[-1].text.endswith("-") else joint, pieces[-1].end, pieces[-1].end))
        opening = sum(len(mark.text) for mark in marks) or len(line.text) - len(line.text.lstrip())
        pieces += [*marks, *line.between(opening, len(line.text.rstrip()))]
        above = line
    if pieces:
        yield Paragraph(pieces)


def _closes(line: Paragraph) -> bool:
    """Return whether the line ends a sentence, a remark in brackets or a line of a song."""
    return bool(_CLOSES.search(line.text[-20:]))


def _opening_marks(line: Paragraph) -> list[Piece]:
    """Return the dash and the speaker's label that open a line.

    A word in brackets that is alone in its line, such as "[Laughter]", is not a label.
    """
    dash_end = dash.end() if (dash := DASH.match(line.text)) else 0
    label = LABEL.match(line.text, dash_end or len(line.text) - len(line.text.lstrip()))
    speech = line.text[label.end() :].strip() if label else ""
    # Lower case after the colon suggests a sentence and not a label, as in "Scoundrel: that is what he is".
    is_label = label and (":" in label[0] or speech) and not (speech[:1].islower() and not label["name"].isupper())
    return [
        *(piece._replace(kind=Kind.NOTE_MARK) for piece in line.between(0, dash_end)),
        *(
            piece._replace(kind=Kind.SPEAKER)
            for piece in (line.between(dash_end, label.end()) if label and is_label else ())
        ),
    ]
