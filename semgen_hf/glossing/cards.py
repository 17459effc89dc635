"""A text's glosses as flash cards."""

import csv
import os
from collections import Counter
from collections.abc import Iterable, Iterator

from semgen_hf.data.files import check_writable, plain_suffix, write_whole
from semgen_hf.data.tables.row import Cells
from semgen_hf.data.tables.writing import check_output, write_table
from semgen_hf.lookup.answers import labelled

from .deck import as_field, is_deck, note_id, write_deck
from .glosses import Gloss, first_of_each_sense
from .notes import note_lines, source_of

ANKI_SEPARATORS = {".txt": ("tab", "\t"), ".tsv": ("tab", "\t"), ".csv": ("comma", ",")}
# The columns have no names, so Anki fills the first two fields of a note, whatever its language calls them. Without
# "keep both", it would overwrite a user's note that has the same front. The ids keep a second import from adding cards.
ANKI_SETTINGS = "#html:true\n#notetype:Basic\n#guid column:3\n#if matches:keep both\n#tags:semgen\n"


def check_cards_file(path: str | os.PathLike) -> None:
    """Raise an error if cards cannot be written to `path`."""
    if plain_suffix(path) in (".pdf", ".docx"):
        raise ValueError(f"No PDF or DOCX is written. End {path} with .html for a page, or with .apkg for cards.")
    (check_writable if plain_suffix(path) in ANKI_SEPARATORS or is_deck(path) else check_output)(path)


def write_cards(glosses: Iterable[Gloss], path: str | os.PathLike, title: str = "") -> None:
    """Write a card for each sense: as a deck, for Anki's import if the file is plain text, and else as a table."""
    if is_deck(path):
        write_deck(((gloss, title) for gloss in glosses), path)
        return
    if plain_suffix(path) not in ANKI_SEPARATORS:
        write_table((card for card, _ in _cards(glosses)), path)
        return
    name, delimiter = ANKI_SEPARATORS[plain_suffix(path)]
    with write_whole(path) as stream:
        stream.write(f"#separator:{name}\n{ANKI_SETTINGS}")
        writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
        writer.writerows([as_field(card["word"]), _back(gloss), note_id(gloss)] for card, gloss in _cards(glosses))


def _cards(glosses: Iterable[Gloss]) -> Iterator[tuple[Cells, Gloss]]:
    """Yield each sense's row and its first gloss. A word's later senses are numbered, to tell the fronts apart."""
    counts: Counter[str] = Counter()
    firsts = first_of_each_sense(glosses)
    is_reworded = any("listed_definition" in gloss for gloss in firsts)
    for gloss in firsts:
        counts[lemma := gloss["lemma"]] += 1
        card = {
            "word": lemma if counts[lemma] == 1 else f"{lemma} ({counts[lemma]})",
            "definition": gloss["definition"],
            "context": gloss["context"],
            "source": gloss["source"],
            "confidence": round(gloss["confidence"], 2),
            "labels": ", ".join(gloss["labels"]),
            "alternative": "; ".join(map(labelled, gloss["alternatives"])),
        }
        yield card | ({"listed_definition": gloss.get("listed_definition")} if is_reworded else {}), gloss


def _back(gloss: Gloss) -> str:
    """Return the HTML of a card's back: the definition with any doubt about it, the context and the source."""
    lines, source = note_lines(gloss), source_of(gloss)
    context, source = map(as_field, (gloss["context"], f"{source}, confidence {gloss['confidence']:.2f}"))
    return f"{'<br>'.join(map(as_field, lines))}<br><br><i>{context}</i><br><br><small>{source}</small>"
