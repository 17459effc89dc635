"""Finding a word in its context, however either is inflected or spelled."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import regex

from .inflections import UNSPACED, Inflections, Span, fold, loosened

MAX_GAP = 5  # Tokens between a verb and its particle
PARTICLES = (
    "about across ahead along apart around aside away back by down forward in off on out over round through together up"
)
_NEGATED = {"can": "can't", "will": "won't", "shall": "shan't"}

# A word, in which "won't" is whole and no "won", or one other mark. Hyphens and underscores only separate, so that
# "ice cream", "ice-cream" and "ice_cream" are one phrase. Korean joins its particles to the word.
_SINGLE, _HYPHEN = rf"[{UNSPACED}\p{{Hangul}}]", r"[\-\u2010\u2011]"
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_SINGLE}]+"
_TOKEN = regex.compile(rf"(?V1){_SINGLE}\p{{M}}*|{_LETTERS}(?:(?<=[nN])['\u2019][tT]\b)?|[^\s_{_HYPHEN}]")
_COMPOUND = regex.compile(rf"(?V1){_LETTERS}(?:{_HYPHEN}{_LETTERS})+|{_TOKEN.pattern}")


def find_target(word: str, text: str, inflections: Inflections) -> Span | None:
    """The best match, and of equal ones the first.

    Best is the word as written, then in another case, inflected, with other accents or hyphens, and split in two.
    """
    tokens = list(_TOKEN.finditer(text))
    if span := _first_match([word], tokens, str):
        return span
    tried: list[str] = []
    for forms in _forms_by_nearness(word, inflections):
        if span := _first_match(forms, tokens, fold):
            return span
        tried += forms
    loose = [form for forms in _forms_by_nearness(loosened(word), inflections) for form in forms]
    compounds = list(_COMPOUND.finditer(text))
    return _first_match([*map(loosened, tried), *loose], compounds, loosened) or _split_verb(tried, tokens)


def _forms_by_nearness(word: str, inflections: Inflections) -> Iterator[list[str]]:
    own, *listed = inflections.forms(word)
    yield [own]
    yield listed
    yield inflections.guesses(own)
    yield [form for lemma in inflections.lemmas(own) for form in inflections.forms(lemma)]
    yield [_NEGATED.get(form, f"{form}n't") for form in (own, *listed) if form != "wo"]


def _first_match(forms: Iterable[str], tokens: Sequence[regex.Match], spell: Callable[[str], str]) -> Span | None:
    phrases = [phrase for form in forms if (phrase := _TOKEN.findall(form))]
    openers, spelled = {phrase[0] for phrase in phrases}, [spell(token[0]) for token in tokens]
    for start, token in enumerate(spelled):
        if token in openers:
            for phrase in phrases:
                if spelled[start : start + len(phrase)] == phrase:
                    return tokens[start].start(), tokens[start + len(phrase) - 1].end()
    return None


def _split_verb(forms: Iterable[str], tokens: Sequence[regex.Match]) -> Span | None:
    """From the verb to its particle, as in "gave it up"."""
    pairs = {tuple(words) for form in forms if len(words := form.split()) == 2 and words[1] in PARTICLES.split()}
    words = [fold(token[0]) for token in tokens] if pairs else []
    for start, verb in enumerate(words):
        for end in range(start + 1, min(start + MAX_GAP + 2, len(words))):
            if (verb, words[end]) in pairs:
                return tokens[start].start(), tokens[end].end()
            if not (words[end].isalnum() or words[end] == "'"):
                break
    return None
