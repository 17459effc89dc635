"""A stack of dictionaries, in which a word is found under all its forms and spellings."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from semgen_hf.dictionaries.labels import is_name, takes_no_object
from semgen_hf.dictionaries.sense import Sense, key_of, spelling_of
from semgen_hf.dictionaries.store import REMEMBERED_WORDS, Store
from semgen_hf.language.clauses import separated_particles
from semgen_hf.language.language import Language
from semgen_hf.language.library_forms import Lemmas
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.language.phrases import PhraseFinder, is_before_object
from semgen_hf.modeling.inflections import Span, fold, loosened
from semgen_hf.modeling.queries import Query

from .compounds import Part, split_compound


class Dictionary:
    """The senses of several stores as one dictionary. `phrases` finds its phrases in a sentence.

    The `fallback` answers for the words that none of the stores has.
    """

    def __init__(
        self, stores: Sequence[Store], language: Language | None = None, fallback: "Dictionary | None" = None
    ) -> None:
        self.stores, self.language, self._fallback = stores, language or Language(), fallback
        self.columns = list(dict.fromkeys(name for store in stores for name in store.about.columns))
        self.phrases = PhraseFinder(self._phrases_opening_with, self.language)
        self.defining_language = self.language if self.language.is_english else Language()
        self.parts_of = lru_cache(REMEMBERED_WORDS)(self._parts_of)
        self._of_key = lru_cache(REMEMBERED_WORDS)(self._find)

    def senses(self, word: str) -> list[Sense]:
        """Return the senses of the word, and of the words that it is a form of: "saw" may be a tool, or "see"."""
        senses = self._of_key(key_of(word))
        return self._fallback.senses(word) if self._fallback and not senses else senses

    def senses_for(self, query: Query, pos: str | None = None, is_phrase: bool = False) -> list[Sense]:
        """Return the senses of the query's word that suit the part of speech and the target's form and case.

        A filter that would leave no sense is skipped. But words that were only found side by side, as `is_phrase` says,
        are never taken for a name that has other capitals, or for an intransitive verb before an object.
        """
        word = query.word if is_phrase else self.separated_verb(query.context, query.span) or query.word
        senses, target = self.senses(word) or self._of_last_part(word), query.context[slice(*query.span)]
        if is_phrase:
            senses = [sense for sense in senses if not (is_name(sense) and target[1:].islower())]
            if is_before_object(query.context, query.span):
                senses = [sense for sense in senses if not takes_no_object(sense)]
        senses = [sense for sense in senses if sense.may_be(pos)] or senses
        if not is_phrase and key_of(target) != key_of(query.word):
            target_senses = set(self.senses(target))
            senses = [sense for sense in senses if sense in target_senses] or senses
        # No model here can weigh a translation against a definition, and whoever gives translations wants them.
        if any(sense.is_translation for sense in senses):
            senses = [sense for sense in senses if sense.is_preferred]
        return self._in_case(senses, query)

    def lists(self, word: str) -> bool:
        """Return whether a store has exactly this word, as a headword or as a form."""
        return any(store.senses(key_of(word)) or store.forms(key_of(word)) for store in self.stores)

    def separated_verb(self, text: str, span: Span) -> str | None:
        """Return the listed verb whose inflected part is at `span`: "anfangen" for "fängt" in "Er fängt an"."""
        form = fold(text[slice(*span)])
        for particle in separated_particles(text, span, self.language.conventions) if form else ():
            for verb in (particle + lemma for lemma in (*self.language.lemmas(form), form)):
                if any(sense.may_be("VERB") for store in self.stores for sense in store.senses(verb)):
                    return verb
        return None

    def _parts_of(self, word: str) -> list[Part]:
        """Return the parts of a compound that is written as one word, or none."""

        def is_listed(part: str, is_last: bool) -> bool:
            kinds = ("NOUN", "ADJ") if is_last else ("NOUN", "ADJ", "VERB", "ADV", "NUM")
            return any(sense.may_be(*kinds) and not (is_last and is_name(sense)) for sense in self.senses(part))

        return split_compound(fold(word), self.language, is_listed)

    def _of_last_part(self, word: str) -> list[Sense]:
        """Return the senses of an unlisted compound's last part, with a label that shows all the parts."""
        if not (parts := self.parts_of(word)):
            return []
        label = " + ".join(fold(word)[slice(*part.span)] for part in parts)
        senses = [sense for sense in self.senses(parts[-1].word) if sense.may_be("NOUN", "ADJ") and not is_name(sense)]
        return [replace(sense, labels=(f"last part of {label}", *sense.labels)) for sense in senses]

    def _in_case(self, senses: list[Sense], query: Query) -> list[Sense]:
        """Keep the senses that are written in the target's case, as for "US", "Polish" and "may".

        All are kept where the case says nothing, such as at the start of a sentence or in a text all of one case. A
        user's dictionary may have capitals for no reason, so its senses are compared only with each other.
        """
        target = query.context[slice(*query.span)]
        opens_sentence = query.has_context and self.language.opens_sentence(query.context, query.span[0])
        is_uniform = query.has_context and (query.context.islower() or query.context.isupper())
        if is_uniform or (opens_sentence and target.istitle()):
            return senses
        if self.language.conventions.capitalises_nouns:
            # The target may be the last part of a compound.
            opening = re.search(r"\w*$", query.context[max(0, query.span[0] - 60) : query.span[0]] + target[:1])
            is_noun = bool(opening) and opening[0][:1].isupper()  # type: ignore[index]
            is_exempt = " " in target or not target
            return [
                sense
                for sense in senses
                if is_exempt or sense.word[0].isupper() == is_noun or (sense.is_preferred and not sense.pos)
            ] or senses
        spelled = {sense.is_preferred for sense in senses if sense.is_spelled(target)}
        return [
            sense
            for sense in senses
            if sense.is_preferred not in spelled
            or sense.is_spelled(target)
            or (target.islower() and fold(sense.word) != target)
        ]

    def _find(self, key: str) -> list[Sense]:
        """Return each store's senses under the first of these that it has: forms, other spellings, guessed lemmas."""
        lemmas = self._lemmas(key)
        senses = []
        for store in self.stores:
            senses += (
                [*_listed(store, lemmas), *_of_variants(store, lemmas)]
                or _respelled(store, {key: set(), **self.language.lemmas(loosened(key))})
                or self._guessed(store, key)
            )
        if not senses and " " in key:  # "Pulling my leg" is listed as "pull someone's leg".
            whole = {match.key: set[str]() for match in self.phrases(key) if match.span == (0, len(key))}
            senses = [sense for store in self.stores for sense in (*_listed(store, whole), *_of_variants(store, whole))]
        return list(dict.fromkeys(senses))

    def _guessed(self, store: Store, key: str) -> list[Sense]:
        guesses = self.language.guessed_lemmas(key)
        return _respelled(store, guesses) if self.language.is_english else _listed(store, guesses)

    def _lemmas(self, key: str) -> Lemmas:
        """Return the word itself, and the words that the language or any of the stores lists it as an inflection of."""
        lemmas = {key: set[str]()} | self.language.lemmas(key)
        from_stores: Lemmas = {}
        for form in (form for store in self.stores for form in store.forms(key) if not form.is_variant):
            from_stores.setdefault(form.lemma, set()).update(filter(None, [universal_tag(form.pos)]))
        for lemma, parts in from_stores.items():
            if lemma != key:
                lemmas[lemma] = lemmas.get(lemma, set()) | parts
        reflexive = (headword for lemma in list(lemmas) for headword in self.language.reflexive_headwords(lemma))
        return lemmas | {headword: {"VERB"} for headword in reflexive if headword not in lemmas}

    def _phrases_opening_with(self, opening: str) -> list[str]:
        return list(dict.fromkeys(key for store in self.stores for key in store.phrases(opening)))


def _listed(store: Store, lemmas: Lemmas) -> list[Sense]:
    return [sense for lemma, parts in lemmas.items() for sense in store.senses(lemma) if sense.may_be(*parts)]


def _of_variants(store: Store, lemmas: Lemmas) -> list[Sense]:
    """Return the senses of the words that these are other spellings of, with the labels of those spellings."""
    senses: dict[Sense, Sense] = {}
    for lemma, parts in lemmas.items():
        for form in (form for form in store.forms(lemma) if form.is_variant and form.lemma not in lemmas):
            for sense in store.senses(form.lemma):
                if sense.may_be(*parts) and sense.may_be(universal_tag(form.pos)):
                    labels = tuple(dict.fromkeys([*sense.labels, *form.labels]))
                    senses.setdefault(sense, replace(sense, is_variant=True, labels=labels))
    return list(senses.values())


def _respelled(store: Store, lemmas: Lemmas) -> list[Sense]:
    """Return the senses of these words, whatever their accents, hyphens and full stops."""
    keys = {key: parts for lemma, parts in lemmas.items() for key in store.keys_spelled(spelling_of(lemma))}
    return _listed(store, keys)
