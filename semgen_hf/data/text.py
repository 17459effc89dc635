"""A text file's characters, in whichever encoding it was saved."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import IO

from charset_normalizer import from_bytes

MAX_LINE_LENGTH = 10_000_000
# The likeliest comes first. By its own ranking, the library may take a few Chinese words in UTF-8 for Windows-1252.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "utf_32_le", "utf_32_be", "utf_16_le", "utf_16_be"]
SAMPLE_BYTES = 1 << 24


def open_text(stream: IO[bytes], name: str) -> IO[str]:
    """Return a seekable binary stream as text, in the encoding that a sample from its start shows.

    A stray byte past the sample becomes a lone surrogate, so that only its row fails.
    """
    sample = stream.read(SAMPLE_BYTES)
    if len(sample) == SAMPLE_BYTES:  # The sample must end with a whole character.
        sample = sample[: next((end for end in range(SAMPLE_BYTES, 0, -4) if sample[end - 1] < 0x80), SAMPLE_BYTES)]
    matches = from_bytes(sample, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    best = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if best is None:
        raise ValueError(f"{name} is not text in UTF-8, UTF-16, UTF-32 or Windows-1252. Save it as UTF-8.")
    if best.encoding == "cp1252":
        warnings.warn(f"{name} is not UTF-8, and is read as Windows-1252. Check its accents.", stacklevel=2)
    stream.seek(0)
    return io.TextIOWrapper(stream, best.encoding.replace("utf_8", "utf_8_sig"), "surrogateescape", newline="")


def lines_of(text: IO[str], name: str) -> Iterator[str]:
    """Yield a text's lines, with a blank one in place of a Markdown fence. A line that is too long is an error."""
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(f"{name}, line {number} is over the limit of {MAX_LINE_LENGTH:,} characters. Split it.")
        # A table pasted from a chat or a web page may come in a Markdown fence.
        yield "\n" if line.startswith("```") and re.fullmatch(r"```\w*\s*", line) else line
