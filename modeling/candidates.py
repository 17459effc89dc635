"""The texts that a search finds for a query, and the choice among them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

Measures = Mapping[str, float]


class GeneratedText(TypedDict):
    """One of a pipeline's answers. A definition has a `confidence` if its model was calibrated.

    `unknown_word` is there, and true, if the model has never met the word, so that the text is only a guess.
    """

    generated_text: str
    score: float
    confidence: NotRequired[float]
    unknown_word: NotRequired[bool]


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float
    is_whole: bool = True  # It ended by itself, and was not cut off.
    measures: Measures = field(default_factory=dict)  # What consensus made its score of
    confidence: float | None = None
    unknown_word: bool = False

    @classmethod
    def of_result(cls, result: GeneratedText) -> "Candidate":
        confidence, is_unknown = result.get("confidence"), result.get("unknown_word", False)
        return cls(result["generated_text"], result["score"], confidence=confidence, unknown_word=is_unknown)

    def as_result(self) -> GeneratedText:
        result = GeneratedText(generated_text=self.text, score=self.score)
        if self.confidence is not None:
            result["confidence"] = self.confidence
        if self.unknown_word:
            result["unknown_word"] = True
        return result


Pools = list[list[Candidate]]


def best_distinct(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """The first `count` distinct ones, by their score. Flawed ones count only if all are."""
    whole = [c for c in candidates if c.is_whole and len(c.text.splitlines()) == 1]
    sound = [c for c in whole if c.text.count("(") == c.text.count(")")]
    return by_score(distinct(sound or candidates)[:count])


def distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Without those that repeat an earlier one but for case and punctuation."""
    first: dict[str, Candidate] = {}
    for candidate in candidates:
        first.setdefault(" ".join(re.findall(r"\w+", candidate.text.lower())), candidate)
    return list(first.values())


def by_score(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)
