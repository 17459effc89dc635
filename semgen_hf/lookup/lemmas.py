"""The words that a form may belong to."""

from functools import lru_cache

from semgen_hf.modeling.inflections import Inflections

from .parts_of_speech import universal_tag

REMEMBERED_FORMS = 2**16


@lru_cache(REMEMBERED_FORMS)
def listed_lemmas(form: str, inflections: Inflections) -> dict[str, set[str]]:
    """Each with the parts of speech in which it has that form, or with none where that is not known."""
    import lemminflect  # It imports spaCy where that is installed, which is slow.

    lemmas: dict[str, set[str]] = {lemma: set() for lemma in inflections.lemmas(form)}
    for tag, own in lemminflect.getAllLemmas(form).items():
        for lemma in own:
            lemmas.setdefault(lemma, set()).add(universal_tag(tag) or tag)
    first, *rest = form.split() or [""]
    if rest:  # "gave up", "field mice"
        lemmas |= {" ".join([lemma, *rest]): set() for lemma in listed_lemmas(first, inflections)}
        lemmas |= {" ".join([first, *rest[:-1], lemma]): set() for lemma in listed_lemmas(rest[-1], inflections)}
    return {lemma: parts for lemma, parts in lemmas.items() if lemma != form}


@lru_cache(REMEMBERED_FORMS)
def guessed_lemmas(form: str, inflections: Inflections) -> list[str]:
    """The words, real or not, of which it would be a regular form."""
    stems = [form[:-cut] + ending for cut in range(1, 5) for ending in ("", "e", "y")]
    guesses = [stem for stem in stems if len(stem) > 2 and form in inflections.guesses(stem)]
    return guesses + [form[:-3] + "man"] * form.endswith("men")
