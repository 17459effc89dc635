"""The types of the results of glossing."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, NotRequired, TypedDict

from semgen_hf.lookup.answers import ListedSense
from semgen_hf.modeling.inflections import Span


class Gloss(TypedDict):
    """The note on one hard word in a text: its meaning and its position. docs/glossing.md describes the keys."""

    span: list[int]
    word: str
    lemma: str
    definition: str
    source: str
    confidence: float
    pos: str | None
    id: str | None
    labels: list[str]
    pronunciation: str | None
    alternatives: list[ListedSense]  # Another meaning that is nearly as likely, if there is one
    reason: str
    context: str
    context_span: list[int]
    relative: NotRequired[ListedSense]  # For "vividly: in a vivid manner", the sense of "vivid"
    listed_definition: NotRequired[str]
    listed_source: NotRequired[str]
    error: NotRequired[str]


class Placed(NamedTuple):
    """A gloss, and where it stands in the text that a reader sees."""

    gloss: Gloss
    paragraph: int
    place: Span


def sense_of(gloss: Mapping[str, Any]) -> tuple[str, str]:
    """Return the lemma and the definition that tell a gloss's sense, however it has been reworded."""
    return gloss["lemma"], gloss.get("listed_definition") or gloss["definition"]


def first_of_each_sense(glosses: Iterable[Gloss]) -> list[Gloss]:
    """Return the first gloss of each sense, in their order."""
    firsts: dict[tuple[str, str], Gloss] = {}
    for gloss in glosses:
        firsts.setdefault(sense_of(gloss), gloss)
    return list(firsts.values())
