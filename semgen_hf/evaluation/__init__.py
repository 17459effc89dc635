"""Metrics, controls and benchmarks."""

from .metrics import ContainsHeadword, CopiesContext, DistinctBigrams, Loops, RougeL, SentenceBleu
from .model_metrics import Fluency, Meaning

__all__ = [
    "ContainsHeadword",
    "CopiesContext",
    "DistinctBigrams",
    "Fluency",
    "Loops",
    "Meaning",
    "RougeL",
    "SentenceBleu",
]
