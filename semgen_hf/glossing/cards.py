"""A text's glosses as flash cards."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator

from semgen_hf.data.files import check_writable, plain_suffix
from semgen_hf.data.tables.row import Cells
from semgen_hf.data.tables.writing import ANKI_SEPARATORS, check_output, write_anki, write_table

from .glosses import Gloss, first_of_each_sense

COLUMNS = ("word", "definition", "context", "source", "confidence")


def check_cards_file(path: str | os.PathLike) -> None:
    (check_writable if plain_suffix(path) in ANKI_SEPARATORS else check_output)(path)


def write_cards(glosses: Iterable[Gloss], path: str | os.PathLike) -> None:
    if plain_suffix(path) in ANKI_SEPARATORS:
        write_anki(COLUMNS, _cards(glosses), path)
    else:
        write_table(_cards(glosses), path)


def _cards(glosses: Iterable[Gloss]) -> Iterator[Cells]:
    """Anki keeps one note for each first field, so a word's later senses are numbered."""
    counts: Counter[str] = Counter()
    for gloss in first_of_each_sense(glosses):
        counts[lemma := gloss["lemma"]] += 1
        word = lemma if counts[lemma] == 1 else f"{lemma} ({counts[lemma]})"
        confidence = None if gloss["confidence"] is None else round(gloss["confidence"], 2)
        values = word, gloss["definition"], gloss["context"], gloss["source"], confidence
        yield dict(zip(COLUMNS, values, strict=True))
