"""Splitting a dictionary's article, which is written for the eye, into its senses."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.modeling.markup import plain_text

from .sense import Form, Sense, key_of

MAX_LABEL_WORDS = 4
# XDXF's <k> is the headword, <tr> its sound, and <ex> an example. A table's row is a <tr> too, but it has cells.
_HIDDEN = re.compile(r"<!--.*?-->|<(style|script|k|ex|rref|details)\b[^>]*>.*?</\1>|<tr>[^<]*</tr>", re.I | re.S)
_ITEM = re.compile(r"<(li|def)\b[^>]*>", re.I)
_BREAK = re.compile(r"</?(br|p|div|[ou]l|d[dlt]|tr|h\d|blockquote)\b[^>]*>", re.I)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_NUMBER = re.compile(r"(?:(?P<pos>n|v|adj|adv) )?\d{1,2}[.):](?: |$)")
_ASIDE = re.compile(r'(see( also)?|synonyms?|antonyms?|note|syn)\s*:|"[^"]+" +- |\[\w*\s*\w*\s*\d{4}[^]]*\]$', re.I)
_LABELS = re.compile(r"[(\[<]([^()\[\]<>]+)[)\]>]\s+(?=\w)")
_SOUND = re.compile(r"/[^/]+/")
_GRAMMAR = re.compile(r"<(\w[\w, ]*)>")


@dataclass
class _Draft:
    pos: str | None
    text: str


def entries_of(headwords: Sequence[str], article: str, is_markup: bool) -> Iterator[Sense | Form]:
    """Yield the senses of an article under its first headword, and the other headwords as its forms."""
    word, *others = headwords
    lines, pos, pronunciation = _lines(article, is_markup), None, None
    if len(lines) > 1 and _is_heading(lines[0], word):
        heading, *lines = lines
        pronunciation = sound[0] if (sound := _SOUND.search(heading)) else None
        pos = next((tag for tag in _GRAMMAR.findall(heading) if universal_tag(tag)), None)
    # A line of plain text may have been wrapped, but markup breaks its lines on purpose.
    joint = "; " if is_markup and "\n" not in article.strip() else " "
    for draft in _drafts(lines, pos, joint):
        definition, labels = without_labels(" ".join(re.sub(r"\{([^{}]*)\}", r"\1", draft.text).split()))
        if definition:
            yield Sense(word, definition, pos=draft.pos, labels=labels, pronunciation=pronunciation)
    yield from (Form(other, word, is_variant=True) for other in others if key_of(other) != key_of(word))


def without_labels(definition: str) -> tuple[str, tuple[str, ...]]:
    """Return a definition without the labels in brackets that open it, such as "(dated)", and those labels."""
    labels: list[str] = []
    while match := _LABELS.match(definition):
        parts = [" ".join(part.split()) for part in match[1].split(",")]
        if any(len(part.split()) > MAX_LABEL_WORDS for part in parts):
            break
        labels, definition = labels + parts, definition[match.end() :]
    return definition, tuple(filter(None, labels))


def _lines(article: str, is_markup: bool) -> list[str]:
    """Return the article's lines as plain text. An item of a list becomes a numbered line."""
    if is_markup:
        article = _BREAK.sub("\n", _ITEM.sub("\n1. ", _HIDDEN.sub("", article)))
        article = html.unescape(_TAG.sub("", article))
    lines = [plain_text(line).strip() for line in article.strip().splitlines()]
    # A line that opens with the first number may hold the others too.
    return [
        part
        for line in lines
        for part in (re.split(r" (?=\d{1,2}[.)] )", line) if line[:2] in ("1.", "1)") else [line])
    ]


def _is_heading(line: str, word: str) -> bool:
    """Return whether a line only repeats the headword, perhaps with its sound and its grammar."""
    return key_of(re.split(r"\s[/\\<(\[]", line)[0]) == key_of(word)


def _drafts(lines: list[str], pos: str | None, joint: str) -> list[_Draft]:
    """Return a draft for each numbered sense, or one for each part of speech where nothing is numbered.

    A sense ends at an empty line or at a cross-reference. What follows is comment, and no part of a definition.
    """
    drafts: list[_Draft] = []
    is_open = False
    is_awaited = not any(map(_NUMBER.match, lines))  # What precedes the first number is an etymology or the like.
    for line in lines:
        if number := _NUMBER.match(line):
            pos = number["pos"] or pos
            drafts.append(_Draft(pos, line[number.end() :]))
            is_open, is_awaited = True, False
        elif len(lines) > 1 and len(line) > 1 and (universal_tag(line) or line in ("abbrev", "phrase", "proverb")):
            pos, is_open, is_awaited = line, False, True
        elif _ASIDE.match(line) or not line:
            is_open = is_open and not drafts[-1].text
        elif is_open:
            text = drafts[-1].text
            drafts[-1].text += (joint if text[-1:].isalnum() else " ") + line
        elif is_awaited:
            drafts.append(_Draft(pos, line))
            is_open, is_awaited = True, False
    return drafts or [_Draft(pos, " ".join(lines))]
