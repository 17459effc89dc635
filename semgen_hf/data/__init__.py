"""Files and corpora in, `Entry` records out; word vectors in and out."""

from .entry import Entry
from .tables.reading import read_entries
from .vectors.reading import read_vectors

__all__ = ["Entry", "read_entries", "read_vectors"]
