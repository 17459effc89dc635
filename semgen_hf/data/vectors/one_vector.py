"""One vector, as people paste or save it."""

import os
import re

import numpy as np

from semgen_hf.data.files import open_binary
from semgen_hf.data.text import open_text


def query_from(text: str) -> str | list[float]:
    """Return the text as a vector if it is three numbers or more, or else unchanged, as a word or a sum."""
    numbers = _numbers(text)
    return numbers if len(numbers) > 2 else text


def read_vector(path: str | os.PathLike) -> list[float]:
    """Read one vector from a .npy file, or from a text file of numbers."""
    with open_binary(path) as stream:
        is_numpy = stream.read(6) == b"\x93NUMPY"
        stream.seek(0)
        try:
            if is_numpy:
                return np.load(stream).squeeze().tolist()
            with open_text(stream, str(path)) as text:
                if numbers := _numbers(text.read()):
                    return numbers
        except (ValueError, EOFError) as error:
            raise ValueError(f"{path} cannot be read as a vector ({error}). Save it again.") from None
    raise ValueError(f"{path} is not a list of numbers. Give one vector; a table of words goes to --vectors.")


def _numbers(text: str) -> list[float]:
    """Return the numbers in a pasted list, array or tensor, or an empty list if the text holds anything else."""
    inner = re.sub(r"^(?:array|tensor)?\(|(?:, dtype=\S+)?\)$", "", text.strip()).replace("\u2212", "-")
    if ";" in inner:  # Spreadsheets separate numbers with semicolons where the decimal mark is a comma.
        inner = inner.replace(",", ".")
    try:
        return [float(item) for item in re.findall(r"[^\s,;\[\]\"]+", inner)]
    except ValueError:
        return []
