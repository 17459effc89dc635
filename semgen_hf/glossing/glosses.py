"""What glossing gives."""

from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from semgen_hf.modeling.inflections import Span

GENERATED = "generated"  # The source of a definition that a model wrote


class Meaning(TypedDict):
    lemma: str
    definition: str
    source: str
    confidence: float | None
    pos: str | None
    id: str | None


class Gloss(Meaning):
    """docs/glossing.md describes the keys."""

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
    firsts: dict[tuple[str, str], Gloss] = {}
    for gloss in glosses:
        firsts.setdefault((gloss["lemma"], gloss["definition"]), gloss)
    return list(firsts.values())
