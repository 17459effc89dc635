"""The files of word vectors that gensim reads for us. They are loaded whole."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import IO

import numpy as np


def read_fasttext_model(stream: IO[bytes], path: str | os.PathLike) -> Iterator[tuple[bytes, np.ndarray]]:
    return _read(stream, path, "a fastText model", lambda gensim: gensim.models.fasttext.load_facebook_vectors)


def read_keyed_vectors(stream: IO[bytes], path: str | os.PathLike) -> Iterator[tuple[bytes, np.ndarray]]:
    """Return the words and vectors in a pickle of KeyedVectors, or of a model that has them."""
    return _read(stream, path, "a gensim pickle", lambda gensim: gensim.models.KeyedVectors.load)


def _read(
    stream: IO[bytes], path: str | os.PathLike, kind: str, loader: Callable[[ModuleType], Callable]
) -> Iterator[tuple[bytes, np.ndarray]]:
    """Return the words and vectors of a file, read by the function that `loader` picks from the gensim module."""
    try:
        import gensim
    except ImportError:
        raise ValueError(f"{path} is {kind}, which needs gensim. Install it with: pip install gensim") from None
    with tempfile.TemporaryDirectory() as folder:
        source = Path(path)
        if source.suffix.lower() in (".zip", ".xz"):  # gensim unpacks the others.
            source = Path(folder) / "vectors"
            with source.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        try:
            model = loader(gensim)(str(source))
            vectors = getattr(model, "wv", model)
            words, values = vectors.index_to_key, np.asarray(vectors.vectors, np.float32)
        except Exception as error:  # gensim fails in many ways on a truncated file.
            missing = f", or lacks {error.filename}" if isinstance(error, FileNotFoundError) else ""
            raise ValueError(f"{path} is {kind} that is cut short or damaged{missing}. Get it again.") from error
    return zip((str(word).encode(errors="surrogatepass") for word in words), values, strict=False)
