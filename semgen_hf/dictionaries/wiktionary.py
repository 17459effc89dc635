"""Wiktionary as a dictionary, from the JSON Lines that kaikki.org extracts."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from semgen_hf.data.corpora.wiktionary import labels_of
from semgen_hf.data.files import open_binary
from semgen_hf.data.tables.benchmark_formats import examples_of
from semgen_hf.data.tables.row import Cells
from semgen_hf.data.text import lines_of, open_text
from semgen_hf.modeling.inflections import ENGLISH

from .articles import without_labels
from .labels import NAME
from .sense import Contents, Form, Sense

URL = "https://kaikki.org/dictionary/raw-wiktextract-data.jsonl.gz"
CREDIT = "The contributors of English Wiktionary (https://en.wiktionary.org), extracted with Wiktextract by Tatu Ylonen"
_GRAMMAR = (
    "(?:first|second|third)-person|singular|plural|simple|past|present|tense|participle|gerund|indicative|subjunctive"
    "|imperative|comparative|superlative|degree|inflection|form|and|archaic|obsolete"
    r"|imperfect|preterite|future|conditional|infinitive|voseo|combined with \w+"
)
_TARGET = r' of (?P<lemma>[^(“";:]+?)\W*(?:$|[(“";:]|\. )'
# A file without tags says only in its words that a sense is a pointer.
_INFLECTION = re.compile(
    rf"(?!(?:\w+ )?form of)(?:only used in [^,]+, )?(?:(?:{_GRAMMAR}),? ?)+{_TARGET}", re.IGNORECASE
)
_VARIANT = re.compile(
    rf"(?P<kind>(?:(?:alternative|obsolete|archaic|dated|rare|nonstandard|informal|uncommon) )+(?:letter-case )?form"
    rf"|(?!an? |the )(?:[\w-]+ ){{0,4}}(?:mis)?spelling){_TARGET}",
    re.IGNORECASE,
)
# These pointers say what the word means, as "abbreviation of kilometre" does, so they stay as senses.
_TELLING_TAGS = {"abbreviation", "initialism", "acronym", "clipping", "ellipsis", "contraction", "agent", "diminutive"}
_NOT_A_FORM = {"table-tags", "inflection-template", "class", "romanization", "canonical", "abbreviation", "auxiliary"}
_NOT_A_FORM |= {"diminutive", "multiword-construction"}
_REGISTERS = ("obsolete", "archaic", "dated", "rare", "nonstandard", "misspelling")
_NO_DEFINITION = re.compile(r"Used other than (figuratively|with a figurative)|This term needs a definition")


def is_wiktionary(lines: Sequence[str]) -> bool:
    """Return whether a file with these first lines has a page of kaikki.org on each."""
    return any(re.match(r'\s*\{.*"senses": *\[\s*\{.*\}\s*$', line) and '"glosses"' in line for line in lines)


def read_wiktionary(path: str | os.PathLike, first_lines: Sequence[str], language: str | None = None) -> Contents:
    """Read one language's pages. By default that is English, unless the first lines are all of one other language."""
    codes = set()
    for line in first_lines:
        with suppress(ValueError, AttributeError, KeyError, TypeError):  # Reading it will report a damaged line.
            codes.add(json.loads(line)["lang_code"])
    language = language or (codes.pop() if len(codes) == 1 else ENGLISH)
    return wiktionary_of(_pages(path, language), language)


def wiktionary_of(pages: Iterable[Cells], language: str) -> Contents:
    return Contents("Wiktionary", _entries(pages, language), "cc-by-sa-4.0", CREDIT, False, language)


def _pages(path: str | os.PathLike, language: str) -> Iterator[Cells]:
    with open_binary(path) as stream, open_text(stream, str(path)) as text:
        for number, line in enumerate(lines_of(text, str(path)), 1):
            # Nine lines in ten of the raw extract are of other languages, and parsing them would take most of the time.
            if line.strip() and ('"lang_code"' not in line or f'"{language}"' in line):
                try:
                    yield json.loads(line)
                except ValueError as error:
                    raise ValueError(f"{path}, line {number} is not valid JSON ({error}). Get it again.") from None


def _entries(pages: Iterable[Cells], language: str) -> Iterator[Sense | Form]:
    for page in pages:
        try:
            if page.get("word") and page.get("lang_code", language) == language:  # A redirect has no word.
                yield from _of_page(page)
        except (AttributeError, LookupError, TypeError):
            raise ValueError(
                f"{str(page)[:60]}... is not shaped as a page of kaikki.org. Get the file again."
            ) from None


def _of_page(page: Cells) -> Iterator[Sense | Form]:
    word, pos = page["word"], page.get("pos")
    pronunciation = next((sound["ipa"] for sound in page.get("sounds", ()) if sound.get("ipa")), None)
    for sense in page.get("senses", ()):
        glosses = [
            gloss for gloss in sense.get("glosses") or () if gloss.strip()
        ]  # A nested sense's parents come first.
        if not glosses or _NO_DEFINITION.search(glosses[-1]):
            continue
        definition, labels = without_labels(glosses[-1])
        labels = (*labels_of(sense), *labels, *[NAME] * (pos in ("name", "proper noun")))
        if pointers := _pointers(word, pos, sense, definition, labels):
            yield from pointers
        else:
            examples = tuple(examples_of(sense))
            yield Sense(word, definition, pos=pos, labels=labels, pronunciation=pronunciation, examples=examples)
    for form in page.get("forms", ()):
        tags = form.get("tags", ())
        # A table of conjugation also has whole clauses, such as "will have brought".
        if tags and _NOT_A_FORM.isdisjoint(tags) and len(form.get("form", "").split()) == len(word.split()):
            yield Form(form["form"], word, pos, "alternative" in tags, tuple(tag for tag in tags if tag in _REGISTERS))


def _pointers(word: str, pos: str | None, sense: Cells, definition: str, labels: tuple[str, ...]) -> list[Form]:
    """Return the forms that a sense such as "plural of mouse" stands for, or none if it has a meaning of its own."""
    if _TELLING_TAGS.intersection(labels):
        return []
    variant, inflection = _VARIANT.match(definition), _INFLECTION.match(definition)
    if targets := sense.get("form_of") or sense.get("alt_of"):
        lemmas, is_variant = [target["word"] for target in targets], not sense.get("form_of")
    elif (match := variant or inflection) and len(match["lemma"].split()) <= len(word.split()) + 1:
        lemmas, is_variant = [match["lemma"]], bool(variant)
    else:
        return []
    kinds = [kind for kind in _REGISTERS if variant and kind in variant["kind"].lower()]
    kept = [label for label in labels if label not in ("alt-of", "alternative")] if is_variant else []
    return [Form(word, lemma, pos, is_variant, tuple(dict.fromkeys([*kept, *kinds]))) for lemma in lemmas]
