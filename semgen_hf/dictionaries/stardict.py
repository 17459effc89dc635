"""StarDict: an .ifo file that describes the dictionary, beside its index, its articles and perhaps its synonyms."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from semgen_hf.data.files import open_binary

from .articles import entries_of
from .sense import Contents, Form, Sense

_PLAIN_TYPES, _MARKUP_TYPES = "ml", "ghxkw"  # The other types of field are sounds, pictures and the like.


def read_stardict(path: Path) -> Contents:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    settings = {name.strip(): value.strip() for name, _, value in (line.partition("=") for line in lines)}
    credit = ", ".join(filter(None, map(settings.get, ("author", "website"))))
    return Contents(settings.get("bookname") or path.stem, _entries(path, settings), credit=credit or None)


def companion(path: Path, *suffixes: str) -> bytes:
    """Return the unpacked content of the file beside `path` that has the first of these suffixes that is there."""
    for suffix in suffixes:
        if (file := path.with_suffix(suffix)).is_file():
            with open_binary(file) as stream:
                return stream.read()
    raise FileNotFoundError(f"{path} needs {path.with_suffix(suffixes[0]).name} beside it. Keep its files together.")


def _entries(path: Path, settings: dict[str, str]) -> Iterator[Sense | Form]:
    index, articles = companion(path, ".idx", ".idx.gz"), companion(path, ".dict", ".dict.dz")
    has_synonyms = settings.get("synwordcount", "0") != "0"
    try:
        synonyms = defaultdict(list)
        for word, (number,) in _records(companion(path, ".syn", ".syn.dz") if has_synonyms else b"", ">I"):
            synonyms[number].append(word)
        records = list(_records(index, ">QI" if settings.get("idxoffsetbits") == "64" else ">II"))
        if len(records) < int(settings.get("wordcount", 0)) or any(sum(place) > len(articles) for _, place in records):
            raise ValueError("it is cut short")
        for number, (word, (start, size)) in enumerate(records):
            for kind, text in _fields(articles[start : start + size], settings.get("sametypesequence", "")):
                if kind in _PLAIN_TYPES + _MARKUP_TYPES:
                    yield from entries_of([word, *synonyms[number]], text.decode(), kind in _MARKUP_TYPES)
    except (ValueError, struct.error) as error:
        raise ValueError(f"The StarDict dictionary {path} is damaged ({error}). Get its files again.") from None


def _records(content: bytes, layout: str) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Yield each record's word, which ends with a zero byte, and the numbers that follow it."""
    for word, numbers in re.findall(rb"(?s)([^\0]*)\0(.{%d})" % struct.calcsize(layout), content):
        yield word.decode(), struct.unpack(layout, numbers)


def _fields(article: bytes, types: str) -> Iterator[tuple[str, bytes]]:
    """Yield the type and the content of each field.

    A field of a lower-case type ends with a zero byte, and any other opens with its size. Where the dictionary declares
    the `types` of all its articles, the fields do not repeat them, and the last field takes all that is left.
    """
    remaining = list(types)
    while article:
        kind, article = (remaining.pop(0), article) if types else (chr(article[0]), article[1:])
        if types and not remaining:
            content, article = article, b""
        elif kind.islower():
            content, _, article = article.partition(b"\0")
        else:
            end = 4 + struct.unpack(">I", article[:4])[0]
            content, article = article[4:end], article[end:]
        yield kind, content
