"""What an explanation holds, and what may be asked of one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from semgen_hf.modeling.modeling_dwe import Names

from .alignment import AlignmentQuality

STRONG = 0.5  # An area of this strength is put into words.


class Area(TypedDict):
    """What a vector holds in one area.

    `strength` is DWE's probability of the area's attribute. Only a strong area gets a definition and a usage.
    """

    strength: float
    neighbors: list[str]
    definition: str | None
    usage: str | None
    support: NotRequired[float]


class Explanation(TypedDict):
    """What the whole vector holds after the edits, and each of its areas. docs/explaining.md describes the keys."""

    query: str | None
    weights: dict[str, float]
    neighbors: list[str]
    definition: str | None
    usage: str | None
    areas: dict[str, Area]
    alignment: NotRequired[AlignmentQuality]
    layer: NotRequired[int]
    support: NotRequired[float]
    span: NotRequired[list[int]]
    nearness: NotRequired[float]
    nearness_to_default: NotRequired[float]


@dataclass(frozen=True)
class Asked:
    """The edits to make to a vector, and how much to say of it."""

    drop: Names = ()
    boost: Names = ()
    weights: Mapping[str, float] = field(default_factory=dict)
    neighbors: int = 8
    with_usages: bool = True
    with_area_texts: bool = True

    def areas_to_write(self, strengths: Mapping[str, float]) -> list[str]:
        return [area for area, strength in strengths.items() if strength >= STRONG and self.with_area_texts]


DEFINITIONS_ONLY = Asked(neighbors=0, with_usages=False, with_area_texts=False)
