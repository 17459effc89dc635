"""Text as people paste it: with HTML, Anki's clozes, ligatures and stray punctuation."""

import html
import re
import unicodedata

_LIGATURES = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "\u00ad\u200b\ufeff") | str.maketrans(_LIGATURES)

# Only the names that HTML defines are tags, so that "a<b and c>d" and "List<String>" stay text.
_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+))*\s*/?>"""
_BLOCKS = "blockquote|br|dd|div|dl|dt|h[1-6]|hr|li|ol|p|s|table|tbody|td|th|tr|ul"  # <s> is a corpus's sentence.
_INLINE = "a|abbr|big|cite|code|em|font|i|img|q|rb|ruby|small|span|sub|sup|u|wbr"
# These stand around a bold word or a cloze. Unicode reserves them for a program's internal use.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_RULES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (rf"<!--[^<]*?-->|<(style|script|rt){_ATTRIBUTES}[^<]*</\1>|\[sound:[^\[\]]*\]", ""),
        (rf"</?(?:{_BLOCKS}){_ATTRIBUTES}", " "),
        (rf"</?(?:{_INLINE}){_ATTRIBUTES}", ""),
        (rf"<(?:b|strong|mark){_ATTRIBUTES}", _OPEN),
        (r"</(?:b|strong|mark)\s*>", _CLOSE),
        (r"\{\{c\d+::([^{}]*?)(?:::[^{}]*)?\}\}", rf"{_OPEN}\1{_CLOSE}"),
        (r"(?<![\w*])\*\*(\w[^*]*)\*\*(?![\w*])", rf"{_OPEN}\1{_CLOSE}"),
    ]
]
_MAY_HAVE_MARKUP = re.compile(r"[<&]|\{\{|\*\*|\[sound:")
_ENTITY = re.compile(r"&(?:[a-z][a-z\d]{1,30}|#\d{1,7}|#x[\da-f]{1,6});", re.IGNORECASE)
_MARKED = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")

_EDGE = r"""[\s,;:!?"'()\[\]{}*\u2026\u2013\u2014\u00ab\u00bb\u201e\u00bf\u00a1\u3001\u3002\uff0c]"""
_SELECTION = re.compile(rf"{_EDGE}*(.*?[^\W_][+#-]*)(\.?)(?:{_EDGE}|\.)*", re.DOTALL)
_POSSESSIVE = re.compile(r"(?<=\w\w)(?<!\bit)(?<!\bhe)(?<!\bshe)(?<!\blet)(?<!\bthat)(?<!\bwho)'s$", re.IGNORECASE)


def plain_text(text: str) -> str:
    """Return the text in one form, however it was saved.

    That form has composed accents, straight quotes and single spaces, and no ligatures or invisible marks.
    """
    return re.sub(r"\s+", " ", unicodedata.normalize("NFC", text).translate(_PLAIN))


def without_markup(text: str) -> str:
    """Return what a reader sees of the text, as plain text."""
    return "".join(marked_parts(text))


def marked_parts(text: str) -> list[str]:
    """Return the text without its markup, in parts of which every second one was bold or a cloze."""
    if not _MAY_HAVE_MARKUP.search(text):
        return [plain_text(text)]
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    text = plain_text(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    # A space at the edge of a mark moves outside it.
    text = re.sub(f" ?{_OPEN} ", f" {_OPEN}", re.sub(f" {_CLOSE} ?", f"{_CLOSE} ", text))
    return [part.replace(_OPEN, "").replace(_CLOSE, "") for part in _MARKED.split(text)]


def word_within(selection: str) -> slice:
    """Return the slice that holds the word in a selection such as `"Harbour,` or `sailor's`.

    `U.S.`, `C++` and `give (up)` stay whole.
    """
    match = _SELECTION.fullmatch(selection)
    if not match or match[1].count("(") != match[1].count(")"):
        return slice(0, len(selection))
    if "." in match[1]:
        return slice(match.start(1), match.end(2))
    return slice(match.start(1), match.start(1) + len(_POSSESSIVE.sub("", match[1])))
