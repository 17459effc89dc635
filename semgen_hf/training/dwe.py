"""Fitting a DWE rotation to word vectors with the stock Trainer, and exporting them."""

import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import torch
from torch import Tensor
from transformers import Trainer, TrainingArguments, set_seed

from semgen_hf.data.attributes import WORD_FOLDS, Attributes, LabelledWords, label_words
from semgen_hf.data.vectors.reading import read_vectors, stream_vectors
from semgen_hf.data.vectors.writing import write_vectors
from semgen_hf.evaluation.probes import ProbeReport, ProbeTable, probe_report, probe_summary, probe_table, probed_counts
from semgen_hf.hub.provenance import Provenance
from semgen_hf.modeling.configuration_dwe import DWEConfig
from semgen_hf.modeling.modeling_dwe import DWELayer, DWEModel
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.word_table import WORD_TABLE_NAME, WordTable

TRAINING_DEFAULTS = {
    "max_steps": 1200,
    "per_device_train_batch_size": 512,
    "learning_rate": 0.04,
    "warmup_steps": 20,
    "max_grad_norm": 0.0,
    "save_strategy": "no",
    "logging_steps": 200,
    "dataloader_pin_memory": False,
}
EXPORT_NAME = "vectors.bin"
SAVED_WORDS = 100_000
FEW_WORDS = 30


class Fit(ProbeReport):
    """The report of `fit`."""

    words: dict[str, int]  # How many the saved model was fitted to, and how many were held out from it
    probe_means: dict[str, float]


class ExportedFile(TypedDict):
    file: str
    words: int
    dimensions: int


class Export(TypedDict):
    """The report of `export`."""

    areas: dict[str, int]  # The number of dimensions in each
    export: NotRequired[ExportedFile]  # Hidden states have no table of vectors to export.


def dwe_trainer(words: LabelledWords, config: DWEConfig, **training: Any) -> Trainer:
    """Return a Trainer for a new DWE model. `training` takes any keyword of `TrainingArguments`."""
    args = TrainingArguments(**TRAINING_DEFAULTS | training, remove_unused_columns=False)
    set_seed(args.seed)

    def collate(rows: list[int]) -> dict[str, Tensor]:
        return {"inputs_embeds": words.vectors[rows], "labels": words.labels[rows]}

    model = DWEModel(config).prepare(words.vectors, words.labels)
    return Trainer(model, args, collate, train_dataset=range(len(words.words)))


def fit(
    vectors: str | os.PathLike,
    attributes: Attributes,
    output: str | os.PathLike,
    threshold: float = 0.5,
    config: Settings | None = None,
    **training: Any,
) -> tuple[DWEModel, Fit]:
    """Fit on four fifths of the labelled words, save the model, and probe it on the other fifth."""
    words = label_words(stream_vectors(vectors), attributes)
    settings = DWEConfig(attributes=words.attributes, hidden_size=words.vectors.shape[1], **config or {})

    def fitted_to(part: LabelledWords) -> DWEModel:
        trainer = dwe_trainer(part, settings, output_dir=str(output), **training)
        trainer.train()
        return trainer.model.cpu().eval()

    sources = [f"Word vectors from {Path(vectors).name}", attributes.source]
    model, report = fit_and_probe(fitted_to, words, output, threshold, sources)
    read_vectors(vectors, SAVED_WORDS).quantized().save(Path(output) / WORD_TABLE_NAME)
    return model, report


def fit_and_probe(
    fitted_to: Callable[[LabelledWords], DWEModel],
    words: LabelledWords,
    output: str | os.PathLike,
    threshold: float,
    sources: Sequence[str],
) -> tuple[DWEModel, Fit]:
    """Fit a model to four fifths of the words, probe it on the rest, and save it with the `sources` of its data.

    If that fifth has few words with some attribute, a further model is fitted and probed for each of the other fifths.
    """
    fitted, held_out = words.split()
    (model := fitted_to(fitted)).save_pretrained(output)
    if empty := [name for name, dimensions in model.areas(threshold).items() if not dimensions]:
        warnings.warn(f"No dimension went to {', '.join(empty)}. Raise --threshold or --steps.", stacklevel=2)

    def probed(its_model: DWEModel, part: LabelledWords) -> tuple[ProbeTable, dict[str, int]]:
        return probe_table(part, its_model.rotation, its_model.areas(threshold)), probed_counts(part)

    folds = [probed(model, held_out)]
    for fold in range(1, WORD_FOLDS) if min(folds[0][1].values()) < FEW_WORDS else ():
        others, part = words.split(fold)
        if min(probed_counts(others).values()):
            folds.append(probed(fitted_to(others), part))
    report = probe_report(folds)
    means = probe_summary(report["probes"])
    accuracies = {f"probe accuracy, {name}": value for name, value in means.items()}
    data = f"held-out words, {min(report['probe_words'].values())} or more with each attribute"
    Provenance().trained_on(*sources).with_result("feature-extraction", data, accuracies).save(output)
    return model, Fit(**report, words={"fitted": len(fitted.words), "held_out": len(held_out.words)}, probe_means=means)


@torch.no_grad()
def export(
    model: DWEModel,
    vectors: str | os.PathLike,
    output: str | os.PathLike,
    areas: Sequence[str] | None = None,
    threshold: float = 0.5,
) -> Export:
    """Stream the rotated vectors, or only some `areas` of them, into `output`/vectors.bin."""
    layer: DWELayer = model.layer(threshold, keep=areas, compact=True)
    if not layer.kept:
        raise ValueError("The chosen areas have no dimensions. Raise the threshold.")

    def rotate(chunk: WordTable) -> WordTable:
        if chunk.size != layer.size:
            raise ValueError(f"{vectors} has {chunk.size} dimensions and the model {layer.size}. Fit a model to it.")
        return WordTable(chunk.words, layer(chunk.rows()))

    Path(output).mkdir(parents=True, exist_ok=True)
    file = Path(output) / EXPORT_NAME
    count = write_vectors(map(rotate, stream_vectors(vectors)), file)
    sizes = {name: len(dimensions) for name, dimensions in layer.areas.items()}
    return {"areas": sizes, "export": {"file": str(file), "words": count, "dimensions": len(layer.kept)}}
