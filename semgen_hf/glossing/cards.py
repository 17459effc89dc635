"""A text's glosses as flash cards."""

import csv
import hashlib
import html
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from semgen_hf.data.files import check_writable, plain_suffix, write_whole
from semgen_hf.data.tables.row import Cells
from semgen_hf.data.tables.writing import check_output, write_table
from semgen_hf.lookup.answers import GENERATED, labelled
from semgen_hf.modeling.confidence import LOW_CONFIDENCE

from .glosses import Gloss, first_of_each_sense, sense_of

ANKI_SEPARATORS = {".txt": ("tab", "\t"), ".tsv": ("tab", "\t"), ".csv": ("comma", ",")}
# The columns have no names, so Anki fills the first two fields of a note, whatever its language calls them. Without
# "keep both", it would overwrite a user's note that has the same front. The ids keep a second import from adding cards.
ANKI_SETTINGS = "#html:true\n#notetype:Basic\n#guid column:3\n#if matches:keep both\n#tags:semgen\n"


def check_cards_file(path: str | os.PathLike) -> None:
    """Raise an error if cards cannot be written to `path`."""
    (check_writable if plain_suffix(path) in ANKI_SEPARATORS else check_output)(path)


def write_cards(glosses: Iterable[Gloss], path: str | os.PathLike) -> None:
    """Write a card for each sense: for Anki if the file is plain text, and else as a table."""
    if plain_suffix(path) not in ANKI_SEPARATORS:
        write_table((card for card, _ in _cards(glosses)), path)
        return
    name, delimiter = ANKI_SEPARATORS[plain_suffix(path)]
    with write_whole(path) as stream:
        stream.write(f"#separator:{name}\n{ANKI_SETTINGS}")
        writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
        writer.writerows([_as_html(card["word"]), _back(gloss), _note_id(gloss)] for card, gloss in _cards(glosses))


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
    lines = [labelled(gloss), *(f"Or: {labelled(other)}" for other in gloss["alternatives"])]
    lines += [f"{relative['lemma']}: {labelled(relative)}"] if (relative := gloss.get("relative")) else []
    lines += [f"{gloss['listed_source']}: {gloss['listed_definition']}"] if "listed_definition" in gloss else []
    lines += ["This may well be wrong."] * (gloss["confidence"] < LOW_CONFIDENCE)
    source = "written by a model" if gloss["source"] == GENERATED else gloss["source"]
    context, source = map(_as_html, (gloss["context"], f"{source}, confidence {gloss['confidence']:.2f}"))
    return f"{'<br>'.join(map(_as_html, lines))}<br><br><i>{context}</i><br><br><small>{source}</small>"


def _note_id(gloss: Gloss) -> str:
    """Return an id for Anki that is the same whenever the sense is."""
    return "semgen-" + hashlib.sha256("\0".join(sense_of(gloss)).encode()).hexdigest()[:16]


def _as_html(text: str) -> str:
    """Return the text as one line of escaped HTML.

    This also escapes what a spreadsheet takes for a formula, and what Anki takes for a comment, sound, cloze or LaTeX.
    """
    escaped = html.escape(" ".join(text.split()), quote=False)
    return re.sub(r"^[=+\-@#]|[\[{\\]", lambda mark: f"&#{ord(mark[0])};", escaped)
