"""Wiktionary in the JSON Lines format of kaikki.org (wiktextract)."""

import os
import re
from collections.abc import Iterator
from typing import Any

from .tables import read_table

_SKIPPED_TAGS = {"form-of", "alt-of", "no-gloss", "obsolete", "vulgar", "offensive", "slur", "derogatory"}
# Glosses that point at another word and do not define this one.
_POINTER = re.compile(
    r"[\w\s,-]{0,60}\b(form|spelling|misspelling|plural|participle|past|tense|abbreviation|initialism|acronym"
    r"|synonym|clipping|contraction) of\b\s+\S+(\s\S+)?$",
    re.IGNORECASE,
)
_DEBRIS = re.compile(r"[{}<>|\n]|\[\[|\]\]|\[(…|\.\.\.)\]")


def read_wiktionary(path: str | os.PathLike) -> Iterator[tuple[str, str, list[str]]]:
    """The word, definition and example sentences of each English sense that has a definition of its own."""
    row = None
    for row in read_table(path):
        page = row.checked()
        if not isinstance(page.get("senses"), list):
            raise ValueError(f"{row.place} has no list of senses. Give a JSON Lines file from kaikki.org.")
        if page.get("lang_code", "en") != "en" or page.get("pos") == "name" or not page.get("word"):
            continue
        for sense in page["senses"]:
            if definition := _definition(sense):
                # A quotation has a source, and is often long or archaic.
                texts = [example.get("text") for example in sense.get("examples", []) if "ref" not in example]
                yield page["word"], definition, [text for text in texts if text and not _DEBRIS.search(text)]
    if row is None:
        raise ValueError(f"{path} is empty. Download it again from kaikki.org.")


def _definition(sense: dict[str, Any]) -> str | None:
    # A nested sense lists its parents' glosses first.
    gloss = (sense.get("glosses") or [""])[-1].strip().rstrip(".: ")
    label = re.match(r"\((.*?)\)", (sense.get("raw_glosses") or [""])[-1])
    tags = {*sense.get("tags", []), *re.findall(r"[\w-]+", label[1] if label else "")}
    if tags & _SKIPPED_TAGS or sense.get("form_of") or _POINTER.match(gloss) or _DEBRIS.search(gloss):
        return None
    return gloss
