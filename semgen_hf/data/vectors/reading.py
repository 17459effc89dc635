"""Reading word vectors: GloVe and fastText text, word2vec text and binary, and gensim's files, each also compressed."""

import codecs
import io
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
import torch

from semgen_hf.data.files import open_binary
from semgen_hf.modeling.word_table import WordTable

from .embedding_table import read_embedding_table
from .gensim_files import read_fasttext_model, read_keyed_vectors

CHUNK_ROWS = 20_000
FASTTEXT_MAGIC = b"\xba\x16O/"
_BLOCK = 1 << 20

Vectors = Iterator[tuple[bytes, np.ndarray]]


class UntrustedPickleError(ValueError):
    """The file of vectors is a pickle, and the user has not said that they trust it."""

    option_advice = ("trust_pickle", "If you trust it, you can add --trust-pickle.")


class TrustedPickle(str):
    """The path of a file that the user allows to be unpickled, which can run any code."""


def read_vectors(path: str | os.PathLike, limit: int | None = None, trust_pickle: bool = False) -> WordTable:
    """Read word vectors.

    Args:
        path: A GloVe, word2vec, fastText or gensim file, or a model's folder or Hub id.
        limit: Read only this many words.
        trust_pickle: Open a gensim pickle, which can run any code.

    Returns:
        A table with `words`, `rows()` and `vector(word)`.

    Example:
        >>> _ = Path("vectors.txt").write_text("owl 1 2\\nelk 3 4")
        >>> read_vectors("vectors.txt").vector("elk")
        tensor([3., 4.])
    """
    chunks = list(stream_vectors(TrustedPickle(path) if trust_pickle else path, limit))
    return WordTable([word for chunk in chunks for word in chunk.words], torch.cat([c.values for c in chunks]))


def stream_vectors(path: str | os.PathLike, limit: int | None = None) -> Iterator[WordTable]:
    """Yield what `read_vectors` returns in chunks, so that the file need not fit in memory."""
    if not Path(path).is_file():
        table = read_embedding_table(path)
        yield WordTable(table.words[:limit], table.rows(slice(limit)))
        return
    pairs, is_empty = islice(_usable(_read(path), path), limit), True
    while chunk := list(islice(pairs, CHUNK_ROWS)):
        words, vectors = zip(*chunk, strict=True)
        is_empty = False
        yield WordTable(words, torch.from_numpy(np.stack(vectors)))
    if is_empty:
        raise ValueError(f"{path} holds no word vectors. Give a GloVe, word2vec or fastText file.")


def _usable(vectors: Vectors, path: str | os.PathLike) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the decoded words with their vectors, leaving out blank, undecodable and repeated words.

    Each kind of skipped word gets one warning.
    """
    seen: set[str] = set()
    skipped: dict[str, list[bytes]] = {}
    has_warned = False
    for raw, vector in vectors:
        try:
            word = raw.decode()
            fault = "blank" if not word else "repeated" if word in seen else None
        except UnicodeDecodeError:
            fault = "undecodable (not UTF-8)"
        if fault:
            skipped.setdefault(fault, []).append(raw)
            continue
        if not np.isfinite(vector).all():
            raise ValueError(f"{path}: the vector of {word!r} contains NaN or infinity. Remove it.")
        if not has_warned and re.search(r" -?\d+$", word):
            has_warned = True
            warnings.warn(f"{path} has the word {word!r}. Check that its line has no number too many.", stacklevel=2)
        seen.add(word)
        yield word, vector
    for fault, words in skipped.items():
        first = words[0].decode(errors="replace")
        warnings.warn(f"{path}: skipped {len(words)} {fault} word(s), the first {first!r}.", stacklevel=2)


def _read(path: str | os.PathLike) -> Vectors:
    """Yield each word, as bytes, with its vector. The file's first bytes tell its format."""
    with open_binary(path) as stream:
        start = stream.read(4)
        stream.seek(0)
        if start == FASTTEXT_MAGIC:
            yield from read_fasttext_model(stream, path)
            return
        if start.startswith(b"\x80"):
            if not isinstance(path, TrustedPickle):
                raise UntrustedPickleError(
                    f"{path} is a pickle, which can run any code. Save it in word2vec's format. In Python or a recipe, "
                    "trust_pickle opens it."
                )
            yield from read_keyed_vectors(stream, path)
            return
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise ValueError(f"{path} is UTF-16 text. Save the vectors in word2vec's format, as UTF-8 or binary.")
        first = stream.readline(_BLOCK).removeprefix(codecs.BOM_UTF8)
        header = re.fullmatch(rb"\s*(\d+)\s+([1-9]\d*)\s*", first)
        if header is None:
            yield from _read_text(chain([first], stream), None, path, first_line=1)
            return
        count, size = map(int, header.groups())
        sample = stream.read(_BLOCK)
        if _is_text(sample, size):
            lines = chain(io.BytesIO(sample + stream.readline()), stream)
            vectors = _read_text(lines, size, path, first_line=2)
        else:
            vectors = _read_binary(sample, stream, size, path)
        words_read = 0
        for pair in vectors:
            words_read += 1
            yield pair
        if words_read != count:
            message = f"{path} announces {count} words and holds {words_read}."
            warnings.warn(message + " It may be cut short." * (words_read < count), stacklevel=2)


def _is_text(sample: bytes, size: int) -> bool:
    """Return whether the first line ends in numerals, where a binary file has the bytes of its first vector."""
    numbers = sample.lstrip().partition(b"\n")[0].split()[1:][-2:]
    return len(numbers) >= min(size, 2) and all(re.fullmatch(rb"[-+.,\deE]+|nan|-?inf", n) for n in numbers)


def _read_text(lines: Iterable[bytes], size: int | None, path: str | os.PathLike, first_line: int) -> Vectors:
    """Yield the word and vector on each line. Without a `size`, the first line sets it."""
    for number, line in enumerate(lines, first_line):
        if not line.strip():
            continue
        if b"\r" in line.strip():
            raise ValueError(f"{path} ends its lines with CR alone. Save it with LF or CRLF line endings.")
        fields = line.split()
        size = size or _count_numbers(fields)
        # A word may hold spaces, so the numbers are counted from the right. A line that starts with a
        # space has a blank word.
        word_fields = len(fields) - size
        try:
            vector = np.array(fields[word_fields:], dtype=np.float32)
            fits = size > 0 and word_fields >= (0 if line[:1].isspace() else 1)
        except ValueError:
            fits = False
        if not fits or (word_fields > 1 and re.fullmatch(rb"-?\d+\.\d+([eE][-+]?\d+)?", fields[word_fields - 1])):
            raise ValueError(
                f"{path}, line {number}: expected a word and {size or 'its'} numbers, separated by spaces and "
                "with decimal points. Repair or remove the line."
            )
        yield b" ".join(fields[:word_fields]), vector


def _count_numbers(fields: list[bytes]) -> int:
    """Return how many of the fields after the first are numbers, counted from the right."""
    for count, field in enumerate(reversed(fields[1:])):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields) - 1


def _read_binary(buffer: bytes, stream: IO[bytes], size: int, path: str | os.PathLike) -> Vectors:
    """Yield the words and vectors of word2vec's binary format. `buffer` holds the bytes that were read already."""
    position = 0
    while True:
        space = buffer.find(b" ", position)
        end = space + 1 + 4 * size
        if space >= 0 and end <= len(buffer):
            yield buffer[position:space].lstrip(b"\n"), np.frombuffer(buffer, "<f4", size, space + 1)
            position = end
        elif block := stream.read(_BLOCK):
            buffer, position = buffer[position:] + block, 0
        elif buffer[position:].strip():
            raise ValueError(f"{path} is cut short in the middle of a vector. Get the file again.")
        else:
            return
