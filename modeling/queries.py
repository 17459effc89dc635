"""One request to a generator, checked and with its target located."""

import operator
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict, TypeGuard

import numpy as np
import regex
import torch
from torch import Tensor

from .inflections import ENGLISH, UNSPACED, Inflections, Span, fold, loosened, respellings
from .markup import marked_parts, without_markup, word_within

MAX_WORD_LENGTH = 200
MAX_CONTEXT_LENGTH = 1_000_000
_TIMES = "A spreadsheet takes 12:16 for a time, unless its column is formatted as text."
# A spelling is UTF-8 bytes between two marks. Id 0 is padding.
_WORD_START, _WORD_END, _FIRST_BYTE = 1, 2, 3
NUM_CHAR_IDS = _FIRST_BYTE + 256

MAX_GAP = 5  # Tokens between a verb and its particle
PARTICLES = (
    "about across ahead along apart around aside away back by down forward in off on out over round through together up"
)
_NEGATED = {"can": "can't", "will": "won't", "shall": "shan't"}

# A token is a word or one other mark. "Won't" stays whole, so that "won" does not match it. Hyphens and underscores
# only separate, so that "ice cream", "ice-cream" and "ice_cream" are one phrase. Each character is a token in scripts
# without spaces, and in Korean, which joins its particles to the word.
_SINGLE, _HYPHEN = rf"[{UNSPACED}\p{{Hangul}}]", r"[\-\u2010\u2011]"
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_SINGLE}]+"
_TOKEN = regex.compile(rf"(?V1){_SINGLE}\p{{M}}*|{_LETTERS}(?:(?<=[nN])['\u2019][tT]\b)?|[^\s_{_HYPHEN}]")
_COMPOUND = regex.compile(rf"(?V1){_LETTERS}(?:{_HYPHEN}{_LETTERS})+|{_TOKEN.pattern}")


Vector = Sequence[float] | np.ndarray | Tensor


class Request(TypedDict, total=False):
    """What a user asks about. Other keys are ignored."""

    word: str | None
    context: str | None
    span: Sequence[int] | None
    vector: Vector | None


class UsageRequest(Request, total=False):
    """A request with all that a definer may read. For a usage without a context, `definition` gives the sense."""

    definition: str | None
    pos: str | None


class TargetNotFoundWarning(UserWarning):
    """The context does not contain the word, so it was left out."""


class NotEnglishWarning(UserWarning):
    """The model reads English, and the context is plainly in another language."""

    topic = "language"  # One warning on a topic is enough for a run, though each sentence may raise it.


@dataclass(frozen=True)
class Query:
    """A checked request, whose target is `context[slice(*span)]`.

    A word alone is its own context, and a bare vector has neither word nor context. A definition may not use the
    `avoided` words, just as it may not use the word's forms. A `sense` stands in for the target in the contextual
    encoder's top layer. Only a chat model is told the part of speech, `pos`.
    """

    word: str = ""
    context: str = ""
    span: Span = (0, 0)
    vector: Tensor | None = None
    avoided: Sequence[str] = ()
    sense: Tensor | None = None
    pos: str | None = None

    @property
    def has_context(self) -> bool:
        return self.context != self.word

    @property
    def char_ids(self) -> list[int]:
        """Return the word's spelling as ids for the character CNN, or an empty list if there is no word."""
        spelling = [_FIRST_BYTE + byte for byte in fold(self.word).encode()]
        return [_WORD_START, *spelling, _WORD_END] if spelling else []


Input = str | Request | Query


def is_request(value: object) -> TypeGuard[Request]:
    return isinstance(value, Mapping)


def request_of(item: str | Request) -> Request:
    """Return a dict with every key of a `Request`, from a dict that has some of them or from a word."""
    row: Request = item if isinstance(item, Mapping) else {"word": item}
    return Request(word=row.get("word"), context=row.get("context"), span=row.get("span"), vector=row.get("vector"))


def locate(
    word: str | None,
    context: str | None,
    span: Sequence[int] | None,
    inflections: Inflections,
    window: int,
    keep_context: bool = False,
) -> Query:
    """Return a query with the target found, the markup removed, and the context cut to a window around the target.

    At most `window` characters are kept on either side. A context that lacks the word is left out with a warning,
    unless `keep_context` is set.
    """
    context, given_word = _checked_text("context", context), _checked_text("word", word)
    if span is None:
        parts = marked_parts(context)
    else:  # The span counts the characters as they were given, so the markup is removed afterwards.
        start, end = _checked_span(span, context)
        parts = [without_markup(part) for part in (context[:start], context[start:end], context[end:])]
    word = without_markup(given_word).strip() if word is not None else "".join(parts[1:2]).strip()
    if len(word) > MAX_WORD_LENGTH:
        raise ValueError(f"The word has {len(word)} characters, over the limit of {MAX_WORD_LENGTH}. Shorten it.")
    if not (word := word[word_within(word)]):
        raise ValueError("The word is empty. Give one. A span in a context, or a vector, can stand in for it.")

    context = "".join(parts)
    target_span = _search(word, parts, inflections) if span is None else _marked(parts)
    if target_span is None and keep_context and context.strip():
        target_span = (0, 0)
    if target_span is None:
        if context.strip():
            message = (
                f"{word!r} is not in its context, so the context is ignored. Check its spelling. A span can mark it."
            )
            warnings.warn(message, TargetNotFoundWarning, stacklevel=2)
        return Query(word, word, (0, len(word)))

    return within_window(
        word, context[: target_span[0]], context[slice(*target_span)], context[target_span[1] :], window
    )


def within_window(word: str, before: str, target: str, after: str, window: int) -> Query:
    """Return a query whose context keeps at most `window` characters on either side of the target."""
    before, after = before.lstrip(), after.rstrip()
    if len(before) > window:  # Drop the word that the cut goes through.
        before = re.sub(r"^\S*\s+", "", before[len(before) - window :])
    if len(after) > window:
        after = re.sub(r"\s+\S*$", "", after[:window])
    return Query(word, before + target + after, (len(before), len(before) + len(target)))


def _search(word: str, parts: list[str], inflections: Inflections) -> Span | None:
    """Return the word's span in the joined parts, or None.

    It is sought first within a marked part and then anywhere. Failing that, a single marked part is taken to be a form
    that we do not know.
    """
    for index in range(1, len(parts), 2):
        if span := find_target(word, parts[index], inflections):
            offset = len("".join(parts[:index]))
            return offset + span[0], offset + span[1]
    is_marked = len(parts) == 3 and 0 < len(parts[1]) <= MAX_WORD_LENGTH
    return find_target(word, "".join(parts), inflections) or (_marked(parts) if is_marked else None)


def _marked(parts: list[str]) -> Span:
    """Return the span, in the joined parts, of the word in the first marked part."""
    offset, inner = len(parts[0]), word_within(parts[1])
    return offset + inner.start, offset + inner.stop


def find_target(word: str, text: str, inflections: Inflections) -> Span | None:
    """Return the span of the word's best match in the text, the first of equal ones, or None.

    Best is the word as written, then in another case, inflected, in another spelling, and split in two.
    """
    tokens = list(_TOKEN.finditer(text))
    if span := _first_match([word], tokens, str):
        return span
    if span := _first_match([fold(word)], tokens, fold) or inflections.find_by_lemma(word, text):
        return span
    tried: list[str] = []
    for forms in _forms_by_nearness(word, inflections):
        if span := _first_match(forms, tokens, fold):
            return span
        tried += forms
    loose = [form for forms in _forms_by_nearness(loosened(word), inflections) for form in forms]
    loose += [spelling for form in loose for spelling in respellings(form)]
    compounds = list(_COMPOUND.finditer(text))
    return _first_match([*map(loosened, tried), *loose], compounds, loosened) or _split_verb(
        tried, tokens, inflections.language
    )


def _forms_by_nearness(word: str, inflections: Inflections) -> Iterator[list[str]]:
    """Yield groups of forms to look for: the word, its listed forms, guessed forms, its lemmas' forms, negations."""
    folded, *listed = inflections.forms(word)
    yield [folded]
    yield listed
    yield inflections.guesses(folded)
    yield [form for lemma in inflections.lemmas(folded) for form in inflections.forms(lemma)]
    yield [_NEGATED.get(form, f"{form}n't") for form in (folded, *listed) if form != "wo"]


def _first_match(forms: Iterable[str], tokens: Sequence[regex.Match], spell: Callable[[str], str]) -> Span | None:
    """Return the span of the first run of tokens that equals one of the forms once `spell` is applied to it."""
    phrases = [phrase for form in forms if (phrase := _TOKEN.findall(form))]
    openers = {phrase[0] for phrase in phrases}
    spelled = [spell(token[0]) for token in tokens]
    for start, token in enumerate(spelled):
        if token in openers:
            for phrase in phrases:
                if spelled[start : start + len(phrase)] == phrase:
                    return tokens[start].start(), tokens[start + len(phrase) - 1].end()
    return None


def _split_verb(forms: Iterable[str], tokens: Sequence[regex.Match], language: str) -> Span | None:
    """Return the span from a phrasal verb to its particle, as in "gave it up", or None.

    In another language, the particle may stand far away, so the span is that of the verb alone.
    """
    pairs = {tuple(words) for form in forms if len(words := form.split()) == 2}
    if language != ENGLISH:
        spelled = [fold(token[0]) for token in tokens] if pairs else []
        places = (
            at for at, word in enumerate(spelled) for verb, last in pairs if word == verb and last in spelled[at:]
        )
        return next((tokens[place].span() for place in places), None)
    pairs = {pair for pair in pairs if pair[1] in PARTICLES.split()}
    words = [fold(token[0]) for token in tokens] if pairs else []
    for start, verb in enumerate(words):
        for end in range(start + 1, min(start + MAX_GAP + 2, len(words))):
            if (verb, words[end]) in pairs:
                return tokens[start].start(), tokens[end].end()
            if not (words[end].isalnum() or words[end] == "'"):
                break
    return None


def checked_vector(vector: Vector, size: int) -> Tensor:
    """Return the vector as a float32 tensor, or raise a ValueError unless it is `size` finite numbers."""
    try:
        values = torch.as_tensor(vector, dtype=torch.float32).detach().cpu()
    except (TypeError, ValueError, RuntimeError):
        raise ValueError(f"The vector is not a list of numbers. Give {size} numbers.") from None
    if values.shape != (size,):
        raise ValueError(f"The vector has shape {tuple(values.shape)}. Give {size} numbers, as the model takes.")
    if not values.isfinite().all():
        raise ValueError("The vector contains NaN or infinity. Give finite numbers.")
    return values


def _checked_text(name: str, value: str | None) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise ValueError(f"The {name} is of type {type(value).__name__}, not text. Give it as a string.")
    if len(value) > MAX_CONTEXT_LENGTH:
        limit = MAX_WORD_LENGTH if name == "word" else MAX_CONTEXT_LENGTH
        raise ValueError(f"The {name} has {len(value):,} characters, over the limit of {limit:,}. Shorten it.")
    if re.search("[\ud800-\udfff]", value):
        raise ValueError(f"The {name} is not valid Unicode. Give it as UTF-8.")
    return value


def _checked_span(span: Sequence[int], context: str) -> Span:
    try:
        start, end = map(operator.index, span)
    except (TypeError, ValueError):
        raise ValueError(f"The span {span!r} is not two whole numbers. Give (start, end). {_TIMES}") from None
    if not 0 <= start < end <= len(context):
        raise ValueError(
            f"The span ({start}, {end}) is out of range for a context of {len(context)} characters. "
            f"Give character offsets with 0 <= start < end <= {len(context)}."
        )
    if end - start > MAX_WORD_LENGTH or not context[start:end].strip():
        raise ValueError(f"The span ({start}, {end}) is blank or too long. Point it at the word.")
    return start, end


def top_layer(layers: Tensor, queries: Sequence[Query]) -> Tensor:
    """Return the top layer of each target's contextual embedding, or its query's `sense` where that is given."""
    pairs = zip(layers[:, -1].cpu(), queries, strict=True)
    return torch.stack([embedding if query.sense is None else query.sense for embedding, query in pairs])


def sense_context(word: str, definition: str) -> str:
    """Return the sense text that stands in for the context of a word whose sense is given by a definition."""
    return f"{word}: {definition}"
