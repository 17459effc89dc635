"""Datasets whose frozen contextual embeddings are computed once and cached."""

import hashlib
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import datasets
import numpy as np
from torch.types import Device

from semgen_hf.data.entry import Entry, queries_for
from semgen_hf.data.tables.reading import entry_of
from semgen_hf.data.tables.row import Row
from semgen_hf.inference.devices import choose_device
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.inflections import Span
from semgen_hf.modeling.processing_semgen import SemGenProcessor
from semgen_hf.modeling.queries import sense_context


def build_dataset(
    entries: Sequence[Entry] | datasets.Dataset,
    processor: SemGenProcessor,
    cache_dir: str | os.PathLike | None = None,
    device: Device = None,
) -> datasets.Dataset:
    """Locate each entry's target, and compute its frozen contextual embedding once.

    Args:
        entries: The rows to train or score on: entries, or a dataset with the columns of docs/files.md.
        processor: The model's processor.
        cache_dir: Where the embeddings are kept: by default in the cache of `datasets`.
        device: Where they are computed: by default on the accelerator, if there is one.

    Returns:
        A row for each entry, in order, for `SemGenTrainer`.

    Example:
        >>> processor = AutoProcessor.from_pretrained(semgen_hf.checkpoint("small"))
        >>> build_dataset([Entry("mouse", "Two mice ran.", "a small rodent")], processor, "cache")[0]["span"]
        [4, 8]
    """
    if isinstance(entries, datasets.Dataset):
        entries = [entry_of(Row(f"Row {number}", cells)) for number, cells in enumerate(entries, 1)]
    queries = queries_for(entries, processor.query)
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
    targets = [
        (sense_context(query.context, entry.definition or "") if entry.is_hinted else query.context, query.span)
        for entry, query in zip(entries, queries, strict=True)
    ]
    # Sorted, the rows that share a sentence fall in one batch, and the sentence is encoded once.
    distinct = sorted(set(targets), key=lambda target: (len(target[0]), target))
    cached = _embed(distinct, processor.contextual_encoder, cache_dir, device)
    row_of = {target: row for row, target in enumerate(distinct)}
    dataset = dataset.add_column("cached_row", [row_of[target] for target in targets])
    return dataset.with_transform(partial(_with_embeds, cached, processor.contextual_encoder.shape))


def _with_embeds(cached: datasets.Dataset, shape: tuple[int, int], batch: dict[str, list]) -> dict[str, list]:
    """Return the batch with its rows' contextual embeddings, read from the cache."""
    if "cached_row" not in batch:
        return batch
    rows = cached[batch["cached_row"]]["contextual_embeds"]
    return batch | {"contextual_embeds": [np.frombuffer(row, np.float16).reshape(shape).copy() for row in rows]}


def _embed(
    targets: list[tuple[str, Span]], encoder: ContextualEncoder, cache_dir: str | os.PathLike | None, device: Device
) -> datasets.Dataset:
    """Return the targets' contextual embeddings as float16 bytes, from the cache file if it exists."""
    key = hashlib.sha256(repr((encoder.identity, encoder.has_engine, targets)).encode()).hexdigest()[:32]
    device = choose_device(None) if device is None else device

    def embed(contexts: list[str], spans: list[Span]) -> dict[str, list[bytes]]:
        return {"contextual_embeds": [row.tobytes() for row in encoder(contexts, spans, device).half().numpy()]}

    contexts, spans = zip(*targets, strict=True)
    return datasets.Dataset.from_dict({"context": contexts, "span": spans}).map(
        embed,
        batched=True,
        input_columns=["context", "span"],
        remove_columns=["context", "span"],
        cache_file_name=str(cache_folder(cache_dir) / f"contextual-{key}.arrow"),
        new_fingerprint=key,
        desc="Contextual embeddings",
    )


def cache_folder(cache_dir: str | os.PathLike | None) -> Path:
    """Create and return the folder for cached datasets, which by default is in the cache of `datasets`."""
    folder = Path(cache_dir or Path(datasets.config.HF_DATASETS_CACHE) / "semgen")
    folder.mkdir(parents=True, exist_ok=True)
    return folder
