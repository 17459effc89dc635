"""Fit a DWE rotation to word vectors and export them: `semgen disentangle VECTORS --output DIR`."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from semgen_hf.data.attributes import Attributes, label_words
from semgen_hf.data.provenance import Provenance
from semgen_hf.data.vector_export import write_vectors
from semgen_hf.data.vectors import read_vectors, stream_vectors
from semgen_hf.evaluation.probes import probe_summary, probe_table
from semgen_hf.modeling.configuration_dwe import DWEConfig
from semgen_hf.modeling.layer_dwe import DWELayer
from semgen_hf.modeling.modeling_dwe import DWEModel
from semgen_hf.modeling.word_table import WORD_TABLE_NAME, WordTable
from semgen_hf.training.dwe import dwe_trainer

EXPORT_NAME = "vectors.bin"
SAVED_WORDS = 100_000


def fit(
    vectors: str | os.PathLike,
    attributes: Attributes,
    output: str | os.PathLike,
    threshold: float = 0.5,
    config: dict[str, Any] | None = None,
    **training: Any,
) -> tuple[DWEModel, dict[str, Any]]:
    """Fit on four fifths of the labelled words, save the model, and probe it on the other fifth."""
    fitted, held_out = label_words(stream_vectors(vectors), attributes).split()
    settings = DWEConfig(attributes=fitted.attributes, hidden_size=fitted.vectors.shape[1], **config or {})
    trainer = dwe_trainer(fitted, settings, output_dir=str(output), **training)
    trainer.train()
    model = trainer.model.cpu().eval()
    model.save_pretrained(output)
    read_vectors(vectors, SAVED_WORDS).quantized().save(Path(output) / WORD_TABLE_NAME)

    areas = model.areas(threshold)
    if empty := [name for name, dimensions in areas.items() if not dimensions]:
        warnings.warn(f"No dimension went to {', '.join(empty)}. Raise --threshold or --steps.", stacklevel=2)
    probes = probe_table(held_out, model.rotation, areas)
    words = {"fitted": len(fitted.words), "held_out": len(held_out.words)}
    means = probe_summary(probes)
    provenance = Provenance().trained_on(f"Word vectors from {Path(vectors).name}", attributes.source)
    accuracies = {f"probe accuracy, {name}": value for name, value in means.items()}
    provenance.with_result("feature-extraction", f"{len(held_out.words)} held-out words", accuracies).save(output)
    return model, {"words": words, "probes": probes, "probe_means": means}


@torch.no_grad()
def export(
    model: DWEModel,
    vectors: str | os.PathLike,
    output: str | os.PathLike,
    areas: Sequence[str] | None = None,
    threshold: float = 0.5,
) -> dict[str, Any]:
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
