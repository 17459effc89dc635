"""Parquet files, and data sets in a folder or on the Hub."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyarrow
from pyarrow import parquet

from .row import Row

BATCH_ROWS = 1000
_HUB_ID = re.compile(r"(?P<id>\w[\w.-]*/\w[\w.-]*)(?::(?P<config>[^:]+)(?=:))?(?::(?P<split>[^:]+))?")
_FILE_SUFFIX = re.compile(r"\.(csv|tsv|txt|json|jsonl|ndjson|parquet|xlsx?|src|eg|db|gz|bz2|xz|zip)$", re.IGNORECASE)


def read_parquet(stream: IO[bytes], name: str) -> Iterator[Row]:
    try:
        batches = parquet.ParquetFile(stream).iter_batches(BATCH_ROWS)
        for number, cells in enumerate((cells for batch in batches for cells in batch.to_pylist()), 1):
            yield Row(f"{name}, row {number}", cells)
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"{name} is damaged or cut short ({error}). Get the file again.") from None


def is_dataset(name: str) -> bool:
    """Return whether the name is a folder, or can only be a Hub id.

    A Hub id has the form OWNER/NAME, OWNER/NAME:SPLIT or OWNER/NAME:CONFIG:SPLIT.
    """
    path = Path(name)
    return path.is_dir() or not (path.exists() or _FILE_SUFFIX.search(name) or not _HUB_ID.fullmatch(name))


def read_dataset(name: str) -> Iterator[Row]:
    """Yield the rows of a data set in a folder or on the Hub. If it has several splits, the name must choose one."""
    import datasets  # Slow to import

    hub = None if Path(name).is_dir() else _HUB_ID.fullmatch(name)
    try:
        if hub:
            splits = datasets.load_dataset(hub["id"], hub["config"], streaming=True)
        elif any(Path(name, file).exists() for file in ("state.json", "dataset_dict.json")):
            splits = datasets.load_from_disk(name)
        else:
            splits = datasets.load_dataset(name, streaming=True)
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise FileNotFoundError(f"{name} is neither a file nor a data set that can be read. ({cause})") from error
    if isinstance(splits, dict):
        split = (hub and hub["split"]) or (next(iter(splits)) if len(splits) == 1 else None)
        if split not in splits:
            remedy = f"Choose one, as in {hub['id']}:{next(iter(splits))}" if hub else "Give one's own folder or file"
            raise ValueError(f"{name} has the splits {', '.join(splits)}. {remedy}.")
        splits = splits[split]
    for number, cells in enumerate(splits, 1):
        yield Row(f"{name}, row {number}", cells)
