"""WordNet 3.0, read from its database files.

NLTK's reader takes ten times as long, and does not give a synset's raw text (its definition and examples in one
string), from which the benchmark's definitions are cut.
"""

import io
import os
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from semgen_hf.modeling.inflections import Inflections, tokens_of

from .morphology import SUFFIXES_OF, build_inflections

Folder = Path | zipfile.Path

SYSTEM_FOLDERS = ("/usr/share/wordnet", "/usr/share/wordnet-3.0", "/usr/local/WordNet-3.0")
_KEY_TYPES = {"n": 1, "v": 2, "a": 3, "r": 4, "s": 5}
_MARKER = re.compile(r"\(\w+\)")  # A marker such as "(p)" says where an adjective may stand.
_FRAME = re.compile(r" \+ (\d\d) \w\w\b")
_INTRANSITIVE_FRAMES = {"01", "02", "03", "04", "22", "23"}  # Such as 02, "Somebody ----s"
_LEADS_TO_QUOTE = re.compile(r"(\b(as in|phrase|expression|e\.g\.,?)|^\([^()]*\)) $")
_REMEDY = (
    "Get it with `apt install wordnet-base` or `python -m nltk.downloader wordnet`. Or give its folder with --wordnet."
)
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
    """One of WordNet's meanings, with the words that share it."""

    pos: str
    offset: str
    lexicographer_file: str
    lemmas: tuple[str, ...]
    definition: str  # It ends at the first quote, even within a sentence, as the benchmark has it.
    examples: tuple[str, ...]
    is_instance: bool
    whole_definition: str  # It keeps the quotes that are part of the definition.
    keys: tuple[str, ...]  # Each lemma's sense key, without the last fields, which name a satellite's head
    head: str | None  # The offset of the adjective whose satellite it is
    is_intransitive: bool  # It is a verb, and none of its sentence frames has an object.
    usages: tuple[tuple[str, str | None], ...]  # The offset of a noun such as "slang", and the one lemma it is said of


class WordNet:
    """A reader of WordNet's database.

    `path` is a folder of database files or NLTK's wordnet.zip. By default it is searched for, or else downloaded.
    """

    def __init__(self, path: str | os.PathLike | None = None) -> None:
        folder = _first_database([Path(path).expanduser()] if path else _usual_places())
        if folder is None and not path:
            folder = _first_database(_download())
        if folder is None:
            raise FileNotFoundError(f"WordNet was not found{f' in {path}' if path else ''}. {_REMEDY}")
        self.folder: Folder = folder

    @cached_property
    def name(self) -> str:
        """Return the name and version that the licence at the top of the files gives, such as "WordNet 3.1"."""
        with (self.folder / "data.noun").open(encoding="utf-8-sig") as file:
            licence = " ".join(takewhile(lambda line: not line[:1].strip(), file))
        match = re.search(r"(Open )?(English )?Word[Nn]et (\d+(\.\d+)+|20\d\d)(?= Copyright)", licence)
        return match[0] if match else "WordNet"

    @cached_property
    def synsets(self) -> list[Synset]:
        return [synset for pos in SUFFIXES_OF for synset in self._read_synsets(pos)]

    def sense_keys(self) -> dict[str, Synset]:
        """Return the synset of each sense key.

        The keys are made from the data files, since Debian ships the index of them in a separate package.
        """
        adjectives = {synset.offset: synset.keys[0] for synset in self.synsets if synset.pos == "adj"}
        heads = {offset: f"{key.partition('%')[0]}:{key[-2:]}" for offset, key in adjectives.items()}
        return {f"{key}:{heads.get(synset.head or '', ':')}": synset for synset in self.synsets for key in synset.keys}

    def tag_counts(self) -> dict[str, int]:
        """Return how often SemCor has each sense key."""
        rows = map(str.split, self._lines("cntlist.rev", is_needed=False))
        return {_MARKER.sub("", key): int(count) for key, _, count in rows}

    def sense_ranks(self) -> dict[tuple[str, str, str], int]:
        """Return the place of each (word, part of speech, offset) among that word's senses, counted from 1."""
        return {
            (word.replace("_", " "), pos, offset): rank
            for pos in SUFFIXES_OF
            for word, _, count, *fields in map(str.split, self._lines(f"index.{pos}", is_needed=False))
            for rank, offset in enumerate(fields[-int(count) :], 1)
        }

    def inflections(self, vocabulary: Iterable[str] = ()) -> Inflections:
        """Return each lemma's listed exceptions, and its regular forms that WordNet's texts or `vocabulary` attest."""
        lemmas: dict[str, set[str]] = defaultdict(set)
        edited_words: set[str] = set()
        for synset in self.synsets:
            lemmas[synset.pos].update(lemma.lower() for lemma in synset.lemmas)
            edited_words.update(tokens_of(" ".join([synset.definition, *synset.examples])))
        exceptions = {pos: self._exceptions(pos) for pos in SUFFIXES_OF}
        return build_inflections(lemmas, exceptions, edited_words, set(vocabulary))

    def _exceptions(self, pos: str) -> dict[str, set[str]]:
        """Return each lemma's irregular forms in one part of speech."""
        forms: dict[str, set[str]] = defaultdict(set)
        for form, *lemmas in map(str.split, self._lines(f"{pos}.exc")):
            for lemma in lemmas:
                forms[lemma.replace("_", " ")].add(form.replace("_", " "))
        return forms

    def _read_synsets(self, pos: str) -> Iterator[Synset]:
        for line in self._lines(f"data.{pos}"):
            head, _, raw_text = line.partition(" | ")
            try:
                offset, file_number, kind, count, *fields = head.split()
                lexicographer_file, end = LEXICOGRAPHER_FILES[int(file_number)], 2 * int(count, 16)
                words = [_MARKER.sub("", word) for word in fields[:end:2]]
                keys: dict[str, str] = {}  # "Earth" and "earth" share the first one's key.
                for word, number in zip(map(str.lower, words), fields[1:end:2], strict=True):
                    keys.setdefault(word, f"{word}%{_KEY_TYPES[kind]}:{file_number}:{int(number, 16):02}")
                similar = fields[fields.index("&") + 1] if kind == "s" and "&" in fields else None
                # A pointer has a symbol, an offset, a part of speech, and a code whose first half numbers the lemma.
                pointers = [fields[place : place + 4] for place, field in enumerate(fields) if field == ";u"]
                usages = [(target, [None, *words][int(code[:2], 16)]) for _, target, _, code in pointers]
            except (ValueError, LookupError):
                raise ValueError(f"{self.folder / f'data.{pos}'} has a broken line: {line[:40]!r}.") from None
            frames = _FRAME.findall(head) if pos == "verb" else []
            yield Synset(
                pos,
                offset,
                lexicographer_file,
                lemmas=tuple(word.replace("_", " ") for word in words),
                definition=raw_text.partition('"')[0].rstrip(" ;:"),
                examples=tuple(example.strip() for example in re.findall(r'"([^"]+)"', raw_text)),
                is_instance="@i" in fields,
                whole_definition=_before_examples(raw_text),
                keys=tuple(keys.values()),
                head=similar,
                is_intransitive=pos == "verb" and bool(frames) and _INTRANSITIVE_FRAMES.issuperset(frames),
                usages=tuple((target, word and word.replace("_", " ")) for target, word in usages),
            )

    def _lines(self, name: str, is_needed: bool = True) -> list[str]:
        file = self.folder / name
        if not file.exists():
            if is_needed:
                raise FileNotFoundError(f"{file} is missing. Install all of WordNet. {_REMEDY}")
            return []
        # The licence at the top of each file is indented.
        return [line for line in file.read_text(encoding="utf-8-sig").splitlines() if line[:1].strip()]


def lemma_of_key(sense_key: str) -> str:
    return sense_key.partition("%")[0].replace("_", " ")


def _before_examples(raw_text: str) -> str:
    """Return the definition in a synset's raw text: all that comes before the first quoted example.

    A quote is part of the definition within brackets, after a label alone, or after words such as "as in".
    """
    for quote in re.finditer(r'"[^"]*"?', raw_text):
        before = raw_text[: quote.start()]
        if before.count("(") <= before.count(")") and not _LEADS_TO_QUOTE.search(before[-80:]):
            return before.rstrip(" ;:,")
    return raw_text.rstrip(" ;:,")


def _usual_places() -> Iterator[Path]:
    named = [os.environ.get(name) for name in ("WNSEARCHDIR", "WNHOME")]
    yield from map(Path, filter(None, (*named, *SYSTEM_FOLDERS)))
    import nltk  # It is slow to import, so the other places are tried first.

    yield from (Path(root, "corpora", name) for root in nltk.data.path for name in ("wordnet", "wordnet.zip"))


def _download() -> Iterator[Path]:
    """Download WordNet with NLTK, and yield the path of its zip file."""
    from nltk.downloader import Downloader

    downloader = Downloader()
    print(f"Downloading WordNet (11 MB) to {downloader.download_dir}", file=sys.stderr)
    try:
        downloader.download("wordnet", quiet=True, raise_on_error=True, print_error_to=io.StringIO())
    except (ValueError, OSError) as error:
        raise FileNotFoundError(f"WordNet was not found, and its download failed ({error}). {_REMEDY}") from None
    yield Path(downloader.download_dir, "corpora", "wordnet.zip")


def _first_database(places: Iterable[Path]) -> Folder | None:
    """Return the first folder with WordNet's files in these folders or zip files, or None."""
    roots: Iterator[Folder] = (zipfile.Path(place) if zipfile.is_zipfile(place) else place for place in places)
    folders = (folder for root in roots for folder in (root, root / "dict", root / "wordnet"))
    return next((folder for folder in folders if (folder / "data.noun").exists()), None)
