"""What a dictionary holds: senses, and forms that lead to them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from semgen_hf.data.corpora.sense_uses import sense_text
from semgen_hf.data.corpora.wiktionary import in_wordnet_style
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.modeling.inflections import ENGLISH, fold, loosened, tokens_of
from semgen_hf.modeling.markup import word_within


@dataclass(frozen=True, slots=True)
class Sense:
    """One sense of one word, as a dictionary lists it."""

    word: str
    definition: str
    source: str = ""  # The dictionary's title
    pos: str | None = None  # As the dictionary writes it
    id: str = ""
    labels: tuple[str, ...] = ()  # Such as "dated" or "nautical"
    pronunciation: str | None = None
    synonyms: tuple[str, ...] = ()  # WordNet lists the word itself among them.
    examples: tuple[str, ...] = ()
    lexicographer_file: str | None = None
    count: int | None = None  # How often SemCor has this sense. It is None outside WordNet.
    rank: int = 0  # Its place among the word's senses in one part of speech, from 1
    is_preferred: bool = False  # It is from the user's own dictionary, and not from WordNet or Wiktionary.
    is_translation: bool = False  # The word is English, and its dictionary's definitions are not.
    is_variant: bool = False  # The word that was looked up is another spelling of this sense's word.
    language: str = ENGLISH  # That of the word
    columns: Mapping[str, object] | None = field(default=None, compare=False)  # A table's other columns

    @property
    def wording(self) -> str:
        """Return the definition in the one style that the encoder and the judge were trained on."""
        if self.synonyms or self.is_translation:
            return self.definition
        is_verb = universal_tag(self.pos) == "VERB"
        return in_wordnet_style(self.definition.rstrip(".: ") or self.definition, "verb" if is_verb else None)

    @property
    def text(self) -> str:
        """Return the sense text, which the encoder compares a use with."""
        return sense_text(self.synonyms or [self.word], self.wording, self.lexicographer_file)

    def may_be(self, *parts: str | None) -> bool:
        """Return whether the sense can have one of these Universal tags. It can if either side gives no tag."""
        return not any(parts) or universal_tag(self.pos) in (None, *parts)

    def is_of(self, word: str) -> bool:
        """Return whether `word` is the sense's headword, whatever its case and however its parts are joined."""
        return self.word == word or key_of(self.word) == key_of(word)

    def is_spelled(self, word: str) -> bool:
        """Return whether the sense lists `word` in exactly this spelling and case."""
        return word in (self.synonyms or [self.word])


class Form(NamedTuple):
    """A word that takes its senses from another: an inflection such as "mice", or a variant such as "gaol"."""

    word: str
    lemma: str
    pos: str | None = None
    is_variant: bool = False
    labels: tuple[str, ...] = ()


class Contents(NamedTuple):
    """A dictionary as a reader of its format gives it. `entries` can be iterated only once."""

    title: str
    entries: Iterable[Sense | Form]
    licence: str | None = None  # As the Hub names it
    credit: str | None = None
    is_preferred: bool = True
    language: str | None = None  # That of its words, if the file tells it


@lru_cache(maxsize=2**12)
def key_of(word: str) -> str:
    """Return the key that a word is indexed by: its folded text, with spaces for hyphens and underscores.

    Saved stores hold what this function and the next two return, so a change to them needs a new store format.
    """
    return " ".join(fold(word).replace("_", " ").replace("-", " ").split())


def spelling_of(key: str) -> str:
    """Return a looser key, which the variant spellings of a word share.

    A query loses the punctuation at its edges, so a headword such as "Dr." must too.
    """
    if key.isalpha() and key.isascii():
        return key
    return loosened(key if key.isalpha() else key[word_within(key)]).replace(".", "")


def opening_of(key: str) -> str:
    """Return a phrase's first run of letters and digits, without accents."""
    return loosened(next(iter(tokens_of(key)), ""))
