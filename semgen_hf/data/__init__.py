"""Reading files and corpora as `Entry` records, and reading and writing word vectors."""

from .entry import Entry
from .tables.reading import read_entries
from .vectors.reading import read_vectors

__all__ = ["Entry", "read_entries", "read_vectors"]
