"""The file formats of definition-modelling data sets. They have no header, so their first line identifies them."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from semgen_hf.data.files import open_binary
from semgen_hf.data.text import lines_of, open_text

from .row import Cells, Row

_ISHIWATARI = re.compile(r"[^\s%]+%[a-z]+\.\S+\t")
_NORASET = re.compile(r"[^\t]+\t[^\t]*\t(wordnet|gcide)\t[^\t]+$")


def read_corpus(first: str, lines: Iterable[str], name: str) -> Iterator[Row] | None:
    """Return the rows of a file whose `first` line has the format of a known data set, or else None."""
    if re.match(r"[^\t,;]+ \[SEP\]", first):
        return _paired(lines, name, ".tgt", _oxford)
    if _ISHIWATARI.match(first) and first.count("\t") == 1:
        return _paired(lines, name, ".txt", lambda example, sense: _ishiwatari(sense, example))
    if _ISHIWATARI.match(first) and first.count("\t") >= 3:
        return _paired(lines, name, ".eg", _ishiwatari)
    if _NORASET.match(first):
        return _paired(lines, name, None, _noraset)
    return None


def split_pages(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows, with each page from kaikki.org split into one row for each example of each sense."""
    for row in rows:
        senses = row.cells.get("senses")
        is_page = isinstance(senses, list) and "pos" in row.cells and "word" in row.cells
        if not (is_page and senses and all(isinstance(sense, dict) for sense in senses)):
            yield row
            continue
        for sense in senses:
            sense_cells = {
                "word": row.cells["word"],
                "pos": row.cells["pos"],
                "definition": (sense.get("glosses") or [None])[-1],
            }
            for example in examples_of(sense) or [""]:
                yield Row(row.place, sense_cells | {"context": example})


def _paired(
    lines: Iterable[str], name: str, suffix: str | None, parse: Callable[[str, str | None], dict[str, str]]
) -> Iterator[Row]:
    """Yield a row for each line, parsed together with the same line of its partner file.

    The partner has the same name with `suffix`. If there is no such file, `parse` gets None for its line.
    """
    partner = Path(re.sub(r"\.\w+(\.gz|\.bz2|\.xz)?$", rf"{suffix}\1", name))
    is_paired = suffix and partner != Path(name) and partner.is_file()
    for number, (line, partner_line) in enumerate(zip_longest(lines, _lines(partner) if is_paired else ()), 1):
        if is_paired and None in (line, partner_line) and (line or partner_line).strip():
            raise ValueError(f"{name} and {partner} differ in their number of lines. Get both files again.")
        if line and line.strip():
            place, line = f"{name}, line {number}", line.rstrip("\r\n")
            try:
                yield Row(place, parse(line, partner_line and partner_line.rstrip("\r\n")))
            except ValueError:
                yield Row(
                    place, {"input": line}, "The line is unlike the first, or unlike its partner in the other file."
                )


def _lines(path: Path) -> Iterator[str]:
    with open_binary(path) as stream, open_text(stream, str(path)) as text:
        yield from lines_of(text, str(path))


def _oxford(line: str, definition: str | None) -> dict[str, str]:
    """Parse a line of the form "word [SEP] context", and its definition if there is one."""
    word, context = line.split("[SEP]", 1)
    return {"word": word.strip(), "context": context.strip()} | ({"definition": definition} if definition else {})


def _ishiwatari(sense: str | None, example: str | None) -> dict[str, str]:
    """Parse a sense's line and its example's line in Ishiwatari's format. Either may be missing."""
    key = (sense or example or "").partition("\t")[0]
    cells = {"id": key, "word": key.partition("%")[0].replace("_", " ")}
    if sense:
        cells["pos"], cells["source"], cells["definition"] = sense.split("\t")[1:4]
    if example:
        example_key, context = example.split("\t", 1)
        if example_key != key:
            raise ValueError(example_key)
        cells["context"] = context.replace("<TRG>", cells["word"])
    return cells


def _noraset(line: str, _: str | None) -> dict[str, str]:
    return dict(zip(("word", "pos", "source", "definition"), line.split("\t"), strict=True))


def examples_of(sense: Cells) -> list[str]:
    """Return a Wiktionary sense's examples, without quotations, which cite a source and are often long or archaic."""
    examples = [example for example in sense.get("examples") or [] if isinstance(example, dict)]
    return [example["text"] for example in examples if "ref" not in example and example.get("text")]
