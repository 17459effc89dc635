"""The format of dictd and FreeDict: an .index file of headwords beside a .dict file of articles."""

import re
import string
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from pathlib import Path

from semgen_hf.modeling.inflections import tokens_of

from .articles import entries_of
from .sense import Contents, Form, Sense
from .stardict import companion

_DIGITS = {digit: value for value, digit in enumerate(f"{string.ascii_uppercase}{string.ascii_lowercase}0123456789+/")}
_ABOUT = re.compile(r"00-?\w+")  # Such headwords hold the dictionary's title, its licence and its settings.

Headwords = dict[tuple[int, int], list[str]]  # By the start and the end of their article


def read_dictd(path: Path) -> Contents:
    articles = companion(path, ".dict", ".dict.dz")
    headwords: Headwords = defaultdict(list)
    about = {}
    for number, line in enumerate(map(str.rstrip, companion(path, ".index").decode("utf-8-sig").splitlines()), 1):
        if not line:
            continue
        try:
            word, start, size, *original = line.split("\t")
            place = _number(start), _number(start) + _number(size)
            if place[1] > len(articles):
                raise ValueError
        except (ValueError, KeyError):
            raise ValueError(f"{path}, line {number} leads to no article. Get the dictionary's files again.") from None
        if _ABOUT.match(word) and re.search("database|gcide", word):
            about[word.replace("-", "")] = _text(articles[slice(*place)]).strip().removeprefix(word).strip()
        elif word.strip():
            headwords[place].append((original[0] if original else word).strip())
    title = about.get("00databaseshort", path.stem).removeprefix("00-database-short").strip()
    return Contents(title, _entries(headwords, articles), credit=about.get("00databaseinfo"))


def _entries(headwords: Headwords, articles: bytes) -> Iterator[Sense | Form]:
    for (start, end), words in sorted(headwords.items()):
        article = _text(articles[start:end])
        # The index drops capitals and punctuation, which the article's first line still has.
        heading = re.split(r"\s[/\\<(\[]|\n", article.strip())[0].strip()
        is_headword = "".join(tokens_of(heading)) in ("".join(tokens_of(word)) for word in words)
        yield from entries_of([heading, *words] if is_headword else words, article, is_markup=False)


def _text(content: bytes) -> str:
    return content.decode(errors="replace")  # Old dictionaries have a stray byte of Latin-1 here and there.


def _number(digits: str) -> int:
    """Return the value of a number in dictd's base 64."""
    return reduce(lambda value, digit: 64 * value + _DIGITS[digit], digits, 0)
