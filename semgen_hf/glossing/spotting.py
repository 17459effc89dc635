"""A text's sentences, and the words and phrases in them that are no names."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex
import sentencex

from semgen_hf.data.documents.paragraph import Paragraph
from semgen_hf.modeling.inflections import Span, fold
from semgen_hf.modeling.markup import plain_text
from semgen_hf.modeling.queries import Query

from .vocabulary import Vocabulary

MAX_SENTENCE = 600  # Characters. A longer one is read in parts.
MAX_PHRASE, MIN_LETTERS, MAX_LETTERS = 5, 3, 45

_LETTERS = r"\p{Latin}[\p{Latin}\p{M}\u00ad]*"
_NO_WORD = (
    r"(?:\w+://|www\.)\S+|[\w.+-]+@\S+|\w+(?:\.[a-z]\w+)+|\w*(?:\d|[^\W_]_[^\W_])\w*"  # Addresses and identifiers
)
_TOKEN = regex.compile(rf"{_NO_WORD}|({_LETTERS}(?:'(?!s\b){_LETTERS})*)(?:'s\b)?")
_PART = regex.compile(rf"\S.{{0,{MAX_SENTENCE}}}(?<!\s)(?!\S)|\S{{1,{MAX_SENTENCE}}}", regex.DOTALL)
_WITHIN_SENTENCE = regex.compile(r"(?:[\p{L}\d,;]|\b(?:Mr|Mrs|Ms|Dr|St)\.) +[_*(]?$")
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u00a0\u2010\u2011\r", "''\"\" -- ")


class Spot(NamedTuple):
    """A word or a phrase that may need a gloss. The query's context is its sentence."""

    query: Query
    paragraph: int
    place: Span  # In the paragraph
    span: Span  # In the source
    is_phrase: bool


class Spotter:
    def __init__(self, paragraphs: Sequence[Paragraph], vocabulary: Vocabulary) -> None:
        self.paragraphs, self.vocabulary = paragraphs, vocabulary
        # A capital that opens a sentence says nothing, so the rest of the text is asked.
        capitalised: set[str] = set()
        plain: set[str] = set()
        for paragraph in paragraphs:
            for _, sentence in _sentences(paragraph.text):
                for token in _words(sentence):
                    if token[1].islower():
                        plain.add(fold(token[1]))
                    elif _has_own_capital(token, sentence) and not paragraph.is_heading:
                        capitalised.add(fold(token[1]))
        self._plain, self._names = plain, capitalised - plain

    def __iter__(self) -> Iterator[tuple[int, list[Spot]]]:
        """Each sentence's length and spots. A phrase comes before its words, and before shorter phrases."""
        for number, paragraph in enumerate(self.paragraphs):
            for offset, sentence in _sentences(paragraph.text):
                spots = []
                for start, end, is_phrase in self._spans(sentence, paragraph.is_heading):
                    if span := paragraph.in_source(offset + start, offset + end):
                        query = Query(plain_text(sentence[start:end]), sentence, (start, end))
                        spots.append(Spot(query, number, (offset + start, offset + end), span, is_phrase))
                yield len(sentence), spots

    def _spans(self, sentence: str, is_heading: bool) -> Iterator[tuple[int, int, bool]]:
        tokens = [token for token in _words(sentence) if not self._is_name(token, sentence, is_heading)]
        words = [fold(plain_text(token[1])) for token in tokens]
        for first, token in enumerate(tokens):
            stop = first + 1
            while stop < min(len(tokens), first + MAX_PHRASE) and _are_joined(tokens[stop - 1], tokens[stop]):
                stop += 1
            for last in range(stop - 1, first, -1):
                if self.vocabulary.has_phrase(words[first : last + 1]):
                    yield token.start(), tokens[last].end(1), True
            if MIN_LETTERS <= len(words[first]) <= MAX_LETTERS and self.vocabulary.may_be_hard(words[first]):
                yield *token.span(1), False

    def _is_name(self, token: regex.Match, sentence: str, is_heading: bool) -> bool:
        word = fold(plain_text(token[1]))
        if token[1].islower():
            return False
        if word in self._names or (_has_own_capital(token, sentence) and not is_heading):
            return word != "i"
        return not (word in self._plain or self.vocabulary.is_common_word(word))


def _sentences(text: str) -> Iterator[tuple[int, str]]:
    """Each with its offset, and with straight quotes."""
    text = text.translate(_STRAIGHT)
    for sentence in sentencex.get_sentence_boundaries("en", text):
        for part in _PART.finditer(text, sentence["start_index"], sentence["end_index"]):
            yield part.start(), part[0]


def _words(sentence: str) -> Iterable[regex.Match]:
    return (token for token in _TOKEN.finditer(sentence) if token[1])


def _has_own_capital(token: regex.Match, sentence: str) -> bool:
    return not sentence.isupper() and bool(_WITHIN_SENTENCE.search(sentence[max(0, token.start() - 8) : token.start()]))


def _are_joined(first: regex.Match, second: regex.Match) -> bool:
    return (between := first.string[first.end(1) : second.start()]) == "-" or between.isspace()
