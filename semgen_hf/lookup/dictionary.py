"""A dictionary's senses by word: WordNet's, or those of the user's table."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from semgen_hf.data.corpora.sense_uses import sense_text
from semgen_hf.data.corpora.wordnet import WordNet, lemma_of_key
from semgen_hf.data.tables.reading import entry_of, read_table
from semgen_hf.data.tables.row import USUAL_COLUMNS, Row, column_key
from semgen_hf.language.language import Language
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.modeling.inflections import fold, loosened
from semgen_hf.modeling.markup import word_within
from semgen_hf.modeling.queries import Query

ID_COLUMNS = ("id", "sense id", "sense_id")


@dataclass(frozen=True, slots=True)
class Sense:
    """One sense of one word, as a dictionary lists it."""

    word: str
    definition: str
    source: str
    pos: str | None = None  # As the dictionary writes it
    id: str = ""
    synonyms: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    lexicographer_file: str | None = None
    count: int = 0  # How often SemCor has this sense
    rank: int = 1  # Its place among WordNet's senses of the word in one part of speech
    columns: Mapping[str, object] | None = field(default=None, compare=False)  # A user's other columns

    @property
    def text(self) -> str:
        """Return the sense text, which the encoder compares a use with."""
        return sense_text(self.synonyms or [self.word], self.definition, self.lexicographer_file)

    def may_be(self, *parts: str | None) -> bool:
        """Return whether the sense can have one of these Universal tags. It can if either side gives no tag."""
        return not any(parts) or universal_tag(self.pos) in (None, *parts)

    def is_of(self, word: str) -> bool:
        """Return whether `word` is the sense's headword, whatever its case and however its parts are joined."""
        return _key(self.word) == _key(word)

    def is_spelled(self, word: str) -> bool:
        """Return whether the sense lists `word` in exactly this spelling and case."""
        return word in (self.synonyms or [self.word])


class Dictionary:
    """An index of senses by headword, which also finds them by inflected forms and other spellings."""

    def __init__(self, senses: Iterable[Sense], language: Language | None = None) -> None:
        self.language = language or Language()
        self._senses: dict[str, list[Sense]] = defaultdict(list)
        for sense in senses:
            self._senses[_key(sense.word)].append(sense)

    def senses(self, word: str) -> list[Sense]:
        """Return the senses of the word, and of the words that it is a form of: "saw" may be a tool, or "see"."""
        return self._of_form(_key(word)) or self._of_guesses(_key(word))

    def opens_phrase(self, words: str) -> bool:
        """Return whether a longer headword opens with these words, of which the first may be inflected."""
        first, *rest = _key(words).split()
        forms = [first, *self.language.lemmas(first), *self.language.guessed_lemmas(first)]
        ending = loosened("".join(rest))
        return any(loosened(form) + ending in self._phrase_openings for form in forms)

    def senses_for(self, query: Query, pos: str | None = None) -> list[Sense]:
        """Return the senses of the query's word that suit the part of speech and the target's form and case.

        A filter that would leave no sense is skipped.
        """
        senses = self.senses(query.word)
        senses = [sense for sense in senses if sense.may_be(pos)] or senses
        if (target := _key(query.context[slice(*query.span)])) != _key(query.word):
            target_senses = set(self._of_form(target))
            senses = [sense for sense in senses if sense in target_senses] or senses
        return self._in_case(senses, query)

    def _in_case(self, senses: list[Sense], query: Query) -> list[Sense]:
        """Keep the senses that are written in the target's case, as for "US", "Polish" and "may".

        All are kept where the case says nothing, such as at the start of a sentence or in a text all of one case.
        """
        target = query.context[slice(*query.span)]
        opens_sentence = query.has_context and self.language.opens_sentence(query.context, query.span[0])
        is_uniform = query.has_context and (query.context.islower() or query.context.isupper())
        if is_uniform or (opens_sentence and target.istitle()) or not any(sense.is_spelled(target) for sense in senses):
            return senses
        return [
            sense for sense in senses if sense.is_spelled(target) or (target.islower() and fold(sense.word) != target)
        ]

    def _of_form(self, key: str) -> list[Sense]:
        """Return the senses of a form and of its listed lemmas, in the parts of speech that have this form."""
        lemmas: dict[str, set[str]] = {key: set()} | self.language.lemmas(key)
        return [
            sense for lemma, parts in lemmas.items() for sense in self._senses.get(lemma, []) if sense.may_be(*parts)
        ]

    def _of_guesses(self, key: str) -> list[Sense]:
        """Return the senses under another spelling, or else those of a lemma that regular rules guess.

        The guess serves the words that no table of inflections lists.
        """
        for spellings in (
            [key, *self.language.lemmas(loosened(key))],
            self.language.guessed_lemmas(key),
        ):
            headwords = dict.fromkeys(
                headword for word in spellings for headword in self._by_spelling.get(_spelling(word), [])
            )
            if headwords:
                return [sense for headword in headwords for sense in self._senses[headword]]
        return []

    @cached_property
    def _phrase_openings(self) -> set[str]:
        phrases = (key.split() for key in self._senses if " " in key)
        return {loosened("".join(words[:count])) for words in phrases for count in range(1, len(words))}

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in self._senses:
            keys[_spelling(key)].append(key)
        return keys


def read_dictionary(name: str | os.PathLike, wordnet: str | os.PathLike | None = None) -> list[Sense]:
    """Return WordNet's senses if `name` is "wordnet", or else those of the table at that path."""
    return wordnet_senses(WordNet(wordnet)) if name == "wordnet" else read_senses(name)


def wordnet_senses(wordnet: WordNet) -> list[Sense]:
    counts, ranks = wordnet.tag_counts(), wordnet.sense_ranks()
    return [
        Sense(
            word=word,
            definition=synset.whole_definition,
            source=wordnet.name,
            pos=synset.pos.upper(),
            id=key,
            synonyms=synset.lemmas,
            examples=synset.examples,
            lexicographer_file=synset.lexicographer_file,
            count=counts.get(key, 0),
            rank=ranks.get((word.lower(), synset.pos, synset.offset), 1),
        )
        for key, synset in wordnet.sense_keys().items()
        if synset.definition and (word := next(word for word in synset.lemmas if word.lower() == lemma_of_key(key)))
    ]


def read_senses(path: str | os.PathLike) -> list[Sense]:
    """Read a table with a row for each sense, in columns named word and definition. A repeated sense counts once."""
    distinct = dict.fromkeys(_sense(row, Path(path).name) for row in read_table(path))
    senses, numbers = [], Counter[str]()
    for sense in (sense for sense in distinct if sense.definition):
        numbers[sense.word] += 1
        senses.append(replace(sense, id=sense.id or f"{sense.word}.{numbers[sense.word]}"))
    if not senses:
        raise ValueError(f"{path} has no definitions. Add a column named definition.")
    return senses


def _sense(row: Row, source: str) -> Sense:
    """Return the sense in a row of the user's table. The cells that it has no field for become its `columns`."""
    entry = entry_of(row)
    cells = dict(row.cells)
    names = {column_key(name): name for name in row.cells}

    def take(columns: Iterable[str]) -> str:
        """Remove the first of these columns that the row has from `cells`, and return its text."""
        value = next((cells.pop(names[column]) for column in columns if column in names), None)
        return "" if value is None else str(value).strip()

    _, _, pos, sense_id = map(take, (*(USUAL_COLUMNS[name] for name in ("word", "definition", "pos")), ID_COLUMNS))
    return Sense(entry.word, entry.definition or "", source, pos or None, sense_id, columns=cells)


def _key(word: str) -> str:
    """Return the key that a word is indexed by: its folded text, with spaces for hyphens and underscores."""
    return " ".join(fold(word).replace("_", " ").replace("-", " ").split())


def _spelling(key: str) -> str:
    """Return a looser key, which the variant spellings of a word share.

    A query loses the punctuation at its edges, so a headword such as "Dr." must too.
    """
    return loosened(key if key.isalpha() else key[word_within(key)]).replace(".", "")
