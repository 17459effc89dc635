"""Metrics, controls and benchmarks."""

from .metrics import ContainsHeadword, CopiesContext, DistinctBigrams, Loops, RougeL, SentenceBleu
from .model_metrics import BertScore, Fluency, Meaning
from .same_sense import SameSense

__all__ = [
    "BertScore",
    "ContainsHeadword",
    "CopiesContext",
    "DistinctBigrams",
    "Fluency",
    "Loops",
    "Meaning",
    "RougeL",
    "SameSense",
    "SentenceBleu",
]
