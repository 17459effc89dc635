"""The words and phrases in a text's sentences that may need a gloss. Names never do."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import regex

from semgen_hf.data.documents.paragraph import Kind, Paragraph
from semgen_hf.data.documents.sentences import Sentence, prose_of, sentences_in
from semgen_hf.dictionaries.labels import is_name
from semgen_hf.language.detection import is_english_passage
from semgen_hf.language.language import FUNCTION_WORD
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.lookup.compounds import Part
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.modeling.inflections import UNSPACED, Span, fold
from semgen_hf.modeling.markup import plain_text
from semgen_hf.modeling.queries import Query

from .vocabulary import Vocabulary

MIN_LETTERS, MAX_LETTERS = 3, 45
MAX_ACRONYM = 4  # A longer word in capitals is a shout, or the opening of a chapter.


class Spot(NamedTuple):
    """A word or a phrase that may need a gloss. The query's context is its sentence."""

    query: Query
    paragraph: int
    place: Span  # In the paragraph
    span: Span  # In the source
    is_phrase: bool = False  # The words stand side by side, which may be chance. The query's word is the listed phrase.
    is_compound: bool = False  # It is a listed phrase that is written with hyphens.
    pos: str | None = None  # Where the form shows it


class _Find(NamedTuple):
    """A spot within its sentence. `marked` is the part of it that gets the gloss."""

    word: str
    span: Span
    marked: Span
    is_phrase: bool = False
    is_compound: bool = False
    pos: str | None = None


class _Word(NamedTuple):
    """A word of a sentence, which may have hyphens."""

    text: str
    start: int
    end: int
    capital_tells: bool  # The word stands where only a name would have a capital.
    among_capitals: bool
    follows_title: bool
    may_be_addressed: bool
    is_species: bool


class Spotter:
    """An iterable over a text's sentences that finds the words and phrases that may need a gloss."""

    def __init__(self, paragraphs: Sequence[Paragraph], vocabulary: Vocabulary, first: int = 0) -> None:
        self.first = first  # The paragraphs before this one only tell which words are names.
        self.paragraphs, self.vocabulary, self.language = paragraphs, vocabulary, vocabulary.language
        self._unread = iter(paragraphs)
        self._capitalised, self._lower_case = set[str](), set[str]()

    def learn_names(self) -> Iterator[None]:
        """Learn the names from the whole text, since an opening capital says nothing. Pause after each sentence."""
        for paragraph in self._unread:
            labels = "".join(piece.text for piece in paragraph.pieces if piece.kind is Kind.SPEAKER)
            self._capitalised.update(map(fold, regex.findall(r"\p{Lu}\p{L}+", labels)))
            for _, words in _sentences(paragraph, self.vocabulary.dictionary):
                self._lower_case.update(fold(word.text) for word in words if word.text.islower())
                titled = (word for word in words if word.capital_tells and not word.text.isupper())
                self._capitalised.update(fold(word.text) for word in titled if word.text[0].isupper())
                yield

    @cached_property
    def _names(self) -> set[str]:
        for _ in self.learn_names():
            pass
        return self._capitalised - self._lower_case

    def __iter__(self) -> Iterator[tuple[int, list[Spot]]]:
        """Yield each sentence's length and spots. A phrase comes before its words, and before shorter phrases."""
        english = 0
        for number, paragraph in enumerate(self.paragraphs[self.first :], self.first):
            for sentence, words in _sentences(paragraph, self.vocabulary.dictionary):
                spots, is_english = [], not self.language.is_english and is_english_passage(sentence.text)
                english += is_english
                for find in () if is_english else self._finds(sentence.text, words):
                    if (place := sentence.place_of(*find.marked)) and (span := paragraph.in_source(*place)):
                        query = Query(plain_text(find.word), sentence.text, find.span)
                        spots.append(Spot(query, number, place, span, find.is_phrase, find.is_compound, find.pos))
                yield len(sentence.text), spots
        if english:
            warnings.warn(
                f"Sentences in English are not glossed as {self.language.name}: {english:,} in all.", stacklevel=2
            )

    def words(self) -> Iterator[tuple[str, bool]]:
        """Yield each word of the text, folded, and whether it is a name."""
        for paragraph in self.paragraphs:
            for sentence, words in _sentences(paragraph, self.vocabulary.dictionary):
                prose = (word for word in words if sentence.place_of(word.start, word.end))
                yield from ((fold(word.text), self._is_name(word)) for word in prose)

    def _finds(self, sentence: str, words: list[_Word]) -> list[_Find]:
        """Return the phrases and the words of a sentence that may be hard, in their order."""
        are_names, dictionary = list(map(self._is_name, words)), self.vocabulary.dictionary
        if self.language.conventions.capitalises_nouns:
            are_names = _with_surnames(sentence, words, are_names)
        finds = list(self._phrases(sentence, words, are_names))
        for word in (word for word, is_a_name in zip(words, are_names, strict=True) if not is_a_name):
            if "-" in word.text:
                finds += self._in_compound(word)
            elif verb := dictionary.separated_verb(sentence, (word.start, word.end)):
                finds += [_whole(word)._replace(word=verb)] * self._may_be_hard(verb)
            elif parts := self._unlisted_parts(word.text):
                finds += self._hard_parts(word, parts)
            elif self._may_be_hard(word.text):
                finds.append(_whole(word))
        return sorted(finds, key=lambda find: find.marked[0])

    def _phrases(self, sentence: str, words: list[_Word], are_names: list[bool]) -> Iterator[_Find]:
        """Yield the listed phrases that cover several whole words."""
        vocabulary = self.vocabulary
        firsts = {word.start: place for place, word in enumerate(words)}
        lasts = {word.end: place for place, word in enumerate(words)}
        for match in vocabulary.dictionary.phrases(sentence):
            first, last = firsts.get(match.span[0], len(words)), lasts.get(match.span[1], 0)
            fillers = [i for i in range(first, last + 1) if any(a <= words[i].start < b for a, b in match.fillers)]
            fixed = [i for i in range(first, last + 1) if i not in fillers]
            zipfs = {i: vocabulary.zipf(fold(words[i].text)) for i in fixed}
            # A phrase may hold a name, as "Pyrrhic victory" does, but "Bank of England" is one.
            if first >= last or all(are_names[i] or zipfs[i] >= FUNCTION_WORD for i in fixed):
                continue
            # Glosses cannot overlap, so in "gave the heirloom up" only the verb is marked.
            hard = [i for i in fillers if not are_names[i] and vocabulary.is_hard(fold(words[i].text))]
            if hard and hard[0] > fixed[0]:
                last = min(i for i in fillers if i > fixed[0]) - 1
            marked = words[fixed[0] if hard else first].start, words[last].end
            yield _Find(match.key, match.span, marked, is_phrase=True, pos=match.pos)

    def _in_compound(self, word: _Word) -> Iterator[_Find]:
        """Yield a hyphenated word as a whole, or else its hard parts if they mean what they do alone."""
        vocabulary, folded = self.vocabulary, fold(word.text)
        if senses := vocabulary.dictionary.senses(folded):
            is_compound = any(regex.search("[ -]", sense.word) for sense in senses) and not vocabulary.is_hard(folded)
            if is_compound or self._may_be_hard(folded):
                yield _whole(word)._replace(is_compound=is_compound)
            return
        parts = list(regex.finditer("[^-]+", word.text))
        hard = [part for part in parts if self._may_be_hard(part[0]) and vocabulary.is_hard(fold(part[0]))]
        if self.language.is_bound_compound(folded) or not all(vocabulary.dictionary.senses(part[0]) for part in hard):
            if hard and self._may_be_hard(folded):
                yield _whole(word)
            return
        for part in hard:
            if part[0].islower() or not part.start():
                span = word.start + part.start(), word.start + part.end()
                yield _Find(part[0], span, span)

    def _unlisted_parts(self, word: str) -> list[Part]:
        """Return the parts of a hard compound that is written as one word, if no dictionary has the whole."""
        dictionary = self.vocabulary.dictionary
        may_split = (
            self.language.conventions.compound_links and len(fold(word)) == len(word) and self._may_be_hard(word)
        )
        return dictionary.parts_of(word) if may_split and not dictionary.senses(word) else []

    def _hard_parts(self, word: _Word, parts: list[Part]) -> Iterator[_Find]:
        for part, (start, end) in parts:
            if self._may_be_hard(part) and self.vocabulary.is_hard(part):
                yield _Find(part, span := (word.start + start, word.start + end), span)

    def _may_be_hard(self, word: str) -> bool:
        is_long_enough = len(word) >= MIN_LETTERS or bool(regex.match(rf"{UNSPACED}|\p{{Hangul}}", word))
        return is_long_enough and len(word) <= MAX_LETTERS and self.vocabulary.may_be_hard(fold(word))

    def _is_name(self, word: _Word) -> bool:
        """Return whether a word is a name, judging by its capitals here and in the rest of the text."""
        folded = fold(word.text)
        if word.text[0].islower() and (word.text.islower() or "-" in word.text):
            return word.is_species
        if word.text.lower() == word.text.upper():  # Its script has no capitals.
            return set(map(is_name, self.vocabulary.dictionary.senses(folded))) == {True}
        if word.follows_title:
            return True
        if word.text.isupper() and folded not in self._names and self.vocabulary.has_acronym(word.text):
            return False
        may_be_stressed = word.text.isupper() and (word.among_capitals or len(word.text) > MAX_ACRONYM)
        if folded in self._names or (word.capital_tells and not may_be_stressed):
            return not self.language.always_has_capital(folded)
        if folded in self._lower_case:
            return False
        senses = self.vocabulary.dictionary.senses(folded) if word.may_be_addressed else ()
        is_only_noun = bool(senses) and all(
            universal_tag(sense.pos) == "NOUN" and not sense.is_preferred for sense in senses
        )
        return is_only_noun or not self.vocabulary.is_common_word(folded)


def _with_surnames(sentence: str, words: list[_Word], are_names: list[bool]) -> list[bool]:
    """Count a word with a capital as a name if it directly follows one, as in "Anna Fischer"."""
    follows_name = [
        is_a_name and word.text.istitle() and sentence[before.end : word.start] == " " and not before.text.endswith("s")
        for (before, word), is_a_name in zip(pairwise(words), are_names, strict=False)
    ]
    return [is_a_name or follows for is_a_name, follows in zip(are_names, [False, *follows_name], strict=False)]


def _whole(word: _Word) -> _Find:
    return _Find(word.text, (word.start, word.end), (word.start, word.end))


def _sentences(paragraph: Paragraph, dictionary: Dictionary) -> Iterator[tuple[Sentence, list[_Word]]]:
    """Yield each sentence of a paragraph with its words."""
    is_verse, language = paragraph.is_verse, dictionary.language
    for sentence in sentences_in(prose_of(paragraph, language), language):
        text, words = sentence.text, []
        spans = language.words(text, dictionary.lists)
        in_capitals = [False, *(text[start:end].isupper() for start, end in spans), False]
        for number, (start, end) in enumerate(spans):
            may_tell = not (text[start:end].islower() or paragraph.is_heading)
            capital_tells = may_tell and language.capital_marks_name(text, start, is_verse)
            among_capitals = in_capitals[number] or in_capitals[number + 2]
            follows_title = text[start].isupper() and language.follows_title(text, start)
            like_name = language.may_be_addressed(text, (start, end)), language.is_species(text, (start, end))
            words.append(_Word(text[start:end], start, end, capital_tells, among_capitals, follows_title, *like_name))
        yield sentence, words
