"""Datasets whose frozen contextual embeddings are computed once and cached, and their collator."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import torch
from torch import Tensor

from ..data.entry import Entry, queries_for
from ..modeling.configuration_generator import LABEL_NAMES
from ..modeling.contextual_encoder import ContextualEncoder
from ..modeling.inflections import Span
from ..modeling.modeling_generator import GeneratorModel
from ..modeling.processing_semgen import SemGenProcessor
from ..modeling.queries import Query


def build_dataset(
    entries: Sequence[Entry], processor: SemGenProcessor, cache_dir: str | os.PathLike | None = None
) -> datasets.Dataset:
    """A row for each entry, in order, for `SemGenTrainer`."""
    queries = queries_for(entries, processor)
    dataset = datasets.Dataset.from_dict(
        {
            "word": [query.word for query in queries],
            "context": [query.context for query in queries],
            "span": [query.span for query in queries],
            "area": [entry.area or "" for entry in entries],
            "definition": [entry.definition or "" for entry in entries],
            "usage": [entry.usage or "" for entry in entries],
            "length": [len(entry.definition or "") + len(entry.usage or "") for entry in entries],
        }
    )
    if processor.contextual_encoder is None or "contextual_embeds" not in processor.model_input_names:
        return dataset
    targets = [(query.context, query.span) for query in queries]
    # Sorted, the rows that share a sentence fall in one batch, and the sentence is encoded once.
    distinct = sorted(set(targets), key=lambda target: (len(target[0]), target))
    cached = _embed(distinct, processor.contextual_encoder, cache_dir)
    row_of = {target: row for row, target in enumerate(distinct)}

    def add_embeds(batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
        return batch | cached[batch["target"]] if "target" in batch else batch

    return dataset.add_column("target", [row_of[target] for target in targets]).with_transform(add_embeds)


def _embed(
    targets: list[tuple[str, Span]], encoder: ContextualEncoder, cache_dir: str | os.PathLike | None
) -> datasets.Dataset:
    # A local folder has no revision, and may be overwritten.
    folder = Path(encoder.name)
    stamps = sorted((file.name, file.stat().st_mtime_ns) for file in folder.iterdir()) if folder.is_dir() else None
    key = hashlib.sha256(repr((encoder.name, encoder.revision, stamps, targets)).encode()).hexdigest()[:32]
    cache = Path(cache_dir or Path(datasets.config.HF_DATASETS_CACHE) / "semgen")
    cache.mkdir(parents=True, exist_ok=True)
    device = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"

    def embed(contexts: list[str], spans: list[Span]) -> dict[str, Any]:
        return {"contextual_embeds": [row.tobytes() for row in encoder(contexts, spans, device).half().numpy()]}

    contexts, spans = zip(*targets, strict=True)
    return datasets.Dataset.from_dict({"context": contexts, "span": spans}).map(
        embed,
        batched=True,
        input_columns=["context", "span"],
        remove_columns=["context", "span"],
        cache_file_name=str(cache / f"contextual-{key}.arrow"),
        new_fingerprint=key,
        desc="Contextual embeddings",
    )


@dataclass
class SemGenCollator:
    """Turns rows of `build_dataset` into a batch, with labels for each of the model's tasks."""

    processor: SemGenProcessor
    model: GeneratorModel
    for_generation: bool = False

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, Tensor]:
        queries = [Query(row["word"], row["context"], tuple(row["span"])) for row in rows]
        embeds = None
        if "contextual_embeds" in rows[0]:
            flat = np.stack([np.frombuffer(row["contextual_embeds"], np.float16) for row in rows])
            embeds = torch.from_numpy(flat).float().unflatten(1, (-1, self.model.config.contextual_size))
            embeds[[bool(row["area"]) for row in rows]] = 0
        seen = [self._view(query, row["area"]) for query, row in zip(queries, rows, strict=True)]
        batch = self.processor.encode(seen, embeds)
        for task in self.model.config.tasks:
            batch[LABEL_NAMES[task]] = self.processor.encode_labels(task, [row[task] for row in rows], queries)
        return batch | self.processor.encode_headwords(queries) if self.for_generation else batch

    def _view(self, query: Query, area: str) -> Query:
        if not area:
            return query
        layer = self.model.encoder.dwe
        vector = self.processor.word_table.vector(query.word)
        return Query(vector=layer.view(vector.to(layer.rotation), area).float().cpu())
