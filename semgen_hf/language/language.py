"""The `Language` class, which answers all questions about sentences, words, lemmas, frequencies and capitals."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from os.path import commonprefix

from semgen_hf.modeling.inflections import ENGLISH, Inflections, Span, fold, tokens_of

from . import frequencies, spelling
from .codes import language_name
from .conventions import conventions_of
from .english_forms import EnglishForms
from .library_forms import REMEMBERED_FORMS, LibraryForms

SPLIT_AT_ONCE = 4000  # The splitter's time grows with the square of a text's length.
MAX_UNSPACED_WORD = 12  # Characters
EVERYDAY_ZIPF, MIN_EVERYDAY_SHARE = 3.3, 0.5  # An English text has a larger share of words that are this frequent.
FUNCTION_WORD = 6.0  # Words such as "who" and "of" have this Zipf frequency or more.
EASY_ZIPF, WORD_COST, CIRCLE_COST = (
    4.2,
    0.04,
    3.0,
)  # In a definition's difficulty, a word costs what it lacks of the first.
LATIN_ZIPF = 3.6  # A genus is rarer than this, and "Canada" is not.
MIN_STEM, STEM_SHARE = 4, 0.6  # Two words of one stem open with this many letters, and this share of the first's.
LOOK_BACK = 16  # This many characters before a word are enough to show whether it opens a sentence.


class Language:
    """The rules of one language, drawn from libraries and its conventions. English also has a table of `inflections`.

    The methods expect words that are folded to lower case. The libraries are imported where they are used, because some
    are slow to load and most commands need few of them.
    """

    def __init__(self, inflections: Inflections | None = None, code: str = ENGLISH) -> None:
        self.code, self.conventions, self.is_english = code, conventions_of(code), code == ENGLISH
        self._forms = EnglishForms(inflections or Inflections()) if self.is_english else _library_forms(code)
        self.inflections = self._forms.inflections if isinstance(self._forms, EnglishForms) else self._forms
        self.lemmas = self._forms.tagged_lemmas
        self.guessed_lemmas = lru_cache(REMEMBERED_FORMS)(self._forms.guessed_lemmas)

    @property
    def name(self) -> str:
        return language_name(self.code)

    def sentences(self, text: str) -> Iterator[Span]:
        """Yield the span of each sentence. Together they cover the text."""
        import sentencex

        start = 0
        while start < len(text):
            stretch = text[start : start + SPLIT_AT_ONCE]
            ends = [sentence["end_index"] for sentence in sentencex.get_sentence_boundaries(self.code, stretch)]
            if start + len(stretch) == len(text):
                ends[-1:] = [len(stretch)]
            else:  # The last sentence of a stretch may be cut short, so it opens the next stretch.
                ends = [end for end in ends[:-1] if end] or [stretch.rfind(" ") + 1 or len(stretch)]
            yield from ((start + first, start + last) for first, last in zip([0, *ends], ends, strict=False))
            start += ends[-1]

    def words(self, sentence: str, is_listed: Callable[[str], bool] = lambda word: False) -> list[Span]:
        """Return the span of each word. Numbers, addresses and identifiers do not count as words.

        In a script without spaces, a word is the longest that `is_listed`, or else one character.
        """
        spans = []
        for token in spelling.token_pattern(self.code).finditer(sentence):
            if token["word"]:
                spans.append(token.span("word"))
            start, last = (0, 0) if self.is_english else token.span("unspaced")
            while start < last:
                ends = range(min(last, start + MAX_UNSPACED_WORD), start + 1, -1)
                spans.append((start, start := next((end for end in ends if is_listed(sentence[start:end])), start + 1)))
        return spans

    def without_clitics(self, word: str) -> Span:
        """Return the part of a word as it is written that is the word itself: "eau" in "l'eau", "dit" in "dit-il"."""
        conventions = self.conventions
        elision, clitic = (
            "|".join(part.split()) or "(?!)" for part in (conventions.elisions, conventions.hyphenated_clitics)
        )
        match = re.fullmatch(
            rf"(?is)(?:(?:{elision})['\u2019])?(.+?)(?:-(?:{clitic})(?:['\u2019](?:{clitic}))?)*", word
        )
        return match.span(1) if match else (0, len(word))

    def reflexive_headwords(self, verb: str) -> list[str]:
        """Return the ways in which a dictionary may list the verb with its reflexive pronoun."""
        return [pattern.replace("_", " ").format(verb) for pattern in self.conventions.reflexive_headwords.split()]

    def is_bound_compound(self, word: str) -> bool:
        """Return whether an affix changes what the rest of a hyphenated word means, as in "non-toxic"."""
        parts = word.split("-")
        return self.is_english and not (
            spelling.PREFIXES.isdisjoint(parts[:-1]) and spelling.SUFFIXES.isdisjoint(parts[1:])
        )

    def may_follow_hanging_hyphen(self, word: str) -> bool:
        """Return whether a hyphen may hang before this word, as it does before "and" in "pre- and post-war"."""
        return word in (spelling.CONJUNCTIONS if self.is_english else self.conventions.clause_ends.split())

    def capital_marks_name(self, sentence: str, start: int, is_verse: bool = False) -> bool:
        """Return whether only a name would have a capital at this offset. In verse, every line opens with one."""
        before = spelling.WITHIN_SENTENCE.search(sentence, max(0, start - LOOK_BACK), start)
        return (
            before is not None and not (is_verse and "\n" in before["gap"]) and not self.conventions.capitalises_nouns
        )

    def follows_title(self, sentence: str, start: int) -> bool:
        """Return whether a title in capitals makes the word at this offset a name, as in "MR. THRUSH"."""
        if not self.is_english:
            title = re.search(r"(\w+)\.?\s+$", sentence[max(0, start - LOOK_BACK) : start])
            return title is not None and title[1].lower() in self.conventions.titles.split()
        return spelling.TITLE_IN_CAPITALS.search(sentence, max(0, start - LOOK_BACK), start) is not None

    def continues_name(self, sentence: str, start: int) -> bool:
        """Return whether the word at this offset follows a title or a first name, as in "Mr. Baker"."""
        if self.conventions.capitalises_nouns:
            return self.follows_title(sentence, start)
        return spelling.NAME_SO_FAR.search(sentence, max(0, start - 2 * LOOK_BACK), start) is not None

    def may_be_addressed(self, sentence: str, span: Span) -> bool:
        """Return whether a word with a capital stands where a person is spoken to, as in "Mavis, please sit"."""
        word = sentence[slice(*span)]
        return (
            self.is_english
            and word.istitle()
            and bool(spelling.AFTER_ADDRESS.match(sentence, span[1]))
            and not self.lemmas(word.lower())
        )

    def is_species(self, sentence: str, span: Span) -> bool:
        """Return whether a word is the second half of a Latin name, as in "S. rosetta" or "Escherichia coli"."""
        word, start = sentence[slice(*span)], span[0]
        if self.conventions.capitalises_nouns or not (word.islower() and word.endswith(spelling.LATIN_ENDINGS)):
            return False
        before = spelling.BEFORE_SPECIES.search(sentence, max(0, start - 3 * LOOK_BACK), start)
        return before is not None and self.zipf((before["genus"] or word).lower()) < LATIN_ZIPF

    def opens_sentence(self, text: str, start: int) -> bool:
        """Return whether the word at this offset surely opens a sentence, so that its capital says nothing."""
        return re.search(r"(^|[.!?:])\W*$", text[:start][-20:]) is not None

    def always_has_capital(self, word: str) -> bool:
        """Return whether the word has a capital without being a name, as "I" does."""
        return self.is_english and word in spelling.ALWAYS_CAPITAL

    def zipf(self, word: str) -> float:
        """Return the log10 of this very form's uses in a billion words, or 0 if it has never been counted."""
        return frequencies.zipf(word, self.code)

    def is_language_of(self, texts: Iterable[str]) -> bool:
        """Return whether these texts, taken together, are in this language."""
        words = [word for text in texts for word in tokens_of(text) if word.isalpha()]
        return sum(self.zipf(word) >= EVERYDAY_ZIPF for word in words) >= MIN_EVERYDAY_SHARE * len(words)

    def difficulty(self, definition: str, word: str) -> float:
        """Return how hard a word's definition is for a learner: by its rare words, its length, and any circle in it."""
        words = [token for token in tokens_of(definition) if token.isalpha()]
        zipfs = [max(map(self.zipf, (token, *self.lemmas(token)))) for token in words]
        is_circular = self.relative_in(definition, word) is not None
        return sum(max(0, EASY_ZIPF - zipf) for zipf in zipfs) + WORD_COST * len(words) + CIRCLE_COST * is_circular

    def relative_in(self, definition: str, word: str) -> Span | None:
        """Return where a word's definition has another word of the same stem, as that of "vividly" has "vivid"."""
        stem = max(MIN_STEM, STEM_SHARE * len(word))
        spans = self.words(definition)
        return next(
            (span for span in spans if len(commonprefix([definition[slice(*span)].lower(), word.lower()])) >= stem),
            None,
        )

    def may_be_noun(self, word: str) -> bool:
        """Return whether the word can be a noun. One that the library does not know can."""
        import lemminflect

        tags = self.is_english and lemminflect.getAllLemmas(word)
        return not tags or "NOUN" in tags

    def is_verb_form(self, form: str) -> bool:
        """Return whether an inflected form can only be a verb's, as "divined" can."""
        return self.is_english and form.endswith(spelling.VERB_ENDINGS)

    def looks_inflected(self, word: str) -> bool:
        """Return whether a word is likelier a form than a headword. "Herons" is, but "ground" is not."""
        if not self.is_english:
            return fold(self.inflections.headword(word)) != word
        return word not in self.inflections.table or word.endswith(("s", *spelling.VERB_ENDINGS))


@cache
def _library_forms(code: str) -> LibraryForms:
    return LibraryForms(code)
