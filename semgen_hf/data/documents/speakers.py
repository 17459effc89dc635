"""The marks that open a speech in subtitles, plays and transcripts."""

import regex

_NAME = r"\p{Lu}[\p{L}.'\u2019-]{0,30}(?: (?:\p{Lu}[\p{L}.'\u2019-]{0,30}|#?\d{1,2})){0,2}"
# This matches "Wren: ", "FLETCHER (off): " or "[Pike] " before the words of a speech.
LABEL = regex.compile(
    rf"(?:(?P<name>{_NAME})(?: ?[(\[][^()\[\]\n]{{1,30}}[)\]])? ?:(?!\S)|[(\[](?P<name>{_NAME})[)\]])[^\S\n]*"
)
LABEL_IN_A_PLAY = regex.compile(r"(?P<name>(?!(?:MRS?|MS|DR|ST)\.)\p{Lu}{2,30}(?: \p{Lu}{2,30}){0,2}\.)(?!\S)[^\S\n]*")
DASH = regex.compile(r"[^\S\n]*(?:>>+|[-\u2010\u2013\u2014](?![-\d]))[^\S\n]*")
SENTENCE_END = regex.compile(r"""[.!?\u2026]["'\u2019\u201d)\]*_]*\s*$""")


def ends_sentence(line: str) -> bool:
    return bool(SENTENCE_END.search(line.rstrip()[-10:]))
