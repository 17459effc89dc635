"""The types of the results of glossing."""

from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from semgen_hf.modeling.inflections import Span

GENERATED = "generated"  # The source of a definition that a model wrote


class Meaning(TypedDict):
    """What a word means in one use, according to a dictionary or a generator."""

    lemma: str
    definition: str
    source: str
    confidence: float | None
    pos: str | None
    id: str | None


class Gloss(Meaning):
    """The note on one hard word in a text: its meaning and its position. docs/glossing.md describes the keys."""

    span: list[int]
    word: str
    reason: str
    context: str


class Placed(NamedTuple):
    """A gloss, and where it stands in the text that a reader sees."""

    gloss: Gloss
    paragraph: int
    place: Span


def first_of_each_sense(glosses: Iterable[Gloss]) -> list[Gloss]:
    """Return the first gloss for each pair of a lemma and a definition, in their order."""
    firsts: dict[tuple[str, str], Gloss] = {}
    for gloss in glosses:
        firsts.setdefault((gloss["lemma"], gloss["definition"]), gloss)
    return list(firsts.values())
