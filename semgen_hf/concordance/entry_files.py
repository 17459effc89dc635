"""Entries as files: the lines with their senses, a table that is a dictionary, and TEI Lex-0."""

import os
import re
from collections.abc import Iterator, Sequence

from semgen_hf.data.files import check_writable, plain_suffix, write_whole
from semgen_hf.data.tables.row import Cells, column_key
from semgen_hf.data.tables.writing import check_output, extend_row, write_table
from semgen_hf.language.parts_of_speech import name_of

from .entries import LEFT_OVER, EntrySense
from .lines import DEFINITION_COLUMN, DRAFT_COLUMN, SENSE_COLUMN, Concordance
from .tei import tei_of

TEI_SUFFIXES = (".xml", ".tei")


def labelled_rows(concordance: Concordance, senses: Sequence[EntrySense]) -> Iterator[Cells]:
    """Yield every row of the input, with its sense's number within its word and that sense's definition."""
    added: dict[int, Cells] = {
        row: {"error": error} for row, error in (concordance.skipped | concordance.errors).items()
    }
    blank = dict.fromkeys([SENSE_COLUMN, DEFINITION_COLUMN, "doubtful", DRAFT_COLUMN])
    for sense in senses:
        name = sense["number"]
        label: Cells = {SENSE_COLUMN: int(name) if name and re.fullmatch("[1-9][0-9]*", name) else name}
        label[DEFINITION_COLUMN] = label[DRAFT_COLUMN] = sense["definition"]
        if "is_new" in sense:
            known = sense["known"]
            label |= {"known_definition": known and known["definition"], "known_id": known and known["id"]}
            label["is_new"] = sense["is_new"]
        doubtful = set(sense["doubtful_rows"])
        blank = blank | dict.fromkeys(label)
        added |= {row: label | {"doubtful": row in doubtful} for row in sense["rows"]}
    # In a corrected file, these columns are those of an earlier run, and the new ones take their place.
    is_corrected = any(line.sense for line in concordance.lines)
    for number, row in enumerate(concordance.rows):
        cells = {name: value for name, value in row.cells.items() if not (is_corrected and column_key(name) in blank)}
        earlier = {name: row.cells.get(name) for name in blank if is_corrected and number in concordance.errors}
        yield extend_row(cells, blank | earlier | added.get(number, {}), reserved=[*blank, "error"])


def check_entries_file(path: str | os.PathLike) -> None:
    if plain_suffix(path) in TEI_SUFFIXES and str(path).lower().endswith(TEI_SUFFIXES):
        check_writable(path)
    else:
        check_output(path)


def write_entries(senses: Sequence[EntrySense], path: str | os.PathLike, language: str = "en") -> None:
    """Write the senses and idioms of `group_senses` as a dictionary.

    Args:
        senses: What `group_senses` returned.
        path: A name that ends in .xml gives TEI Lex-0. Any table's gives a table that look-up reads as a dictionary.
        language: The code of the words' language.

    Returns:
        Nothing.

    Example:
        >>> lines = [{"word": "bat", "context": "A bat flew.", "sense": 1, "sense_definition": "a flying mammal"}]
        >>> write_entries(group_senses(lines, "small", dictionary="none", judge="none"), "bat.xml")
        >>> "a flying mammal</def>" in Path("bat.xml").read_text()
        True
    """
    check_entries_file(path)
    defined = [sense for sense in senses if sense["kind"] != LEFT_OVER]
    if plain_suffix(path) not in TEI_SUFFIXES:
        write_table(map(_dictionary_row, defined), path)
        return
    with write_whole(path, "wb") as stream:
        stream.write(tei_of(defined, language).encode())


def _dictionary_row(sense: EntrySense) -> Cells:
    return {
        "word": sense["phrase"] or sense["word"],
        "pos": name_of(sense["pos"]) or sense["pos"],
        "definition": sense["definition"],
        "id": f"{sense['word']}.{sense['number']}",
        "defined_by": sense["source"],
        "example": sense["usage"],
        "example_is_generated": sense["usage_row"] is None,
        "lines": len(sense["rows"]),
    }
