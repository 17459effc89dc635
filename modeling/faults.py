"""The kinds of fault in a definition that can be seen without knowing the word."""

import re

from .word_table import WordTable

# A table with fewer words cannot tell an invented word from a rare one.
MIN_KNOWN_WORDS = 20_000
_MAY_REPEAT = {"from", "into", "more", "someone", "something", "than", "that", "their", "which", "with"}


def count_faults(text: str, context: str, table: WordTable | None) -> int:
    """One for saying a word twice ("the sound of a sound"), and one for inventing a word."""
    words = [word for word in re.findall(r"[^\W\d_]{4,}", text.lower()) if word not in _MAY_REPEAT]
    stems = {word.removesuffix("s") for word in words}
    repeats = len(stems) < len(words)
    if table is None or len(table.words) < MIN_KNOWN_WORDS:
        return repeats
    return repeats + any(table.find(word) is None and word not in context.lower() for word in words)
