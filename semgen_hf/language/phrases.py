"""Finding a dictionary's phrases in a sentence: inflected, split, and with their blanks filled in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from semgen_hf.modeling.inflections import Span, fold, loosened
from semgen_hf.modeling.queries import PARTICLES

from . import spelling
from .language import Language
from .library_forms import REMEMBERED_FORMS, Lemmas

MAX_OBJECT_WORDS, MAX_PHRASE_WORDS = 3, 16
_PARTICLES = frozenset(PARTICLES.split())
PREPOSITIONS = _PARTICLES | {"at", "for", "from", "into", "of", "to", "with", "under", "upon"}
_FUNCTION_WORDS = PREPOSITIONS | spelling.DETERMINERS | spelling.OBJECT_PRONOUNS | {"'s", *spelling.CONJUNCTIONS}


class Blank(Enum):
    """A place in a phrase that a text fills with words of its own."""

    OWNER = "one's"
    OBJECT = "someone"
    SELF = "oneself"
    MODIFIER = "an adjective"  # As in "spill the political beans"


Pattern = tuple[str | Blank, ...]


class PhraseMatch(NamedTuple):
    key: str  # The phrase as its dictionary has it
    span: Span
    pos: str | None  # "VERB", where its form shows that it is used as one
    changes: int  # How many of its words are inflected or filled in
    fillers: tuple[Span, ...]  # The words within the span that are the text's own

    def has_own_word_at(self, span: Span) -> bool:
        """Return whether the span is a part of the phrase, and neither all of it nor what fills one of its blanks."""
        is_within = span != self.span and self.span[0] <= span[0] and span[1] <= self.span[1]
        return is_within and not any(start <= span[0] < end for start, end in self.fillers)


class _Token(NamedTuple):
    word: str  # Without case or accents
    start: int
    end: int
    marks: str  # The punctuation before it, other than a hyphen that joins two words
    form: str  # With its accents


class PhraseFinder:
    """A search for phrases. `phrases` returns the keys of those that open with a given word."""

    def __init__(self, phrases: Callable[[str], Iterable[str]], language: Language) -> None:
        self._phrases, self._language = phrases, language
        self._patterns = lru_cache(REMEMBERED_FORMS)(self._patterns_opening_with)

    def __call__(self, text: str) -> list[PhraseMatch]:
        """Return the matches in the text's order. Of those that start together, the longest and closest is first."""
        tokens = _tokens(text)
        matches: dict[tuple[str, int], PhraseMatch] = {}
        spellings = [[token.word, *self._lemmas(token)] for token in tokens]
        for first, token in enumerate(tokens):
            nearby, openings = set().union(*spellings[first + 1 : first + MAX_PHRASE_WORDS]), [*spellings[first]]
            openings += sorted(spelling.ANY_OWNER) if token.word in spelling.POSSESSIVES else []
            for opening in openings:
                by_last_word = self._patterns(opening)
                for word in sorted({word for word in (*nearby, opening) if word in by_last_word}):
                    for key, pattern in by_last_word[word]:
                        if (key, first) not in matches and (match := self._match(key, pattern, tokens, first)):
                            matches[key, first] = match
            if self._language.conventions.clause_ends:
                matches = {(match.key, first): match for match in self._apart_from_verb(tokens, first)} | matches
        return sorted(matches.values(), key=lambda match: (match.span[0], -match.span[1], match.changes))

    def _apart_from_verb(self, tokens: Sequence[_Token], first: int) -> Iterator[PhraseMatch]:
        """Yield the phrases whose last word is a verb that stands earlier, as in "Er trifft den Nagel auf den Kopf"."""
        by_last_word = self._patterns(tokens[first].word)
        earlier = tokens[max(0, first - MAX_PHRASE_WORDS) : first] if by_last_word else ()
        for verb in sorted(
            by_last_word.keys() & {word for token in earlier for word in (token.word, *self._lemmas(token))}
        ):
            for key, pattern in by_last_word[verb]:
                matched = tokens[first : first + len(pattern) - 1]
                if len(pattern) > 2 and verb.endswith("n") and tuple(token.word for token in matched) == pattern[:-1]:
                    yield PhraseMatch(key, (matched[0].start, matched[-1].end), "VERB", 1, ())

    def _patterns_opening_with(self, opening: str) -> dict[str, list[tuple[str, Pattern]]]:
        """Return the phrases that open with this word and their patterns, by the last fixed word of each."""
        by_last_word: dict[str, list[tuple[str, Pattern]]] = {}
        for key in self._phrases(opening):
            for pattern in _patterns_of(key):
                if words := [part for part in pattern if isinstance(part, str)]:
                    by_last_word.setdefault(words[-1], []).append((key, pattern))
        return by_last_word

    def _match(self, key: str, pattern: Pattern, tokens: Sequence[_Token], first: int) -> PhraseMatch | None:
        """Return the shortest match of a pattern from the token `first` on, or None."""
        is_split = pattern[1:2] == (Blank.OBJECT,) and pattern[-1] in _PARTICLES
        for ends in self._ends(pattern, 0, tokens, first):
            matched, following = tokens[first : ends[-1]], tokens[ends[-1] : ends[-1] + 1]
            # A tokenised text has "tit - for - tat". Between only two words, such a hyphen is more likely a dash.
            may_have_hyphens = len(pattern) > 2
            marks = [token.marks for token in matched[1:] if not (may_have_hyphens and token.marks == "-")]
            if any(mark not in key for mark in "".join(marks)):
                continue
            if is_split and not self._is_split_verb(matched, following):
                continue
            pieces = [
                (part, tokens[start:end]) for part, start, end in zip(pattern, [first, *ends], ends, strict=False)
            ]
            changes = sum(part != piece[0].word for part, piece in pieces)
            filled = [piece for part, piece in pieces if isinstance(part, Blank) and part is not Blank.SELF]
            fillers = tuple((piece[0].start, piece[-1].end) for piece in filled)
            is_verb = is_split or self._lemmas(matched[0]).get(str(pattern[0])) == {"VERB"}
            return PhraseMatch(key, (matched[0].start, matched[-1].end), "VERB" if is_verb else None, changes, fillers)
        return None

    def _is_split_verb(self, matched: Sequence[_Token], following: Sequence[_Token]) -> bool:
        """Return whether an object stands between a verb and its particle, unlike in "put the book on the table"."""
        noun, particle = matched[-2].word, matched[-1].word
        is_pronoun = noun in spelling.OBJECT_PRONOUNS
        if not (is_pronoun or noun in _FUNCTION_WORDS or self._language.may_be_noun(noun)):
            return False
        if not following or following[0].marks:
            return True
        if (word := following[0].word) in spelling.DETERMINERS or word in spelling.OBJECT_PRONOUNS:
            return False
        return is_pronoun or particle in spelling.ONLY_PARTICLES or word in _FUNCTION_WORDS

    def _ends(self, pattern: Pattern, place: int, tokens: Sequence[_Token], start: int) -> Iterator[list[int]]:
        """Yield each way in which the pattern from `place` on matches at `start`, as the end of each of its parts."""
        if place == len(pattern):
            yield []
            return
        words, part = [token.word for token in tokens[start : start + MAX_OBJECT_WORDS + 1]], pattern[place]
        if isinstance(part, Blank):
            counts = [count for count in range(1, len(words) + 1) if _fills(part, words[:count])]
        else:
            counts = [1] if words and self._is_form(tokens[start], pattern, place) else []
        for count in counts:
            yield from ([start + count, *rest] for rest in self._ends(pattern, place + 1, tokens, start + count))

    def _is_form(self, token: _Token, pattern: Pattern, place: int) -> bool:
        """Return whether a word stands for this part of the pattern.

        The first word may have any form. The last word, or the one before "of", may be plural. In other languages,
        the last word may have any form too.
        """
        word, part = token.word, str(pattern[place])
        if word == part or {word, part} == {"a", "an"}:
            return True
        if (tags := self._lemmas(token).get(part)) is None:
            return False
        if not self._language.is_english:
            return place in (0, len(pattern) - 1) or (place == 1 and pattern[0] in ("se", "sich"))
        is_head = pattern[place + 1 : place + 2] in ((), ("of",)) and part not in _FUNCTION_WORDS
        return place == 0 or (is_head and ("NOUN" in tags or (not tags and word.endswith("s"))))

    def _lemmas(self, token: _Token) -> Lemmas:
        if not self._language.is_english:
            return {loosened(lemma): parts for lemma, parts in self._language.lemmas(token.form).items()}
        word = token.word
        is_known = self._language.inflections.knows(word)
        return self._language.lemmas(word) or ({} if is_known else self._language.guessed_lemmas(word))


def is_before_object(text: str, span: Span) -> bool:
    """Return whether the span ends with a preposition, and a noun phrase seems to follow that."""
    last = text[slice(*span)].lower().rpartition(" ")[2]
    following = next(iter(_tokens(text[span[1] : span[1] + 40])), None)
    if last not in PREPOSITIONS or last in spelling.ONLY_PARTICLES or not following or following.marks:
        return False
    return following.word not in PREPOSITIONS and following.word not in spelling.CONJUNCTIONS


def _tokens(text: str) -> list[_Token]:
    tokens, end = [], 0
    for match in spelling.PHRASE_TOKEN.finditer(text := text.replace("\u2019", "'")):
        between = text[end : match.start()]
        marks = "" if between == "-" else "".join(between.removeprefix("'").split())  # As in "dogs' bowls"
        tokens.append(_Token(loosened(match[0]), *match.span(), marks, fold(match[0])))
        end = match.end()
    return tokens


def _patterns_of(key: str) -> list[Pattern]:
    """Return the phrase as it is listed, and then the ways in which other words may come between its own."""
    parts: list[str | Blank] = []
    for word in (token.word for token in _tokens(key)):
        if word == "'s" and parts and (parts[-1] is Blank.OBJECT or parts[-1] in spelling.ANY_OWNER):
            parts[-1] = Blank.OWNER
        elif word == spelling.ANY_POSSESSIVE and parts:
            parts.append(Blank.OWNER)
        else:
            parts.append(
                Blank.OBJECT if word in spelling.SOMEONE else Blank.SELF if word in spelling.ANY_SELF else word
            )
    if len(parts) < 2:
        return []
    if Blank.OBJECT in (parts[0], parts[-1]) and len(parts) == 2:  # In "or something", the word means itself.
        return [tuple(token.word for token in _tokens(key))]
    if len(parts) == 2 and parts[1] in _PARTICLES:
        return [tuple(parts), (parts[0], Blank.OBJECT, parts[1])]
    if (
        len(parts) > 2
        and parts[0] not in _FUNCTION_WORDS
        and (parts[-2] is Blank.OWNER or parts[-2] in spelling.ARTICLES)
    ):
        return [tuple(parts), (*parts[:-1], Blank.MODIFIER, parts[-1])]
    return [tuple(parts)]


def _fills(blank: Blank, words: list[str]) -> bool:
    """Return whether these words can stand in a blank."""
    if blank is Blank.SELF:
        return len(words) == 1 and words[0].endswith(spelling.SELF_ENDINGS)
    if blank is Blank.MODIFIER:
        return len(words) == 1 and words[0] not in _FUNCTION_WORDS
    if blank is Blank.OWNER:
        is_pronoun = words[0] in spelling.POSSESSIVES and words[1:] in ([], ["own"])
        return is_pronoun or (words[-1] == "'s" and _is_noun_phrase(words[:-1]))
    return _is_noun_phrase(words) or (words[0] in spelling.OBJECT_PRONOUNS and words[1:] in ([], ["all"]))


def _is_noun_phrase(words: list[str]) -> bool:
    """Return whether the words may be a noun or a name, or a determiner with up to two words after it."""
    if not words or words[0] not in spelling.DETERMINERS:
        return len(words) == 1 and words[0] not in _FUNCTION_WORDS
    is_alone = len(words) == 1 and words[0] in ("this", "that", "these", "those")
    return is_alone or (1 < len(words) <= MAX_OBJECT_WORDS and _FUNCTION_WORDS.isdisjoint(words[1:]))
