"""A verdict as the answer that a user gets."""

from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from semgen_hf.dictionaries.labels import for_readers, is_delicate, is_obsolete
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.language.language import Language

from .judge import Verdict
from .weighing import HALF_ALIKE

GENERATED = "generated"  # The source of a definition that a model wrote
PREFERRED_SHARE = 0.7  # A sense from the user's dictionary wins if it has this share of the best confidence.
CLEAR = 0.8  # An offensive or sexual sense comes after all others, unless such senses have this probability together.
AS_SURE = 0.9  # An easier wording of the best meaning must have this share of its confidence.
CLOSE_SHARE = 0.5  # Another meaning is close if it has this share of the best one's probability.


class ListedSense(TypedDict):
    """A sense with its chances. The other columns of a user's dictionary are further keys."""

    definition: str
    source: str
    confidence: float
    probability: float
    lemma: str
    pos: str | None
    id: str | None
    labels: list[str]
    pronunciation: str | None


class Answer(ListedSense):
    """The best sense of a use, with whether a listed one fits, and with the other meanings in order."""

    fits: bool
    is_close: bool  # The first of the alternatives is nearly as likely, and says something else.
    alternatives: list[ListedSense]


class FullAnswer(Answer, total=False):
    """An answer with the keys that only some have."""

    in_phrase: ListedSense  # The sense of a phrase that the word is part of here
    # Where the definition was rewritten or translated, these are the sense as its dictionary has it.
    listed_definition: str
    listed_source: str
    error: str  # A chat model gave no reply, so the answer is what we have without it.


class Meaning(NamedTuple):
    """Senses that say the same thing: the place of the one that stands for them, and their probability together."""

    place: int
    probability: float
    places: list[int]


def ranked_meanings(verdict: Verdict) -> list[Meaning]:
    """Return the meanings, the likeliest first, but for a fitting one of the user's and for unclear delicate ones."""
    senses, chances = verdict.candidates.senses, verdict.probabilities.tolist()
    meanings = [
        Meaning(
            max(places, key=lambda place: (senses[place].is_preferred, chances[place])),
            sum(chances[place] for place in places),
            places,
        )
        for places in verdict.candidates.listing.meanings
    ]
    meanings.sort(key=lambda meaning: -meaning.probability)
    delicate = [meaning for meaning in meanings if is_delicate(senses[meaning.place])]
    if sum(meaning.probability for meaning in delicate) < CLEAR:
        meanings.sort(key=lambda meaning: meaning in delicate)
    preferred = next((meaning for meaning in meanings if senses[meaning.place].is_preferred), None)
    if preferred and verdict.confidences[preferred.place] >= PREFERRED_SHARE * verdict.confidences.max():
        meanings.sort(key=lambda meaning: meaning is not preferred)
    return meanings


def answer_of(
    verdict: Verdict, language: Language | None = None, columns: Sequence[str] = (), is_safe: bool = False
) -> Answer | None:
    """Return the best meaning with the alternatives, or None if there is none. `columns` become further keys.

    With a `language`, the best meaning is given in its easiest wording. With `is_safe`, offensive and sexual senses are
    left out. Where one of them is best, no other is said to fit.
    """
    use, ranked = verdict.candidates, ranked_meanings(verdict)
    shown = [meaning for meaning in ranked if not (is_safe and is_delicate(use.senses[meaning.place]))]
    if not shown:
        return None
    first = _in_easiest_words(verdict, shown[0], language) if language else shown[0]
    best, *others = (_listed(verdict, meaning, columns) for meaning in (first, *shown[1:]))
    is_close = (
        len(shown) > 1
        and shown[1].probability >= CLOSE_SHARE * shown[0].probability
        and not is_delicate(use.senses[shown[1].place])
        and use.listing.likeness[shown[0].place, shown[1].place].item() < HALF_ALIKE
    )
    answer = FullAnswer(**best, fits=verdict.fits and shown[0] is ranked[0], is_close=is_close, alternatives=others)
    if verdict.error:
        answer["error"] = verdict.error
    return answer


def _in_easiest_words(verdict: Verdict, meaning: Meaning, language: Language) -> Meaning:
    """Return the meaning with that of its senses which is easiest to read, of those that are about as surely right."""
    senses, confidences = verdict.candidates.senses, verdict.confidences.tolist()
    places = [
        place
        for place in meaning.places
        if confidences[place] >= AS_SURE * confidences[meaning.place]
        and is_delicate(senses[place]) == is_delicate(senses[meaning.place])
        and not is_obsolete(senses[place])
    ]
    if len(places) < 2 or senses[meaning.place].is_preferred:
        return meaning
    return meaning._replace(
        place=min(places, key=lambda at: language.difficulty(senses[at].definition, senses[at].word))
    )


def is_known(answer: Answer | None) -> bool:
    """Return whether an answer may be given as the word's meaning. If not, we do not know that meaning."""
    return answer is not None and (answer["fits"] or answer["source"] == GENERATED)


def listed_senses(answer: Answer | None) -> list[ListedSense]:
    """Return an answer's own sense and then its alternatives."""
    if answer is None or not answer["definition"]:  # A chat model has failed on a word that no dictionary has.
        return []
    answer_only = FullAnswer.__annotations__.keys() - ListedSense.__annotations__.keys()
    first = {key: value for key, value in answer.items() if key not in answer_only}
    return [first, *answer["alternatives"]]  # type: ignore[list-item]


def labelled(sense: Mapping[str, Any]) -> str:
    """Return a sense's definition after its labels, as in "(dated) a prison"."""
    return f"({', '.join(sense['labels'])}) " * bool(sense["labels"]) + sense["definition"]


def key_of_column(column: str, taken: Container[str] = FullAnswer.__annotations__) -> str:
    """Return the key for a column of the user's dictionary, which must not hide one that is `taken`."""
    return f"dictionary_{column}" if column in taken else column


def _listed(verdict: Verdict, meaning: Meaning, columns: Sequence[str]) -> ListedSense:
    sense: Sense = verdict.candidates.senses[meaning.place]
    listed = ListedSense(
        definition=sense.definition,
        source=sense.source,
        confidence=verdict.confidences[meaning.place].item(),
        probability=min(1.0, meaning.probability),
        lemma=sense.word,
        pos=sense.pos or verdict.candidates.pos,
        id=sense.id,
        labels=list(sense.labels) if sense.is_preferred else for_readers(list(sense.labels)),
        pronunciation=sense.pronunciation,
    )
    further = {key_of_column(name): (sense.columns or {}).get(name) for name in columns}
    return listed | further  # type: ignore[return-value]  # A TypedDict cannot name a user's columns.
