"""Scores for one system's outputs, on all rows and on the subsets that the training data defines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import PurePath
from typing import TypeVar

from sacrebleu import BLEU
from torch.types import Device

from semgen_hf.data.bootstrap import Score, Scores, mean_with_interval
from semgen_hf.data.entry import Entry
from semgen_hf.hub.fingerprint import Fingerprint
from semgen_hf.inference.chats import EndpointOrUrl
from semgen_hf.modeling.inflections import Inflections, fold, tokens_of

from .metrics import (
    ContainsHeadword,
    CopiesContext,
    DistinctBigrams,
    Loops,
    Restates,
    RougeL,
    RowMetric,
    SentenceBleu,
    TextMetric,
)
from .model_metrics import BertScore, Fluency, Meaning
from .same_sense import SameSense

Item = TypeVar("Item")


def subsets_of(entries: Sequence[Entry], trained_on: Fingerprint | None) -> dict[str, list[int]]:
    """Return the row numbers of each subset that has any. Seen and Unseen are about the headword, as in the paper."""
    subsets = {"full": list(range(len(entries)))}
    if trained_on:
        subsets["seen"] = [row for row, entry in enumerate(entries) if trained_on.has_word(entry.word)]
        subsets["unseen"] = sorted(set(subsets["full"]) - set(subsets["seen"]))
        new = [row for row, entry in enumerate(entries) if not trained_on.has_definition(entry.definition or "")]
        if len(new) < len(entries):
            subsets["new definitions"] = new
    return {name: rows for name, rows in subsets.items() if rows}


def halves_by_score(scores: Sequence[float]) -> dict[str, list[int]]:
    """Return the row numbers of the better-scored half and of the other half.

    If the model's score tracks quality, the first half does better on the metrics.
    """
    order, half = sorted(range(len(scores)), key=lambda row: -scores[row]), len(scores) // 2
    return {"best-scored half": sorted(order[:half]), "other half": sorted(order[half:])} if half else {}


@dataclass(frozen=True)
class ScoringOptions:
    """What a user may add to the protocol. `references` has each row's, where a row has more than its own."""

    references: Sequence[list[str]] | None = None
    bertscore: str | None = None  # Its encoder
    judge: str | None = None
    device: Device = None
    endpoint: EndpointOrUrl = None


NO_OPTIONS = ScoringOptions()


def references_of_words(entries: Sequence[Entry], pool: Sequence[Entry], task: str) -> list[list[str]]:
    """Return for each entry the distinct texts that the `pool` has for its word."""
    texts: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in (entry for entry in (*pool, *entries) if getattr(entry, task)):
        texts[fold(entry.word)][getattr(entry, task)] = None
    return [list(texts[fold(entry.word)]) for entry in entries]


class Scorer:
    """The metrics of one task, set up to score any system's outputs for the same entries.

    `models` names the sentence encoders for a definition's Meaning, or the language model for a usage's fluency.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        task: str,
        inflections: Inflections,
        models: Sequence[str],
        options: ScoringOptions = NO_OPTIONS,
    ) -> None:
        self.columns: dict[str, list] = {
            "references": list(options.references or [[getattr(entry, task)] for entry in entries]),
            "words": [entry.word for entry in entries],
            "contexts": [entry.context or "" for entry in entries],
        }
        self.senses = [entry.definition or entry.word for entry in entries]
        self.sacrebleu = BLEU(lowercase=True, force=True)
        self.row_metrics: dict[str, RowMetric] = {"bleu": SentenceBleu(), "rouge_l": RougeL()}
        self.corpus_metrics: list[TextMetric] = []
        if options.bertscore:
            self.row_metrics["bertscore"] = BertScore(options.bertscore)
        if task == "definition":
            for i, model in enumerate(models):
                self.row_metrics[f"meaning:{PurePath(model).name}" if i else "meaning"] = Meaning(model, inflections)
            if options.judge:
                self.row_metrics["same_sense"] = SameSense(options.judge, options.device, options.endpoint)
            self.row_metrics |= {"circular": ContainsHeadword(inflections), "restates": Restates(inflections)}
        else:
            self.row_metrics |= {
                "contains_headword": ContainsHeadword(inflections),
                "copies_context": CopiesContext(),
            }
            self.corpus_metrics = [DistinctBigrams(), *map(Fluency, models)]
        self.row_metrics["loops"] = Loops()

    def by_row(self, outputs: list[str]) -> dict[str, list[float]]:
        """Return each output's score under each row metric, and its length."""
        columns = self.columns | {"predictions": outputs}
        by_row = {
            name: metric.compute(**columns, per_row=True)[metric.key] for name, metric in self.row_metrics.items()
        }
        return by_row | {"length": [len(tokens_of(output)) for output in outputs]}

    def __call__(self, outputs: list[str], subsets: dict[str, list[int]]) -> dict[str, Scores]:
        """Return the scores of each subset, with intervals from resampling the senses."""
        by_row, results = self.by_row(outputs), {}
        for subset, rows in subsets.items():
            senses = _take(self.senses, rows)
            scores = {name: mean_with_interval(_take(values, rows), senses) for name, values in by_row.items()}
            references = list(zip_longest(*_take(self.columns["references"], rows)))
            corpus = self.sacrebleu.corpus_score(_take(outputs, rows), references)
            results[subset] = scores | {"sacrebleu": Score(value=corpus.score)}
        for metric in self.corpus_metrics:
            results["full"] |= {name: Score(value=value) for name, value in metric.compute(predictions=outputs).items()}
        return results


def _take(values: Sequence[Item], rows: list[int]) -> list[Item]:
    return [values[row] for row in rows]
