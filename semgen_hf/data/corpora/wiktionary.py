"""Wiktionary in the JSON Lines format of kaikki.org (wiktextract)."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from semgen_hf.data.tables.benchmark_formats import examples_of
from semgen_hf.data.tables.reading import read_records
from semgen_hf.data.tables.row import Cells
from semgen_hf.modeling.inflections import ENGLISH

_POINTER_TAGS = {"form-of", "alt-of", "no-gloss"}
_UNLEARNED_LABELS = {"obsolete", "vulgar", "offensive", "slur", "derogatory"}
# These match definitions that only point at another word, such as "plural of mouse".
_POINTER = re.compile(
    r"[\w\s,-]{0,60}\b(form|spelling|misspelling|plural|participle|past|tense|abbreviation|initialism|acronym"
    r"|synonym|clipping|contraction) of\b\s+\S+(\s\S+)?$",
    re.IGNORECASE,
)
_SHORT_FOR = re.compile(r"(abbreviation|initialism|acronym|ellipsis|short) (of|for)\b", re.IGNORECASE)
_DEBRIS = re.compile(r"[{}<>|\n]|\[\[|\]\]|\[(…|\.\.\.)\]|\bw:")


class WiktionarySense(NamedTuple):
    word: str
    pos: str | None
    definition: str  # In WordNet's style
    labels: tuple[str, ...]  # Such as "archaic" or "nautical"
    examples: list[str]


def read_wiktionary_senses(path: str | os.PathLike, language: str = ENGLISH) -> Iterator[WiktionarySense]:
    """Yield each sense in the language that has a definition of its own, and is no name."""
    row = None
    for row in read_records(path):
        page = row.checked()
        if not isinstance(page.get("senses"), list):
            raise ValueError(f"{row.place} has no list of senses. Give a JSON Lines file from kaikki.org.")
        if page.get("lang_code", language) != language or page.get("pos") == "name" or not page.get("word"):
            continue
        for sense in page["senses"]:
            if definition := _definition(sense):
                examples = [text for text in examples_of(sense) if not _DEBRIS.search(text)]
                definition = in_wordnet_style(definition, page.get("pos"))
                yield WiktionarySense(page["word"], page.get("pos"), definition, labels_of(sense), examples)
    if row is None:
        raise ValueError(f"{path} is empty. Download it again from kaikki.org.")


def read_wiktionary(path: str | os.PathLike, language: str = ENGLISH) -> Iterator[tuple[str, str, list[str]]]:
    """Yield the word, definition and examples of each sense that a generator may learn: none obsolete or offensive."""
    for sense in read_wiktionary_senses(path, language):
        if _UNLEARNED_LABELS.isdisjoint(re.findall(r"[\w-]+", " ".join(sense.labels))):
            yield sense.word, sense.definition, sense.examples


def in_wordnet_style(definition: str, pos: str | None) -> str:
    """Return a definition with no opening capital and no "to" before a verb, so that a generator learns one style."""
    if not definition[1:2].isupper():
        definition = definition[:1].lower() + definition[1:]
    return re.sub(r"(^|; )to ", r"\1", definition) if pos == "verb" else definition


def _definition(sense: Cells) -> str | None:
    """Return a sense's definition, or None if it only points at another word or has leftover markup."""
    # A nested sense lists its parents' definitions first.
    definition = (sense.get("glosses") or [""])[-1].strip().rstrip(".: ")
    is_pointer = sense.get("form_of") or _POINTER.match(definition) or _SHORT_FOR.match(definition)
    if is_pointer or _POINTER_TAGS.intersection(sense.get("tags", [])) or _DEBRIS.search(definition):
        return None
    return definition


def labels_of(sense: Cells) -> tuple[str, ...]:
    """Return the sense's tags, and the labels in the brackets that open its raw definition."""
    brackets = re.match(r"\((.*?)\)", (sense.get("raw_glosses") or [""])[-1])
    written = [label.strip() for label in brackets[1].split(",")] if brackets else []
    return tuple(dict.fromkeys(filter(None, [*written, *sense.get("tags", [])])))


def open_dictionary_pages(folder: Path) -> Iterator[Cells]:
    """Yield the entries in the `api` folder of mhollingshead/open-dictionary as pages in the format of kaikki.org."""
    files = sorted(folder.glob("*/*.json"))
    if not files:
        raise FileNotFoundError(f"{folder} holds no files like a/ab.json. Give open-dictionary's api folder.")
    for entry in (entry for file in files for entry in json.loads(file.read_bytes()).values()):
        for part in (part for etymology in entry["etymologies"] for part in etymology["partsOfSpeech"]):
            senses = [_recast(sense) for sense in part["senses"]]
            yield {"word": entry["word"], "pos": part["partOfSpeech"].lower(), "lang_code": "en", "senses": senses}


def _recast(sense: Cells) -> Cells:
    """Return a sense of open-dictionary in the format of kaikki.org."""
    definition = re.sub(r"^\(.*?\)\s*", "", sense["sense"])  # This drops a label such as "(archaic)".
    recast: Cells = {"glosses": [definition]}
    if definition != sense["sense"]:
        recast["raw_glosses"] = [sense["sense"]]
    return recast | ({"examples": [{"text": text} for text in sense["examples"]]} if sense["examples"] else {})
