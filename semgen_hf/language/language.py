"""The `Language` class, which answers all questions about sentences, words, lemmas, frequencies and capitals."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from os.path import commonprefix

from semgen_hf.modeling.inflections import Inflections, Span, tokens_of

from . import spelling
from .parts_of_speech import universal_tag

SPLIT_AT_ONCE = 4000  # The splitter's time grows with the square of a text's length.
REMEMBERED_FORMS = 2**16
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
    """The rules of English, drawn from libraries and a table of inflected forms.

    The methods expect words that are folded to lower case. The libraries are imported where they are used, because some
    are slow to load and most commands need few of them.
    """

    code = "en"

    def __init__(self, inflections: Inflections | None = None) -> None:
        self.inflections = inflections or Inflections()
        self.lemmas = lru_cache(REMEMBERED_FORMS)(self._lemmas)
        self.guessed_lemmas = lru_cache(REMEMBERED_FORMS)(self._guessed_lemmas)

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

    def words(self, sentence: str) -> list[Span]:
        """Return the span of each word. Numbers, addresses and identifiers do not count as words."""
        return [token.span("word") for token in spelling.TOKEN.finditer(sentence) if token["word"]]

    def is_bound_compound(self, word: str) -> bool:
        """Return whether an affix changes what the rest of a hyphenated word means, as in "non-toxic"."""
        parts = word.split("-")
        return not (spelling.PREFIXES.isdisjoint(parts[:-1]) and spelling.SUFFIXES.isdisjoint(parts[1:]))

    def may_follow_hanging_hyphen(self, word: str) -> bool:
        """Return whether a hyphen may hang before this word, as it does before "and" in "pre- and post-war"."""
        return word in spelling.CONJUNCTIONS

    def capital_marks_name(self, sentence: str, start: int, is_verse: bool = False) -> bool:
        """Return whether only a name would have a capital at this offset. In verse, every line opens with one."""
        before = spelling.WITHIN_SENTENCE.search(sentence, max(0, start - LOOK_BACK), start)
        return before is not None and not (is_verse and "\n" in before["gap"])

    def follows_title(self, sentence: str, start: int) -> bool:
        """Return whether a title in capitals makes the word at this offset a name, as in "MR. THRUSH"."""
        return spelling.TITLE_IN_CAPITALS.search(sentence, max(0, start - LOOK_BACK), start) is not None

    def continues_name(self, sentence: str, start: int) -> bool:
        """Return whether the word at this offset follows a title or a first name, as in "Mr. Baker"."""
        return spelling.NAME_SO_FAR.search(sentence, max(0, start - 2 * LOOK_BACK), start) is not None

    def may_be_addressed(self, sentence: str, span: Span) -> bool:
        """Return whether a word with a capital stands where a person is spoken to, as in "Mavis, please sit"."""
        word = sentence[slice(*span)]
        return (
            word.istitle() and bool(spelling.AFTER_ADDRESS.match(sentence, span[1])) and not self.lemmas(word.lower())
        )

    def is_species(self, sentence: str, span: Span) -> bool:
        """Return whether a word is the second half of a Latin name, as in "S. rosetta" or "Escherichia coli"."""
        word, start = sentence[slice(*span)], span[0]
        if not (word.islower() and word.endswith(spelling.LATIN_ENDINGS)):
            return False
        before = spelling.BEFORE_SPECIES.search(sentence, max(0, start - 3 * LOOK_BACK), start)
        return before is not None and self.zipf((before["genus"] or word).lower()) < LATIN_ZIPF

    def opens_sentence(self, text: str, start: int) -> bool:
        """Return whether the word at this offset surely opens a sentence, so that its capital says nothing."""
        return re.search(r"(^|[.!?:])\W*$", text[:start][-20:]) is not None

    def always_has_capital(self, word: str) -> bool:
        """Return whether the word has a capital without being a name, as "I" does."""
        return word in spelling.ALWAYS_CAPITAL

    def zipf(self, word: str) -> float:
        """Return the log10 of this very form's uses in a billion words, or 0 if it has never been counted."""
        from wordfreq import zipf_frequency

        return zipf_frequency(word, self.code)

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

        tags = lemminflect.getAllLemmas(word)
        return not tags or "NOUN" in tags

    def is_verb_form(self, form: str) -> bool:
        """Return whether an inflected form can only be a verb's, as "divined" can."""
        return form.endswith(spelling.VERB_ENDINGS)

    def looks_inflected(self, word: str) -> bool:
        """Return whether a word is likelier a form than a headword. "Herons" is, but "ground" is not."""
        return word not in self.inflections.table or word.endswith(("s", *spelling.VERB_ENDINGS))

    def _lemmas(self, form: str) -> dict[str, set[str]]:
        """Return the other words that this is a form of, each with the parts of speech in which it is, if known."""
        import lemminflect

        lemmas: dict[str, set[str]] = {lemma: set() for lemma in self.inflections.lemmas(form)}
        for tag, tag_lemmas in lemminflect.getAllLemmas(form).items():
            for lemma in tag_lemmas:
                lemmas.setdefault(lemma, set()).add(universal_tag(tag) or tag)
        first, *rest = form.split() or [""]
        if rest:  # A phrase may be inflected at either end: "gave up", "field mice".
            lemmas |= {" ".join([lemma, *rest]): set() for lemma in self.lemmas(first)}
            lemmas |= {" ".join([first, *rest[:-1], lemma]): set() for lemma in self.lemmas(rest[-1])}
        return {lemma: parts for lemma, parts in lemmas.items() if lemma != form}

    def _guessed_lemmas(self, form: str) -> dict[str, set[str]]:
        """Return the words, real or not, of which this would be a regular or an archaic form, as `lemmas` does."""
        if form in spelling.ARCHAIC_VERBS:
            return {spelling.ARCHAIC_VERBS[form]: {"VERB"}}
        if form.endswith("eth") and not self.inflections.knows(form):
            stem = form.removesuffix("eth")
            verbs = [stem + "e", stem, stem[:-1] + "y" * stem.endswith("i")]  # "Hateth", "walketh", "sitteth", "crieth"
            return {verb: {"VERB"} for verb in [verb for verb in verbs if self.inflections.knows(verb)][:1]}
        stems = [form[:-cut] + ending for cut in range(1, 5) for ending in ("", "e", "y")]
        guesses = [stem for stem in stems if len(stem) > 2 and form in self.inflections.guesses(stem)]
        return {lemma: set() for lemma in guesses + [form[:-3] + "man"] * form.endswith("men")}
