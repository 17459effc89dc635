"""SemCor 3.0 in NLTK's layout: running text whose words are tagged with WordNet senses."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath
from xml.etree import ElementTree

from semgen_hf.modeling.inflections import Span

_JOINS_LEFT = re.compile(r"[.,;:!?)\]%]+|'[a-z]*|n't")
_JOINS_RIGHT = ("(", "[", "$")


@dataclass(frozen=True)
class TaggedSentence:
    document: str
    text: str
    senses: list[tuple[str, Span]]  # A WordNet sense key, and where its word stands


def read_semcor(path: str | os.PathLike) -> Iterator[TaggedSentence]:
    """Yield the sentences of semcor.zip, or of the folder that it unpacks to."""
    documents = _documents(Path(path))
    if not documents:
        raise FileNotFoundError(
            f"{path} holds no SemCor documents (br-*.xml). Get them with `python -m nltk.downloader semcor`."
        )
    for name, content in sorted(documents.items()):
        try:
            root = ElementTree.fromstring(content)
        except ElementTree.ParseError as error:
            raise ValueError(f"{name} in {path} is not valid XML ({error}). Download SemCor again.") from None
        for sentence in root.iter("s"):
            yield _read_sentence(name, sentence)


def _documents(path: Path) -> dict[str, bytes]:
    if not zipfile.is_zipfile(path):
        return {file.stem: file.read_bytes() for file in path.rglob("br-*.xml")}
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if PurePath(name).match("br-*.xml")]
        return {PurePath(name).stem: archive.read(name) for name in names}


def _read_sentence(document: str, sentence: ElementTree.Element) -> TaggedSentence:
    text, spans = joined([element.text or "" for element in sentence])
    senses = [
        (f"{element.get('lemma')}%{element.get('lexsn')}", span)
        for element, span in zip(sentence, spans, strict=True)
        # A name is tagged with its class ("group", "person"), not with a sense of its own words.
        if element.get("lexsn") and not element.get("pn")
    ]
    return TaggedSentence(document, text, senses)


def joined(tokens: Iterable[str]) -> tuple[str, list[Span]]:
    """Join a treebank's tokens as people write them, and return the text and each token's span in it."""
    text, previous, spans = "", "(", []
    for token in tokens:
        if token in ("``", "''"):  # Quotation marks are dropped, since most open or close in another sentence.
            spans.append((len(text), len(text)))
            continue
        if not (_JOINS_LEFT.fullmatch(token) or previous in _JOINS_RIGHT):
            text += " "
        spans.append((len(text), len(text) + len(token)))
        text, previous = text + token.replace("_", " "), token
    return text, spans
