"""The texts that a search finds for a query, and the choice among them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

Measures = Mapping[str, float]


class GeneratedText(TypedDict):
    """One of a pipeline's answers.

    A definition has a `confidence` if its model was calibrated. `unknown_word` is present, and true, if the model has
    never met the word, so that the text is only a guess. With an `error`, a chat model failed to write one.
    """

    generated_text: str
    score: float
    confidence: NotRequired[float]
    unknown_word: NotRequired[bool]
    error: NotRequired[str]


@dataclass(frozen=True)
class Candidate:
    """A text that a search has written for a query, with its score."""

    text: str
    score: float
    is_whole: bool = True  # It ended by itself, and was not cut off.
    measures: Measures = field(default_factory=dict)  # The values from which consensus computed the score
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


Pools = list[list[Candidate]]  # A list of candidates for each query


def best_distinct(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Return the first `count` distinct candidates, sorted by score.

    A text that was cut off, is not a single line or has unbalanced brackets is left out, unless all are so flawed.
    """
    whole = [c for c in candidates if c.is_whole and len(c.text.splitlines()) == 1]
    flawless = [c for c in whole if c.text.count("(") == c.text.count(")")]
    return by_score(distinct(flawless or candidates)[:count])


def distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return the candidates without those that repeat an earlier one, ignoring case and punctuation."""
    first: dict[str, Candidate] = {}
    for candidate in candidates:
        first.setdefault(" ".join(re.findall(r"\w+", candidate.text.lower())), candidate)
    return list(first.values())


def by_score(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return the candidates with the highest score first."""
    return sorted(candidates, key=lambda candidate: -candidate.score)
