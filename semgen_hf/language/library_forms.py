"""The forms of words in any language but English, from simplemma and the language's conventions."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from semgen_hf.modeling.inflections import Inflections, Span, fold

from . import spelling
from .clauses import separated_particles
from .conventions import conventions_of

if TYPE_CHECKING:
    from simplemma.strategies import LemmatizationStrategy

REMEMBERED_FORMS = 2**16
MAX_CLITICS, MIN_STEM = 2, 2
_LISTED_AS = {"no": "nb", "fil": "tl", "sh": "hbs", "hr": "hbs", "sr": "hbs", "bs": "hbs"}

Lemmas = dict[str, set[str]]  # Each with the Universal parts of speech that it may have, or with none if any will do


class LibraryForms(Inflections):
    """Inflections without a table, which lead from a form to its lemmas and not back."""

    def __init__(self, language: str) -> None:
        super().__init__(language=language)
        self._conventions, self._code = conventions_of(language), _LISTED_AS.get(language, language)
        self.tagged_lemmas = lru_cache(REMEMBERED_FORMS)(self._tagged_lemmas)

    def lemmas(self, form: str) -> list[str]:
        return [lemma for lemma, parts in self.tagged_lemmas(fold(form)).items() if not parts or self.knows(lemma)]

    def knows(self, word: str) -> bool:
        return bool(self._listed(fold(word)))

    def headword(self, word: str) -> str:
        return next(iter(self._spellings_of_lemma(word)), word)

    def find_by_lemma(self, word: str, text: str) -> Span | None:
        return next(self.uses(word, text), None)

    def uses(self, word: str, text: str) -> Iterator[Span]:
        """Yield the span of each form of the word in the text. Of a separable verb, that is the inflected part."""
        for token in spelling.token_pattern(self.language).finditer(text):
            if token["word"]:
                forms = [form := fold(token["word"]), *self.tagged_lemmas(form)]
                particles = separated_particles(text, token.span("word"), self._conventions)
                if fold(word) in (*forms, *(particle + lemma for particle in particles for lemma in forms)):
                    yield token.span("word")

    def guessed_lemmas(self, form: str) -> Lemmas:
        """Return the word, real or not, that the library's rules make of a form that it does not list."""
        guesses = (self._strategies[1].get_lemma(text, self._code) for text in (form, form.capitalize()))
        return {fold(guess): set() for guess in guesses if guess and fold(guess) != form} if self._strategies else {}

    def table_for(self, lemmas: Iterable[str], forms: Iterable[str]) -> Inflections:
        """Return a table that a checkpoint can hold, with the library's forms of `lemmas` and with these `forms`."""
        from simplemma.strategies import DefaultDictionaryFactory

        table: dict[str, set[str]] = {fold(lemma): set() for lemma in lemmas}
        listed = DefaultDictionaryFactory().get_dictionary(self._code).items() if self._strategies else ()
        pairs = ((form, lemma) for form in forms for lemma in self.lemmas(form))
        for form, lemma in (pair for source in (listed, pairs) for pair in source):
            table.get(fold(lemma), set()).add(fold(form))
        for verb in table if self._conventions.clause_ends else ():
            table[verb] |= _separated_forms(verb, table)
        return Inflections({lemma: sorted(found - {lemma}) for lemma, found in table.items() if found}, self.language)

    def _tagged_lemmas(self, form: str) -> Lemmas:
        """Return the other words that this is a form of. Hyphens may have become spaces."""
        conventions, words = self._conventions, re.split(r"[\s-]+", form)
        elided, apostrophe, rest = form.partition("'")
        if apostrophe and rest and elided in conventions.elisions.split():
            return {rest: set(), **self.tagged_lemmas(rest)}
        if len(words) > 1:
            first, *others = words
            if set(re.split("[ ']", " ".join(others))) <= set(conventions.hyphenated_clitics.split()):
                return {first: set(), **self.tagged_lemmas(first)}
            phrases = [[lemma, *others] for lemma in self.tagged_lemmas(first)]
            phrases += [[*words[:-1], lemma] for lemma in self.tagged_lemmas(words[-1])]
            return {" ".join(phrase): set() for phrase in phrases}
        lemmas: Lemmas = {}
        for tag, found in (
            ("VERB", self._verbs_of(form)),
            ("VERB", [verb for host in self._hosts(form) for verb in (*self._listed(host), *self._verbs_of(host))]),
            ("NOUN", _swapped(form, conventions.noun_endings)),
            ("ADJ", _swapped(form, conventions.adjective_endings)),
        ):
            for lemma in found:
                lemmas.setdefault(lemma, set()).add(tag)
        listed: Lemmas = {lemma: set() for lemma in self._listed(form)}
        lemmas = listed | {lemma: parts for lemma, parts in lemmas.items() if lemma not in listed}
        return {lemma: parts for lemma, parts in lemmas.items() if lemma != form}

    def _listed(self, form: str) -> list[str]:
        """Return the library's lemmas of a form, in each case that it may have."""
        spellings = [form, form.replace("œ", "oe"), *[form.capitalize()] * self._conventions.capitalises_nouns]
        found = (lemma for text in dict.fromkeys(spellings) for lemma in self._spellings_of_lemma(text))
        return list(dict.fromkeys(map(fold, found)))

    def _spellings_of_lemma(self, form: str) -> list[str]:
        """Return the library's lemma of this very form. Where it has "Fluß" for "Flüsse", today's "Fluss" is first."""
        if not (form and self._strategies and (lemma := self._strategies[0].get_lemma(form, self._code))):
            return []
        modern = re.sub("ß(?![aeiou])", "ss", lemma)
        is_dated = modern != lemma and "ß" not in form and self._strategies[0].get_lemma(modern, self._code) == lemma
        return [modern, lemma] if is_dated else [lemma]

    def _verbs_of(self, form: str) -> list[str]:
        """Return the verbs, real or not, that a form may belong to beside the lemma that the library gives."""
        conventions = self._conventions
        siblings = _swapped(form, conventions.sibling_endings)
        if conventions.participle_prefix and form.startswith(conventions.participle_prefix) and len(form) > 5:
            siblings.append(form.removeprefix(conventions.participle_prefix))
        irregular = [
            pair.partition(":")[2] for pair in conventions.irregular_verbs.split() if pair.startswith(f"{form}:")
        ]
        listed = [lemma for sibling in siblings for lemma in self._listed(sibling)]
        return [*irregular, *listed, *_swapped(form, conventions.verb_endings)]

    def _hosts(self, form: str, clitics: int = MAX_CLITICS) -> Iterator[str]:
        """Yield what is left of a verb without its attached clitics, and without the accent that those gave it."""
        for clitic in self._conventions.attached_clitics.split() if clitics else ():
            if form.endswith(clitic) and len(stem := form.removesuffix(clitic)) >= MIN_STEM:
                plain = unicodedata.normalize("NFC", unicodedata.normalize("NFD", stem).replace("\u0301", ""))
                yield from dict.fromkeys([stem, plain, *_swapped(plain, self._conventions.shortened_verbs)])
                yield from self._hosts(stem, clitics - 1)

    @cached_property
    def _strategies(self) -> "tuple[LemmatizationStrategy, ...]":
        """Return the library's look-up and its rules, or nothing for a language that it lacks."""
        from simplemma.strategies import LOW_MEMORY_DICTIONARY_FACTORY as FACTORY
        from simplemma.strategies import DefaultStrategy, DictionaryLookupStrategy
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        is_supported = self._code in SUPPORTED_LANGUAGES
        return (DictionaryLookupStrategy(FACTORY), DefaultStrategy(dictionary_factory=FACTORY)) if is_supported else ()


def _swapped(form: str, pairs: str) -> list[str]:
    """Return the form with each ending that it has swapped for the other one of its pair."""
    endings = (pair.split(":") for pair in pairs.split())
    return [
        form.removesuffix(old) + new for old, new in endings if form.endswith(old) and len(form) - len(old) >= MIN_STEM
    ]


def _separated_forms(verb: str, table: dict[str, set[str]]) -> set[str]:
    """Return forms such as "fängt an" for a separable verb. Its form "anzufangen" shows where it parts."""
    for cut in range(2, len(verb) - 2):
        particle, rest = verb[:cut], verb[cut:]
        if f"{particle}zu{rest}" in table[verb]:
            return {f"{form} {particle}" for form in (rest, *table.get(rest, ())) if " " not in form}
    return set()
