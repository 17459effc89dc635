"""Sheets on which people rate several systems' outputs without knowing whose they are: the paper's Table 4."""

import hashlib
import json
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from semgen_hf.data.tables.reading import read_table
from semgen_hf.data.tables.row import column_key
from semgen_hf.data.tables.writing import write_table
from semgen_hf.modeling.markup import plain_text

from .comparison import OUTPUTS_NAME

KEY_NAME, KEY_FORMAT = "key.json", 1
ASPECTS = ("quality", "readability")
INSTRUCTIONS = """\
Each row has a word, a sentence that shows its sense, and a text to rate. The reference is one good answer.
Give each text two whole numbers from 1 to 5. Leave a cell blank if you cannot judge, and leave the id as it is.

quality      1 completely wrong
             2 the right theme, with wrong information
             3 correct, but parts are missing
             4 minor flaws
             5 correct

readability  1 (unreadable) to 5 (well formed, fluent and easy), whether or not the text is true
"""


@dataclass(frozen=True)
class Prompt:
    """The word and context that every system was given, with the reference answer."""

    word: str
    context: str
    reference: str


class RatedText(TypedDict):
    entry: int
    systems: list[str]


class Key(TypedDict):
    """The record of which systems wrote the text behind each id on the sheets."""

    format: int
    systems: list[str]
    texts: dict[str, RatedText]


Outputs = dict[str, dict[Prompt, str]]


def read_outputs(sources: Sequence[str], task: str) -> Outputs:
    """Return each system's text for each prompt.

    A source is a table or a system's folder. It may start with NAME= to name the system.
    """
    outputs: Outputs = {}
    for source in sources:
        name, _, file = ("", "", source) if Path(source).exists() or "=" not in source else source.partition("=")
        path = Path(file) / OUTPUTS_NAME if Path(file).is_dir() else Path(file)
        name = name or (path.resolve().parent.name if path.name == OUTPUTS_NAME else path.stem)
        if name in outputs:
            raise ValueError(f"Two systems are named {name!r}. Name each, as in NAME=FILE.")
        outputs[name] = _read_system(path, task)
    return outputs


def _read_system(path: Path, task: str) -> dict[Prompt, str]:
    texts = {}
    for row in read_table(path):
        cells, fields = {column_key(name): value for name, value in row.checked().items()}, row.fields()
        if f"generated_{task}" in cells and fields["word"] and not cells.get("error"):
            prompt = Prompt(*(_text(fields[name]) for name in ("word", "context", task)))
            texts[prompt] = _text(cells[f"generated_{task}"])
    if not any(texts.values()):
        raise ValueError(f"{path} has no generated_{task} to rate. Give what `semgen define` or `semgen use` wrote.")
    return texts


def _text(value: object) -> str:
    return "" if value is None else plain_text(str(value)).strip()


def export_sheets(outputs: Outputs, folder: Path, entries: int, raters: int, suffix: str, seed: int) -> int:
    """Write a shuffled sheet for each rater, the instructions and the key, and return the number of rows in a sheet.

    Systems that wrote the same text share a row, and so its rating.
    """
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} is not an empty folder, and may hold ratings. Give a new one.")
    shared = [prompt for prompt in next(iter(outputs.values())) if all(prompt in texts for texts in outputs.values())]
    if not shared:
        raise ValueError("The systems have no row in common. Run them all on the same file.")
    chance, blocks, key = random.Random(seed), [], {}
    for entry, prompt in enumerate(chance.sample(shared, min(entries, len(shared)))):
        authors, block = defaultdict(list), []
        for system, texts in outputs.items():
            authors[texts[prompt]].append(system)
        for text, systems in authors.items():
            # The id is a hash of the content, so it tells nothing of the systems' order.
            # Its first letter keeps a spreadsheet from reading it as a number.
            name = "t" + hashlib.sha256(repr((prompt, text)).encode()).hexdigest()[:12]
            key[name] = RatedText(entry=entry, systems=systems)
            block.append({"id": name, **vars(prompt), "text": text, **dict.fromkeys(ASPECTS)})
        blocks.append(block)

    folder.mkdir(parents=True, exist_ok=True)
    for rater in range(1, raters + 1):
        rows = [row for block in chance.sample(blocks, len(blocks)) for row in chance.sample(block, len(block))]
        write_table(rows, folder / f"rater-{rater}.{suffix}")
    (folder / "instructions.txt").write_text(INSTRUCTIONS, encoding="utf-8")
    (folder / KEY_NAME).write_text(json.dumps(Key(format=KEY_FORMAT, systems=list(outputs), texts=key)), "utf-8")
    return len(key)
