"""The marks by which our glosses are known in a document. They are taken out before it is read, so none is doubled."""

import re

WORD, HINT, HINT_TEXT, NOTES = "semgen-word", "semgen-hint", "semgen-hint-text", "semgen-notes"
SRT_COLOUR, VTT_CLASS, FOOTNOTE = "#ffe08b", "c.semgen", "semgen-"
ASS_STYLE = r"\N{\r\p0\fscx75\fscy75\c&H8BE0FF&}"  # A new line, small and yellow
_LINE_END = r"(?:\r\n?|\n)"


def _element(name: str, content: str) -> re.Pattern[str]:
    return re.compile(rf"<(?P<tag>\w+)\b[^<>]*\bclass=[\"']{name}[\"'][^<>]*>{content}</(?P=tag)>", re.DOTALL)


_MARKS = {
    "html": [
        _element(NOTES, "(?P<kept>).*?"),
        _element(HINT_TEXT, "(?P<kept>)[^<]*"),
        _element(WORD, "(?P<kept>[^<]*)"),
        _element(HINT, "(?P<kept>[^<]*)"),
    ],
    "markdown": [re.compile(rf"(?P<kept>)(?:{_LINE_END}{{2}}\[\^{FOOTNOTE}\d+\]: [^\r\n]*|\[\^{FOOTNOTE}\d+\])")],
    "srt": [re.compile(rf'(?P<kept>){_LINE_END}<font color="{SRT_COLOUR}">[^<\r\n]*</font>')],
    "vtt": [re.compile(rf"(?P<kept>){_LINE_END}<{re.escape(VTT_CLASS)}>[^<\r\n]*</c>")],
    "ass": [re.compile(rf"(?P<kept>){re.escape(ASS_STYLE)}[^\r\n]*")],
}


def without_glosses(source: str, format: str) -> str:
    """Return a document's source as it was before we glossed it."""
    for mark in _MARKS.get(format, ()) if format != "html" or "semgen" in source else ():
        source = mark.sub(r"\g<kept>", source)
    return source
