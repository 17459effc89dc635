"""Yomitan's dictionaries: an index.json and banks of terms, which come in a zip file."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from semgen_hf.language.parts_of_speech import universal_tag

from .articles import entries_of
from .sense import Contents, Form, Sense

# These parts of structured content are no part of a definition.
_ASIDES = re.compile(r"preamble|backlink|attribution|example|extra|details|synonyms|forms|xref")


def read_yomitan(path: Path) -> Contents:
    """Read the dictionary whose index.json is at `path`."""
    index = _read_json(path)
    if not isinstance(index, dict) or not str(index.get("title") or "").strip():
        raise ValueError(f"{path.name} is not the index of a Yomitan dictionary, since it has no title.")
    credit = ", ".join(filter(None, map(index.get, ("author", "attribution", "url"))))
    is_first_format = index.get("format", index.get("version")) == 1
    entries, language = _entries(path.parent, is_first_format), index.get("sourceLanguage")
    return Contents(str(index["title"]).strip(), entries, credit=credit or None, language=language and str(language))


def _entries(folder: Path, is_first_format: bool) -> Iterator[Sense | Form]:
    for bank in sorted(folder.glob("term_bank_*.json"), key=lambda file: (len(file.name), file.name)):
        try:
            for word, reading, tags, _, _, *rest in _read_json(bank):
                yield from _of_term(word, reading, (tags or "").split(), rest if is_first_format else rest[0])
        except (TypeError, LookupError, AttributeError, ValueError) as error:
            raise ValueError(f"{bank.name} is no bank of Yomitan's terms ({error}). Get it again.") from None


def _of_term(word: str, reading: str, tags: list[str], glossary: list[Any]) -> Iterator[Sense | Form]:
    """Yield a term's forms and senses. Its plain strings are wordings of one sense, as they are in JMdict."""
    pos = next((tag for tag in tags if universal_tag(tag)), None)
    labels = tuple(tag for tag in tags if tag != pos and not tag.isdigit())
    yield from (Form(word, item[0]) for item in glossary if isinstance(item, list))  # A lemma, with its rules
    articles = [("; ".join(item for item in glossary if isinstance(item, str)), False)]
    articles += [(_as_html(item.get("content", item.get("text"))), True) for item in glossary if isinstance(item, dict)]
    for article, is_markup in articles:
        for sense in entries_of([word], article, is_markup):
            if isinstance(sense, Sense):
                sound = reading if reading not in ("", word) else None
                yield replace(sense, pos=sense.pos or pos, labels=labels + sense.labels, pronunciation=sound)


def _as_html(content: Any) -> str:
    """Return structured content as HTML, without its examples, notes and links to sources."""
    if isinstance(content, list):
        return "".join(map(_as_html, content))
    if not isinstance(content, dict):
        return html.escape(content or "")
    kind = str(content.get("data", {}).get("content", ""))
    if kind == "tags":
        return f"({', '.join(re.sub('<[^>]*>', '', _as_html(tag)) for tag in content['content'])}) "
    return "" if _ASIDES.search(kind) else "<{0}>{1}</{0}>".format(content["tag"], _as_html(content.get("content")))


def _read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise ValueError(f"{file.name} is not valid JSON ({error}). Get the dictionary again.") from None
