"""Building the inflection table: the forms that a word really has, not all that the rules allow."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from semgen_hf.modeling.inflections import Inflections, add_suffix

SUFFIXES_OF = {"noun": ("s",), "verb": ("s", "ed", "ing"), "adj": ("er", "est"), "adv": ()}
SUPPLETIVE = {"person": ["people"]}  # Dictionaries list it as a word of its own.

WordSets = Mapping[str, set[str]]


def build_inflections(
    lemmas: WordSets, exceptions: Mapping[str, WordSets], edited_words: set[str], web_words: set[str]
) -> Inflections:
    """Return the table of each lemma's listed exceptions and attested regular forms.

    `lemmas` and `exceptions` are keyed by part of speech. A regular form is attested if it is in `edited_words` or, for
    a lemma without exceptions, in `web_words`.
    """
    all_words = edited_words | web_words
    table: dict[str, set[str]] = defaultdict(set)
    for pos in SUFFIXES_OF:
        forms = {}
        for lemma in lemmas[pos]:
            listed = exceptions[pos].get(lemma, set())
            # The web also has "childs" and "goed".
            attested = edited_words if listed else all_words
            forms[lemma] = listed | _regular_forms(lemma, pos, listed, attested, lemmas)
        for lemma, lemma_forms in forms.items():
            table[lemma] |= lemma_forms
            first, space, rest = lemma.partition(" ")
            if pos == "verb" and space:  # A verb phrase inflects its first word: "gave up", "took place".
                table[lemma].update(f"{form} {rest}" for form in forms.get(first, ()))
    return Inflections({word: sorted(table[word] - {word}) for word in sorted(table) if table[word] - {word}})


def _regular_forms(lemma: str, pos: str, listed: set[str], attested: set[str], lemmas: WordSets) -> set[str]:
    """Return the lemma's regular forms that are `attested`, except those that belong to another word."""
    # After a doubled consonant, the plain form is another word's: "hoped" is not from "hop".
    forms = {
        suffix: add_suffix(lemma, suffix) for suffix in SUFFIXES_OF[pos] if lemma + lemma[-1] + suffix not in listed
    }
    if pos == "adj" and forms.get("est") not in attested:  # "owner" does not make "own" gradable.
        return set()
    if len(lemma) < 3:  # "as" is not the plural of "a".
        forms.pop("s", None)
    if pos == "verb" and lemma.endswith("o"):
        forms["es"] = lemma + "es"
    if "ed" in forms and any(not form.endswith(("ing", "s")) for form in listed):
        # Beside an irregular past there can be a regular one ("showed"), or a lookalike ("seed", "singed").
        is_lookalike = forms["ed"] in lemmas["noun"] or lemma + "e" in lemmas["verb"]
        if is_lookalike:
            del forms["ed"]
    return set(forms.values()) & attested


def with_lemminflect(inflections: Inflections, words: Iterable[str]) -> Inflections:
    """Return the table with the forms of `words` that LemmInflect lists, such as "women" and "dice".

    A regular form that is not among the words is left out. Rules find it anyway, and a usage should not prefer it.
    """
    import lemminflect  # It imports spaCy where that is installed, which is slow.

    table = {lemma: set(forms) for lemma, forms in inflections.table.items()}
    attested, rules = set(words), Inflections()
    for word in {*table, *attested}:
        listed = {form for forms in lemminflect.getAllInflections(word).values() for form in forms if "-" not in form}
        listed -= set(rules.guesses(word)) - attested
        if word.endswith("man") and word[:-3] + "men" in listed:
            table.get(word, set()).discard(f"{word}s")  # The web has "womans".
        table.setdefault(word, set()).update(listed, SUPPLETIVE.get(word, ()))
    return Inflections({word: sorted(table[word] - {word}) for word in sorted(table) if table[word] - {word}})
