"""What a checkpoint was made from and how it scored. Its model card is written from this."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from semgen_hf.data.files import checkpoint_file

PROVENANCE_NAME = "provenance.json"
UNKNOWN, PERMISSIVE, SHARE_ALIKE = "unknown", "apache-2.0", "cc-by-sa-4.0"
OPEN_SOURCES = {
    "wordnet": ("WordNet 3.0, copyright 2006 by Princeton University, under the WordNet licence", PERMISSIVE),
    "semcor": ("SemCor 3.0, by Princeton University and Rada Mihalcea, under the WordNet licence", PERMISSIVE),
    "wiktionary": ("English Wiktionary, by its contributors, under CC BY-SA 4.0", SHARE_ALIKE),
    "masc": ("MASC with the sense tags of Yuan et al. 2016, by the ANC and Google, under CC BY 4.0", PERMISSIVE),
    "glove": ("GloVe 840B, by Pennington, Socher and Manning, under the PDDL", PERMISSIVE),
}


def wordnet_source(name: str) -> str:
    """Return the source for `trained_on`, given a WordNet's name. Only the terms of 3.0 are known."""
    return "wordnet" if name == "WordNet 3.0" else name


class Result(TypedDict):
    """A checkpoint's scores for one task on one data set."""

    task: str
    data: str
    metrics: dict[str, float]
    signature: NotRequired[str]  # The signature of the evaluation protocol


@dataclass(frozen=True)
class Provenance:
    """A checkpoint's licence, the credits for its training data, and its scores."""

    license: str = PERMISSIVE
    data: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    def trained_on(self, *sources: str) -> "Provenance":
        """Return the record after training on more data, without the results, which no longer hold.

        Each source is a key of `OPEN_SOURCES`, or else a description of data whose licence is unknown.
        """
        credits = dict(OPEN_SOURCES.get(source, (source, UNKNOWN)) for source in sources)
        terms = {self.license, *credits.values()} - {PERMISSIVE}
        license = UNKNOWN if len(terms) > 1 else next(iter(terms), PERMISSIVE)
        return Provenance(license, list(dict.fromkeys([*self.data, *credits])))

    def with_result(
        self, task: str, data: str, metrics: Mapping[str, float], signature: str | None = None
    ) -> "Provenance":
        """Return a copy with this result, which replaces any earlier one for the same task and data."""
        others = [result for result in self.results if (result["task"], result["data"]) != (task, data)]
        result = Result(task=task, data=data, metrics={name: round(value, 3) for name, value in metrics.items()})
        if signature:
            result["signature"] = signature
        return replace(self, results=[*others, result])

    def with_report(self, path: str | os.PathLike) -> "Provenance":
        """Return a copy with the scores in a file that `semgen evaluate --json` printed."""
        try:
            report = json.loads(Path(path).read_bytes())
            metrics = {name: score["value"] for name, score in report["systems"]["model"]["full"].items()}
            data = f"{report['data']}, {report['rows']['full']} rows"
            return self.with_result(f"{report['task']}-generation", data, metrics, signature=report["signature"])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ValueError(f"{path} is not a report. Give the output of `semgen evaluate --json`.") from None

    def save(self, folder: str | os.PathLike) -> None:
        (Path(folder) / PROVENANCE_NAME).write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")

    @classmethod
    def of_checkpoint(cls, source: str | os.PathLike | None, **origin: Any) -> "Provenance":
        """Load the record of a model's folder or Hub id. A model without one counts as trained on unknown data."""
        file = checkpoint_file(source, PROVENANCE_NAME, **origin)
        return cls(**json.loads(Path(file).read_bytes())) if file else cls().trained_on("Data that was not recorded")
