"""A text file's characters, in whichever encoding it was saved."""

import codecs
import io
import re
import warnings
from collections.abc import Iterator
from typing import IO

MAX_LINE_LENGTH = 10_000_000
_BLOCK = 1 << 20
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)


def open_text(stream: IO[bytes], name: str) -> IO[str]:
    """In UTF-8, a stray byte becomes a lone surrogate, so that only its own row fails. `stream` must be seekable."""
    encoding = _encoding(stream, name)
    stream.seek(0)
    errors = "surrogateescape" if encoding in ("utf-8-sig", "cp1252") else "strict"
    return io.TextIOWrapper(stream, encoding, errors, newline="")


def lines_of(text: IO[str], name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(f"{name}, line {number} is over the limit of {MAX_LINE_LENGTH:,} characters. Split it.")
        # A table pasted from a chat or a web page may come in a Markdown fence.
        yield "\n" if line.startswith("```") and re.fullmatch(r"```\w*\s*", line) else line


def _encoding(stream: IO[bytes], name: str) -> str:
    start = stream.read(1024)
    for marks, encoding in _MARKS:
        if start.startswith(marks):
            return encoding
    for high_bytes, encoding in ((start[1::2], "utf-16-le"), (start[::2], "utf-16-be")):
        if high_bytes.count(0) > len(start) // 4:
            return encoding
    if start.count(0) > 8:
        raise ValueError(f"{name} is not text. Give CSV, TSV, JSON, JSON Lines, Parquet or XLSX.")

    stream.seek(0)
    has_stray_bytes, decoder = False, codecs.getincrementaldecoder("utf-8")("surrogateescape")
    while block := stream.read(_BLOCK):
        text = decoder.decode(block)
        if re.search("[\x80-\udc7f\udd00-\U0010ffff]", text):  # Legacy text is hardly ever valid UTF-8 by chance.
            return "utf-8-sig"
        has_stray_bytes |= not text.isascii()
    if not (has_stray_bytes or decoder.decode(b"", final=True)):
        return "utf-8-sig"
    warnings.warn(f"{name} is not UTF-8, and is read as Windows-1252. Check its accents.", stacklevel=2)
    return "cp1252"
