"""The forms and spellings of a word. The rules are those of English, and another language has only its table."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

Span = tuple[int, int]
ENGLISH = "en"

# A run of letters and digits with its combining accents, or one other mark. Hyphens and underscores
# only separate, so that "ice cream", "ice-cream" and "ice_cream" are the same phrase.
_TOKEN = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+|[^\s_\-\u2010\u2011]")
_SEPARATOR = re.compile(r"[\s\-]+")
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"  # Scripts without spaces
ROOT_LETTERS = 3  # The fewest letters that count as a word's root
SUFFIXES = ("s", "ed", "ing", "er", "est")
_ARTICLE = re.compile(r"(?<![\w'-])(a|(?<![\w,] )A)n?$")  # Within a sentence, a capital is the letter.
_VOWEL_SOUND = re.compile(
    r"(?!eu|ew|onc?e\b|u[bcfkrstv][aeiou]|ukr|unan|uni(?![nm]|d[^i]))[aeiou]|heir|hon[eo][sru]|hour"
)
# British and American spellings. The letters before them keep "four" from "for", and "prise" from "prize".
_RESPELLINGS = (
    (r"(?<=\w{3}[iy])(s|z)(?=e[ds]?$|ers?$|ing$|ations?$)", "s", "z"),
    (r"(?<=\w{3})(our|or)(?=(?:s|ed|ing|ful|less|abl[ey]|ites?|hoods?)?$)", "our", "or"),
    (r"(?<=\w\w[bt])(re|er)(?=s?$)", "re", "er"),
    (r"(?<=\w{3}en)(c|s)(?=es?$)", "c", "s"),
)
_ANY_RESPELLING = re.compile("|".join(pattern for pattern, *_ in _RESPELLINGS))
# These endings turn a word into another part of speech.
_ENDINGS = re.compile(
    r"(?:(?<=(\w))\1)?(?:[eiys]|ed|ing|[eo]r|ly|al|ic|is[hmt]|it|ty|ion|at|ment|ness|ou?s|iv|i[sz]|[ai]b(?:i?l)?"
    r"|[ae]n[ct]?|ful|ar|ur|ag|ship|hood|ify|ific){0,5}"
)
# These words say no more than such an ending does, as in "the act of" or "relating to".
_FRAMES = frozenset(
    """a an the of or and to in by with for from as on at that which who is are be being been it its one ones s
    something someone somebody thing person people act action process result instance state quality condition property
    fact manner way fashion degree extent relating related pertaining characteristic characterized marked resembling
    like having showing full make making made cause causing become becoming capable able can""".split()  # noqa: SIM905
)


def fold(text: str) -> str:
    """Return the text without differences of case, Unicode composition or apostrophe style."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).lower().replace("\u2019", "'")


def loosened(text: str) -> str:
    """Return the text folded, and also without differences of accents, ligatures, hyphens or spaces.

    "Café" becomes "cafe", and "e-mail" becomes "email".
    """
    if text.isascii() and text.isalnum():
        return text.lower()
    letters = unicodedata.normalize("NFKD", fold(text).replace("æ", "ae").replace("œ", "oe"))
    return re.sub(r"[\u0300-\u036f\s_\-\u2010]", "", letters)


def respellings(word: str) -> list[str]:
    """Return the word's possible British or American spellings: "penalize" for "penalise", "colour" for "color"."""
    found = _RESPELLINGS if _ANY_RESPELLING.search(word) else ()
    spellings = (re.sub(pattern, variant, word) for pattern, *variants in found for variant in variants)
    return [spelling for spelling in spellings if spelling != word]


def tokens_of(text: str) -> list[str]:
    """Return the text's alphanumeric tokens, in lower case. Saved fingerprints and the data splits depend on them."""
    return re.findall(r"[^\W_]+", fold(text))


def add_suffix(word: str, suffix: str) -> str:
    """Return the word with one of `SUFFIXES` attached by the regular spelling rules, but double no consonant."""
    if re.search("[^aeiou]y$", word) and suffix != "ing":
        return word[:-1] + ("ies" if suffix == "s" else "i" + suffix)
    if suffix == "s":
        return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
    keeps_e = suffix == "ing" and (len(word) < 3 or word.endswith(("ee", "oe", "ye")))
    return (word if keeps_e else word.removesuffix("e")) + suffix


class Inflections:
    """A table from a lemma to its real inflected forms, with regular rules to fall back on."""

    def __init__(self, table: Mapping[str, Sequence[str]] | None = None, language: str = ENGLISH) -> None:
        self.table, self.language = dict(table or {}), language

    def forms(self, word: str) -> list[str]:
        """Return the word and then its real inflections. A phrase that the table lacks is taken for a noun."""
        word = " ".join(fold(word).replace("_", " ").split())
        if word in self.table:
            return [word, *self.table[word]]
        last = _SEPARATOR.split(word)[-1] if self.language == ENGLISH else ""
        plurals = [form for form in self.table.get(last, ()) if not form.endswith(("ed", "ing", "er", "est"))]
        return [word, *(word.removesuffix(last) + form for form in plurals)]

    def lemmas(self, form: str) -> list[str]:
        """Return the words of which the table lists `form` as an inflection."""
        return self._lemmas.get(fold(form), [])

    def knows(self, word: str) -> bool:
        """Return whether the table has `word`, as a lemma or as a form."""
        return fold(word) in self._known

    def headword(self, word: str) -> str:
        """Return the word as a dictionary lists it: "give up" for "gave up". A lemma is returned as it is."""
        first, space, rest = word.partition(" ")
        lemmas = [] if fold(word) in self.table or fold(first) in self.table else self.lemmas(first)
        return lemmas[0] + space + rest if len(lemmas) == 1 and word.islower() else word

    def restates(self, word: str, definition: str) -> bool:
        """Return whether a definition merely restates its word.

        It does if it contains the word or its lemma, or says nothing but a derivation: "the act of disengaging".
        """
        if self.find(word, definition) or self.find(self.headword(word), definition):
            return True
        if self.language != ENGLISH:
            return False
        word_roots = self._roots(*tokens_of(word))
        content_words = [token for token in tokens_of(definition) if token not in _FRAMES]
        return bool(content_words) and all(word_roots & self._roots(token) for token in content_words)

    def _roots(self, *tokens: str) -> set[str]:
        """Return all that can be left of the tokens and their lemmas when derivational endings are cut off."""
        words = [word for token in tokens for word in (token, *self.lemmas(token))]
        cuts = ((word, end) for word in words for end in range(min(ROOT_LETTERS, len(word)), len(word) + 1))
        return {word[:end] for word, end in cuts if _ENDINGS.fullmatch(word, end)}

    def with_article_for(self, following: str, text: str) -> str:
        """Return `text` with an "a" or "an" at its end changed to suit the word that opens `following`."""
        word = next(iter(_TOKEN.findall(following)), "")
        # A plural or a verb takes no article ("plan a applies"). Spelling does not tell how NATO or 11 is spoken.
        if (
            self.language != ENGLISH
            or not word.isalpha()
            or word.isupper()
            or (word.endswith("s") and self.lemmas(word))
        ):
            return text
        return _ARTICLE.sub(r"\1n" if _VOWEL_SOUND.match(unicodedata.normalize("NFD", word.lower())) else r"\1", text)

    def find(self, word: str, text: str) -> Span | None:
        """Return the span of a form of the word in the text, or None.

        The benchmark's rows depend on this search, so it must not change. A user's context goes to `find_target`, which
        forgives more.
        """
        matches = list(_TOKEN.finditer(text))
        tokens = [fold(match[0]) for match in matches]
        forms = self.forms(word)
        return (
            _first_span(forms[:1], tokens, matches)
            or _first_span(forms[1:], tokens, matches)
            or _first_span(self.guesses(forms[0]), tokens, matches)
        )

    def find_by_lemma(self, word: str, text: str) -> Span | None:
        """Return the span of a form that `forms` cannot list. A table lists them all."""
        return None

    def guesses(self, word: str) -> list[str]:
        """Return forms that the word may have although the table does not list them.

        These are its regular forms that are no other word's (not "corner" for "corn"), and a phrase inflected at either
        end.
        """
        guesses = [add_suffix(word, suffix) for suffix in SUFFIXES]
        guesses += [word + "es", *(word + word[-1:] + suffix for suffix in SUFFIXES[1:])]
        guesses = [guess for guess in guesses if guess not in self._known and self.language == ENGLISH]
        first, last = _SEPARATOR.split(word)[0], _SEPARATOR.split(word)[-1]
        guesses += [form + word.removeprefix(first) for form in self.table.get(first, ())]
        return guesses + [word.removesuffix(last) + form for form in self.table.get(last, ())]

    @cached_property
    def _lemmas(self) -> dict[str, list[str]]:
        lemmas: dict[str, list[str]] = {}
        for lemma, forms in self.table.items():
            for form in forms:
                lemmas.setdefault(form, []).append(lemma)
        return lemmas

    @cached_property
    def _known(self) -> set[str]:
        return set(self.table).union(*self.table.values())


def _first_span(forms: Iterable[str], tokens: list[str], matches: list[re.Match[str]]) -> Span | None:
    """Return the span of the first run of `tokens` that spells one of the forms, or None."""
    phrases = [phrase for form in forms if (phrase := _TOKEN.findall(form))]
    openers = {phrase[0] for phrase in phrases}
    for start, token in enumerate(tokens):
        if token in openers:
            for phrase in phrases:
                if tokens[start : start + len(phrase)] == phrase:
                    return matches[start].start(), matches[start + len(phrase) - 1].end()
    return None
