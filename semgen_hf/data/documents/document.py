"""A document as it was read: enough to gloss it, and to write it back."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import IO, NamedTuple

from semgen_hf.data.text import open_text

from .paragraph import Paragraph

_CHAPTER = re.compile(r"(?i)\s*(chapter|kapitel|chapitre|capítulo|capitolo|hoofdstuk)\s+\w+\b.{0,80}", re.DOTALL)
MAX_TITLE = 60


class Source(NamedTuple):
    """A file's text, or that of one page of a book, without any of our glosses and with its own line ends."""

    text: str
    encoding: str = "utf_8"
    member: str = ""  # Its path within a book


def read_source(stream: IO[bytes], name: str, limit: int) -> Source:
    """Return a file's text, up to one character past the limit, with the encoding that writes it as it was."""
    has_mark = stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
    stream.seek(0)
    with open_text(stream, name) as file:
        return Source(file.read(limit + 1), file.encoding if has_mark else file.encoding.removesuffix("_sig"))  # type: ignore[attr-defined]


class Chapter(NamedTuple):
    title: str
    paragraphs: range


@dataclass
class Document:
    """A document's paragraphs, which have the offsets that results give, and the `sources` that they came from."""

    format: str
    paragraphs: list[Paragraph]
    title: str = ""
    sources: Sequence[Source] = ()
    starts: Sequence[int] = (0,)  # The number of each source's first paragraph
    path: Path | None = None  # That of a book, which has more than its sources
    epub_version: int = 3

    @cached_property
    def chapters(self) -> list[Chapter]:
        """Return the chapters. One starts at each page of a book, and each heading of the highest repeated level."""
        runs = (run for is_heading, run in groupby(self.paragraphs, attrgetter("is_heading")) if is_heading)
        levels = Counter(level for run in runs for level in {heading.level for heading in run})  # A title page is one.
        top = min((level for level, count in levels.items() if count > 1), default=0)
        page_starts, starts, has_text = set(self.starts), [0], False
        for number, paragraph in enumerate(self.paragraphs):
            is_title = 0 < paragraph.level <= top if levels else bool(_CHAPTER.fullmatch(paragraph.text))
            if has_text and (is_title or number in page_starts):
                starts.append(number)
                has_text = False
            has_text |= not (is_title or paragraph.is_heading)
        ends = [*starts[1:], len(self.paragraphs)]
        titles = (" ".join(self.paragraphs[start].text.split()) for start in starts)
        return [
            Chapter(title[:MAX_TITLE] + "..." * (len(title) > MAX_TITLE), range(start, end))
            for title, start, end in zip(titles, starts, ends, strict=True)
        ]

    def numbers_in(self, chapters: str | None) -> list[int]:
        """Return the numbers of the paragraphs in chapters such as "2,5-7" or "9-", or by default of all."""
        if chapters is None:
            return list(range(len(self.paragraphs)))
        chosen, count = set[int](), len(self.chapters)
        for part in chapters.split(","):
            match = re.fullmatch(r"\s*(\d+)\s*(?:([-\u2013])\s*(\d*))?\s*", part)
            first, last = (int(match[1]), int(match[3] or (count if match[2] else match[1]))) if match else (0, 0)
            if not 1 <= first <= last <= count:
                raise ValueError(
                    f"There are no chapters {part.strip()!r}. Give numbers from 1 to {count}, such as 1,3-5. "
                    "`--chapters list` shows them."
                )
            chosen.update(range(first - 1, last))
        return [number for place in sorted(chosen) for number in self.chapters[place].paragraphs]
