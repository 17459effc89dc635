"""Entries in TEI Lex-0, the baseline encoding of dictionaries."""

import re
from collections.abc import Sequence
from itertools import count
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from semgen_hf.language.codes import language_code, language_name
from semgen_hf.language.parts_of_speech import name_of
from semgen_hf.lookup.answers import GENERATED

from .definitions import GIVEN
from .entries import IDIOM, EntrySense

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def tei_of(senses: Sequence[EntrySense], language: str) -> str:
    """Return a document with an entry for each word and part of speech. A word's idioms are within its first entry."""
    code, numbers = language_code(language), count(1)
    document = Element("TEI", xmlns="http://www.tei-c.org/ns/1.0", type="lex-0")
    _add_header(document, code)
    body = SubElement(SubElement(document, "text"), "body")
    entries: dict[tuple, Element] = {}

    def entry_for(key: tuple, parent: Element, headword: str, pos: str | None, kind: str) -> Element:
        if key not in entries:
            entries[key] = SubElement(
                parent, "entry", {"xml:id": f"entry-{next(numbers)}", "xml:lang": code, "type": kind}
            )
            SubElement(SubElement(entries[key], "form", type="lemma"), "orth").text = headword
            if tag := pos or ("X" if kind == "relatedEntry" else None):  # An idiom must not inherit its word's.
                label = name_of(tag) or ("phrase" if tag == "X" else tag)
                SubElement(SubElement(entries[key], "gramGrp"), "gram", type="pos", norm=tag).text = label
        return entries[key]

    first_entries: dict[str, Element] = {}
    for sense in senses:
        word, is_idiom = sense["word"], sense["kind"] == IDIOM
        if not (is_idiom and word in first_entries):
            pos = None if is_idiom else sense["pos"]
            first_entries.setdefault(word, entry := entry_for((word, pos), body, word, pos, "mainEntry"))
        if is_idiom:
            phrase = sense["phrase"] or word
            entry = entry_for((word, phrase, sense["pos"]), first_entries[word], phrase, sense["pos"], "relatedEntry")
        _add_sense(entry, sense, f"sense-{next(numbers)}")
    if not senses:  # A body may not be empty.
        SubElement(body, "p")
    indent(document)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{_NOT_IN_XML.sub(" ", tostring(document, "unicode"))}\n'


def _add_header(document: Element, code: str) -> None:
    header = SubElement(document, "teiHeader")
    description = SubElement(header, "fileDesc")
    SubElement(SubElement(description, "titleStmt"), "title", type="full").text = "Draft entries from a concordance"
    publication = SubElement(description, "publicationStmt")
    SubElement(publication, "publisher").text = "Unpublished"
    terms = "Quoted lines and listed definitions are under the terms of their sources."
    SubElement(SubElement(publication, "availability", status="unknown"), "licence").text = terms
    languages = SubElement(SubElement(header, "profileDesc"), "langUsage")
    for ident, role in ((code, "objectLanguage"), ("en", "workingLanguage")):
        SubElement(languages, "language", ident=ident, role=role).text = language_name(ident)


def _add_sense(entry: Element, sense: EntrySense, identifier: str) -> None:
    element = SubElement(entry, "sense", {"xml:id": identifier, "n": sense["number"] or ""})
    SubElement(element, "def").text = sense["definition"]
    if sense["source"] != GIVEN:
        note = "A model wrote the definition." if sense["source"] == GENERATED else f"Defined by {sense['source']}."
        SubElement(element, "note").text = note
    if sense["usage"]:
        kind = {"type": "example"} | ({"subtype": GENERATED} if sense["usage_row"] is None else {})
        SubElement(SubElement(element, "cit", kind), "quote").text = sense["usage"]
    for number, subsense in enumerate(sense["subsenses"], 1):
        inner = SubElement(element, "sense", {"xml:id": f"{identifier}.{number}", "n": f"{sense['number']}.{number}"})
        if subsense["definition"]:
            SubElement(inner, "def").text = subsense["definition"]
        SubElement(SubElement(inner, "cit", type="example"), "quote").text = subsense["typical"][0]["context"]
