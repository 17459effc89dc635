"""The lemmas of English words, from a table of forms, LemmInflect and the regular rules."""

from functools import lru_cache

from semgen_hf.modeling.inflections import SUFFIXES, Inflections

from . import spelling
from .library_forms import REMEMBERED_FORMS, Lemmas
from .parts_of_speech import universal_tag


class EnglishForms:
    """The same two questions that `LibraryForms` answers for other languages."""

    def __init__(self, inflections: Inflections) -> None:
        self.inflections = inflections
        self.tagged_lemmas = lru_cache(REMEMBERED_FORMS)(self._tagged_lemmas)

    def _tagged_lemmas(self, form: str) -> Lemmas:
        """Return the other words that this is a form of, each with the parts of speech in which it is, if known."""
        import lemminflect

        lemmas: Lemmas = {lemma: set() for lemma in self.inflections.lemmas(form)}
        for tag, tag_lemmas in lemminflect.getAllLemmas(form).items():
            for lemma in tag_lemmas:
                lemmas.setdefault(lemma, set()).add(universal_tag(tag) or tag)
        first, *rest = form.split() or [""]
        if rest:  # A phrase may be inflected at either end: "gave up", "field mice".
            lemmas |= {" ".join([lemma, *rest]): set() for lemma in self.tagged_lemmas(first)}
            lemmas |= {" ".join([first, *rest[:-1], lemma]): set() for lemma in self.tagged_lemmas(rest[-1])}
        return {lemma: parts for lemma, parts in lemmas.items() if lemma != form}

    def guessed_lemmas(self, form: str) -> Lemmas:
        """Return the words, real or not, of which this would be a regular or an archaic form."""
        if form in spelling.ARCHAIC_VERBS:
            return {spelling.ARCHAIC_VERBS[form]: {"VERB"}}
        if form.endswith("eth") and not self.inflections.knows(form):
            stem = form.removesuffix("eth")
            verbs = [stem + "e", stem, stem[:-1] + "y" * stem.endswith("i")]  # "Hateth", "walketh", "sitteth", "crieth"
            return {verb: {"VERB"} for verb in [verb for verb in verbs if self.inflections.knows(verb)][:1]}
        stems = [form[:-cut] + ending for cut in range(1, 5) for ending in ("", "e", "y")]
        if form.isalpha() and not form.endswith(SUFFIXES):  # Then only the table can have it.
            stems = [stem for stem in stems if stem in self.inflections.table]
        guesses = [stem for stem in stems if len(stem) > 2 and form in self.inflections.guesses(stem)]
        return {lemma: set() for lemma in guesses + [form[:-3] + "man"] * form.endswith("men")}
