"""WordNet as a dictionary. Its store is built once, into the cache."""

import hashlib
import zlib
from pathlib import Path

from semgen_hf.data.corpora import wordnet as wordnet_reader
from semgen_hf.data.corpora.wordnet import WordNet, lemma_of_key
from semgen_hf.hub.cache import cached_folder

from .labels import INTRANSITIVE, NAME
from .sense import Contents, Sense
from .store import Store

STORE_NAME = "wordnet.sqlite"
_FILES = ("data.*", "index.*", "cntlist.rev")
# WordNet names a usage by a noun, and other dictionaries by these adjectives.
_LABELS = {"obscenity": "vulgar", "disparagement": "derogatory", "archaism": "archaic"}
_UNRELIABLE = "colloquialism"  # WordNet says this of whole synsets, so "frugal" would get it from "scotch".


def wordnet_store(wordnet: WordNet) -> Store:
    """Open the store of this copy of WordNet, and build it first if the cache lacks it."""
    code = [Path(wordnet_reader.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
    data = [file for file in wordnet.folder.iterdir() if any(map(Path(file.name).match, _FILES))]
    checksums = sorted((file.name, zlib.crc32(file.read_bytes())) for file in (*code, *data))

    def build(folder: Path) -> None:
        Store.build(wordnet_contents(wordnet), folder / STORE_NAME).close()

    name = f"wordnet-{hashlib.sha256(repr(checksums).encode()).hexdigest()[:12]}"
    return Store.open(cached_folder(name, build) / STORE_NAME)


def wordnet_contents(wordnet: WordNet, senses: list[Sense] | None = None) -> Contents:
    """Return WordNet's contents, with `senses` in the place of its own if they are given."""
    credit = "Princeton University, under the WordNet licence: https://wordnet.princeton.edu/license-and-commercial-use"
    return Contents(wordnet.name, senses or wordnet_senses(wordnet), "other", credit, is_preferred=False)


def wordnet_senses(wordnet: WordNet) -> list[Sense]:
    counts, ranks = wordnet.tag_counts(), wordnet.sense_ranks()
    usages = {synset.offset: synset.lemmas[0] for synset in wordnet.synsets if synset.pos == "noun"}

    def labels(word: str, synset: wordnet_reader.Synset) -> tuple[str, ...]:
        named = [usages[offset] for offset, lemma in synset.usages if lemma in (None, word) and offset in usages]
        named += [NAME] * (synset.is_instance and not word.islower())
        named += [INTRANSITIVE] * (synset.is_intransitive and " " in word)  # Only the search for phrases needs it.
        return tuple(_LABELS.get(name, name) for name in named if name != _UNRELIABLE)

    return [
        Sense(
            word=word,
            definition=synset.whole_definition,
            source=wordnet.name,
            pos=synset.pos.upper(),
            id=key,
            labels=labels(word, synset),
            synonyms=synset.lemmas,
            examples=synset.examples,
            lexicographer_file=synset.lexicographer_file,
            count=counts.get(key, 0),
            rank=ranks.get((word.lower(), synset.pos, synset.offset), 1),
        )
        for key, synset in wordnet.sense_keys().items()
        if synset.definition and (word := next(word for word in synset.lemmas if word.lower() == lemma_of_key(key)))
    ]
