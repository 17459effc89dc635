"""Running text, such as WikiText-103, as sentences."""

import os
import re
from collections.abc import Iterator

from semgen_hf.data.files import open_binary
from semgen_hf.data.text import lines_of, open_text
from semgen_hf.language.language import Language
from semgen_hf.modeling.markup import plain_text

MAX_WORDS = 50
_HEADING = re.compile(r"\s*=.*=\s*")
# WikiText's marks: "well @-@ known", rare words as <unk>, and a space before punctuation.
_WIKITEXT = re.compile(r" @([-,.])@ |<unk>| (?=[,.;:!?)](?: |$)|'s\b)|(?<=\() ")


def read_sentences(path: str | os.PathLike) -> Iterator[str]:
    """Yield the sentences of a text file, without headings. A sentence of over `MAX_WORDS` words comes in pieces."""
    is_empty, language = True, Language()
    with open_binary(path) as stream, open_text(stream, str(path)) as text:
        for number, line in enumerate(lines_of(text, str(path)), 1):
            if re.search("[\ud800-\udfff]", line):
                raise ValueError(f"{path}, line {number} is not valid UTF-8. Save the file in one encoding.")
            if not _HEADING.fullmatch(line):
                prose = _WIKITEXT.sub(r"\1", plain_text(line))
                for words in (prose[slice(*sentence)].split() for sentence in language.sentences(prose)):
                    for start in range(0, len(words), MAX_WORDS):
                        is_empty = False
                        yield " ".join(words[start : start + MAX_WORDS])
    if is_empty:
        raise ValueError(f"{path} holds no text. Give a file of sentences, such as WikiText-103.")
