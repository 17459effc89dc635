"""Several systems' outputs on one test set: a record for each, and their scores and differences with intervals."""

import hashlib
import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from semgen_hf.data.bootstrap import Score, mean_with_interval
from semgen_hf.data.entry import Entry, text_key
from semgen_hf.data.files import write_whole
from semgen_hf.data.tables.writing import write_table
from semgen_hf.evaluation.scoring import subsets_of
from semgen_hf.hub.fingerprint import Fingerprint

from .token_weights import TokenWeights

RECORD_NAME, OUTPUTS_NAME = "test_record.json", "test_outputs.jsonl"


@dataclass
class Record:
    """One system's results on one test set.

    `scores[task][metric]` has a value for each test row that has a reference for the task.
    """

    test_set: str
    scores: dict[str, dict[str, list[float]]]
    perplexity: dict[str, float] = field(default_factory=dict)
    steps: int = 0
    curve: list[tuple[int, float]] = field(default_factory=list)  # Validation perplexity by step
    token_weights: TokenWeights | None = None


class Comparison:
    """The systems in the subfolders of `folder` that were scored on these rows, by this protocol."""

    def __init__(
        self, folder: Path, test: Sequence[Entry], train: Sequence[Entry], protocol: Sequence[str | bool]
    ) -> None:
        self.folder, self.test, self.train = folder, test, train
        self._key = hashlib.sha256(repr((test, list(protocol))).encode()).hexdigest()[:16]
        self._subsets: dict[str, dict[str, list[int]]] = {}

    def rows(self, task: str) -> list[Entry]:
        """Return the test rows that have a reference for the task."""
        return [entry for entry in self.test if getattr(entry, task)]

    def subsets(self, task: str) -> dict[str, list[int]]:
        if task not in self._subsets:
            self._subsets[task] = subsets_of(self.rows(task), Fingerprint().add(self.train))
        return self._subsets[task]

    def save(
        self, system: str, outputs: dict[str, list[str]], scores: dict[str, dict[str, list[float]]], **facts: Any
    ) -> None:
        """Save a system's record, and its outputs as a table like those that `semgen define` writes.

        `semgen ratings` reads that table.
        """
        folder, texts = self.folder / system, {task: iter(lines) for task, lines in outputs.items()}
        folder.mkdir(parents=True, exist_ok=True)
        rows = (
            {name: getattr(entry, name) for name in ("word", "context", *texts)}
            | {f"generated_{task}": getattr(entry, task) and next(lines) for task, lines in texts.items()}
            for entry in self.test
        )
        write_table(rows, folder / OUTPUTS_NAME)
        with write_whole(folder / RECORD_NAME) as stream:
            json.dump(asdict(Record(self._key, scores, **facts)), stream)

    def record(self, system: str) -> Record | None:
        """Return a system's saved record, or None if it has none for these rows and this protocol."""
        file = self.folder / system / RECORD_NAME
        record = Record(**json.loads(file.read_bytes())) if file.exists() else None
        return record if record and record.test_set == self._key else None

    @cached_property
    def records(self) -> dict[str, Record]:
        """Return every system's record. They are read only once, so ask after the last `save`."""
        names = sorted(file.parent.name for file in self.folder.glob(f"*/{RECORD_NAME}"))
        return {name: record for name in names if (record := self.record(name))}

    def having(self, task: str, systems: Sequence[str]) -> list[str]:
        """Return those of the systems that have scores for the task."""
        return [name for name in systems if name in self.records and task in self.records[name].scores]

    def score(
        self,
        system: str,
        metric: str,
        task: str = "definition",
        rows: list[int] | None = None,
        minus: str | None = None,
    ) -> Score:
        """Return a metric's mean over `rows`, by default all, with its interval.

        With `minus`, return the paired difference from that system instead.
        """
        values = np.array(self.records[system].scores[task][metric])
        if minus:
            values -= self.records[minus].scores[task][metric]
        senses = np.array([entry.definition or entry.word for entry in self.rows(task)])
        chosen = slice(None) if rows is None else rows
        return mean_with_interval(values[chosen].tolist(), senses[chosen].tolist())

    def sense_counts(self) -> list[int]:
        """Return how many definitions each test row's word has, in the training and the test rows together."""
        senses: dict[str, set[str]] = defaultdict(set)
        for entry in (*self.train, *self.test):
            if entry.definition:
                senses[text_key(entry.word)].add(text_key(entry.definition))
        return [len(senses[text_key(entry.word)]) for entry in self.rows("definition")]


def binned(rows: Iterable[int], values: Sequence[float], starts: Sequence[int]) -> dict[str, list[int]]:
    """Sort the rows by their value into bins with names such as "2", "3-4" and "5+". A bin may be empty."""
    names = [*(f"{a}" if b == a + 1 else f"{a}-{b - 1}" for a, b in pairwise(starts)), f"{starts[-1]}+"]
    places = {row: bisect_right(starts, values[row]) for row in rows}
    return {name: [row for row, place in places.items() if place == i] for i, name in enumerate(names, 1)}
