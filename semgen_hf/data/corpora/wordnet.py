"""WordNet 3.0, read from its database files.

NLTK's reader takes ten times as long, and does not give the raw gloss from which the benchmark's definitions are cut.
"""

import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from semgen_hf.modeling.inflections import Inflections, tokens_of

from .morphology import SUFFIXES_OF, build_inflections

Folder = Path | zipfile.Path

SYSTEM_FOLDERS = ("/usr/share/wordnet", "/usr/share/wordnet-3.0", "/usr/local/WordNet-3.0")
_KEY_POS = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
_LEADS_TO_QUOTE = re.compile(r"(\b(as in|phrase|expression|e\.g\.,?)|^\([^()]*\)) $")
_NOUNS = """Tops act animal artifact attribute body cognition communication event feeling food group location
motive object person phenomenon plant possession process quantity relation shape state substance time"""
_VERBS = """body change cognition communication competition consumption contact creation emotion motion
perception possession social stative weather"""
LEXICOGRAPHER_FILES = (
    *("adj.all", "adj.pert", "adv.all"),
    *(f"noun.{name}" for name in _NOUNS.split()),
    *(f"verb.{name}" for name in _VERBS.split()),
    "adj.ppl",
)


@dataclass(frozen=True)
class Synset:
    pos: str
    offset: str
    lexicographer_file: str
    lemmas: tuple[str, ...]
    definition: str
    examples: tuple[str, ...]
    is_instance: bool
    whole_definition: str  # `definition` ends at the first quote, as the benchmark has it, even within a sentence.


class WordNet:
    """`path` is a folder of database files or NLTK's wordnet.zip. Without it, the usual places are tried."""

    def __init__(self, path: str | os.PathLike | None = None) -> None:
        places = [Path(path).expanduser()] if path else _usual_places()
        folder = next((found for place in places if (found := _database_in(place))), None)
        if folder is None:
            raise FileNotFoundError(
                f"WordNet 3.0 was not found{f' in {path}' if path else ''}. Get it with `apt install "
                "wordnet-base wordnet-sense-index` or `python -m nltk.downloader wordnet`, or give its "
                "folder with --wordnet."
            )
        self.folder: Folder = folder

    @cached_property
    def synsets(self) -> list[Synset]:
        return [synset for pos in SUFFIXES_OF for synset in self._read_synsets(pos)]

    def sense_keys(self) -> dict[str, Synset]:
        synsets = {(synset.pos, synset.offset): synset for synset in self.synsets}
        rows = map(str.split, self._lines("index.sense"))
        return {key: synsets[_KEY_POS[key.partition("%")[2][0]], offset] for key, offset, *_ in rows}

    def sense_ranks(self) -> dict[tuple[str, str], int]:
        """Each (word, definition)'s place in WordNet's listing: nouns, verbs, adjectives, adverbs, by frequency."""
        synsets, order = self.sense_keys(), list(dict.fromkeys(_KEY_POS.values()))
        return {
            (key.partition("%")[0].replace("_", " "), synsets[key].definition): 1000 * order.index(synsets[key].pos)
            + int(number)
            for key, _, number, *_ in map(str.split, self._lines("index.sense"))
        }

    def inflections(self, vocabulary: Iterable[str] = ()) -> Inflections:
        """Each lemma's listed exceptions, and its regular forms that the glosses or `vocabulary` attest."""
        lemmas: dict[str, set[str]] = defaultdict(set)
        in_glosses: set[str] = set()
        for synset in self.synsets:
            lemmas[synset.pos].update(lemma.lower() for lemma in synset.lemmas)
            in_glosses.update(tokens_of(" ".join([synset.definition, *synset.examples])))
        exceptions = {pos: self._exceptions(pos) for pos in SUFFIXES_OF}
        return build_inflections(lemmas, exceptions, in_glosses, set(vocabulary))

    def _exceptions(self, pos: str) -> dict[str, set[str]]:
        forms: dict[str, set[str]] = defaultdict(set)
        for form, *lemmas in map(str.split, self._lines(f"{pos}.exc")):
            for lemma in lemmas:
                forms[lemma.replace("_", " ")].add(form.replace("_", " "))
        return forms

    def _read_synsets(self, pos: str) -> Iterator[Synset]:
        for line in self._lines(f"data.{pos}"):
            head, _, gloss = line.partition(" | ")
            try:
                offset, file_number, _, count, *fields = head.split()
                lexicographer_file, words = (
                    LEXICOGRAPHER_FILES[int(file_number)],
                    fields[: 2 * int(count, 16) : 2],
                )
            except (ValueError, IndexError):
                raise ValueError(f"{self.folder / f'data.{pos}'} has a broken line: {line[:40]!r}.") from None
            yield Synset(
                pos,
                offset,
                lexicographer_file,
                lemmas=tuple(re.sub(r"\(\w+\)$", "", word).replace("_", " ") for word in words),
                definition=gloss.partition('"')[0].rstrip(" ;:"),
                examples=tuple(example.strip() for example in re.findall(r'"([^"]+)"', gloss)),
                is_instance="@i" in fields,
                whole_definition=_before_examples(gloss),
            )

    def _lines(self, name: str) -> list[str]:
        file = self.folder / name
        if not file.exists():
            raise FileNotFoundError(
                f"{file} is missing. Install all of WordNet (on Debian, wordnet-base and wordnet-sense-index)."
            )
        # The licence at the top of each file is indented.
        return [line for line in file.read_text(encoding="utf-8-sig").splitlines() if line[:1].strip()]


def _before_examples(gloss: str) -> str:
    """A quote is part of the definition within brackets, after a label alone, or after words such as "as in"."""
    for quote in re.finditer(r'"[^"]*"?', gloss):
        before = gloss[: quote.start()]
        if before.count("(") <= before.count(")") and not _LEADS_TO_QUOTE.search(before[-80:]):
            return before.rstrip(" ;:,")
    return gloss.rstrip(" ;:,")


def _usual_places() -> Iterator[Path]:
    named = [os.environ.get(name) for name in ("WNSEARCHDIR", "WNHOME")]
    yield from map(Path, filter(None, (*named, *SYSTEM_FOLDERS)))
    import nltk  # Slow to import

    yield from (Path(root, "corpora", name) for root in nltk.data.path for name in ("wordnet", "wordnet.zip"))


def _database_in(place: Path) -> Folder | None:
    root: Folder = zipfile.Path(place) if zipfile.is_zipfile(place) else place
    folders = (root, root / "dict", root / "wordnet")
    return next((folder for folder in folders if (folder / "data.noun").exists()), None)
