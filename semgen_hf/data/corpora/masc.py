"""MASC as Yuan et al. 2016 published it: modern text tagged with senses, and a map from those to WordNet's."""

import gzip
import os
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from .tagged_words import TaggedWord

SENSE_MAP = "manual_map.txt"
_OPENS_SENTENCE = ("SENTENCE_BREAK", "PARAGRAPH_BREAK")


def read_masc(path: str | os.PathLike) -> Iterator[TaggedWord]:
    """Yield each word whose sense is in the map, from a zip of `manual_map.txt` and the folder `masc`."""
    with zipfile.ZipFile(path) as archive:
        names = sorted(archive.namelist())
        sense_map = next((name for name in names if name.endswith(SENSE_MAP)), None)
        if sense_map is None:
            raise ValueError(f"{path} has no {SENSE_MAP}. Give a zip of word_sense_disambigation_corpora.")
        lines = (line.split("\t") for line in archive.read(sense_map).decode().splitlines() if "\t" in line)
        wordnet_keys = {sense: tuple(keys.split(",")) for sense, keys in lines}
        for name in names:
            if "masc/" in name and name.endswith((".xml", ".xml.gz")):
                content = gzip.decompress(archive.read(name)) if name.endswith(".gz") else archive.read(name)
                document = name.rpartition("/")[2].partition(".xml")[0]
                for tokens in _sentences(ElementTree.fromstring(content)):
                    yield from _tagged_words(document, tokens, wordnet_keys)


def _sentences(document: ElementTree.Element) -> list[list[ElementTree.Element]]:
    sentences: list[list[ElementTree.Element]] = [[]]
    for token in document:
        if token.get("break_level") in _OPENS_SENTENCE:
            sentences.append([])
        sentences[-1].append(token)
    return sentences


def _tagged_words(
    document: str, tokens: list[ElementTree.Element], wordnet_keys: dict[str, tuple[str, ...]]
) -> list[TaggedWord]:
    """Join a sentence's tokens into its text, and return the words whose sense has WordNet keys."""
    text, tags = "", []
    for token in tokens:
        if text and token.get("break_level") != "NO_BREAK":
            text += " "
        start, text = len(text), text + token.get("text", "")
        if keys := wordnet_keys.get(token.get("sense", "")):
            tags.append(((start, len(text)), keys))
    return [TaggedWord(document, text, span, keys) for span, keys in tags]
