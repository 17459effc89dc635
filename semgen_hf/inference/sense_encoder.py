"""Vectors of uses and glosses, from a sense encoder. A gloss is encoded once, and kept in the user's cache."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor
from tqdm.auto import tqdm

from semgen_hf.hub.bundled import cache_folder, resolve_model
from semgen_hf.modeling.configuration_senses import SenseEncoderConfig
from semgen_hf.modeling.modeling_senses import SenseEncoderModel
from semgen_hf.modeling.processing_senses import SenseEncoderProcessor
from semgen_hf.modeling.queries import Query

TEXTS_AT_ONCE = 512


class SenseEncoder:
    """All vectors have length 1."""

    def __init__(self, model: SenseEncoderModel, processor: SenseEncoderProcessor, engine: str = "torch") -> None:
        self.model, self.processor, self.engine = model.eval(), processor, engine
        if engine == "onnx":
            from semgen_hf.fast.engine import speed_up  # Only then is ONNX Runtime imported.

            speed_up(model.encoder, model._digest())

    @classmethod
    def load(cls, name: str | os.PathLike = "senses", engine: str = "torch") -> "SenseEncoder":
        source = resolve_model(name, SenseEncoderConfig)
        return cls(SenseEncoderModel.from_pretrained(source), SenseEncoderProcessor.from_pretrained(source), engine)

    @torch.no_grad()
    def uses(self, queries: Sequence[Query]) -> Tensor:
        return torch.cat(
            [self.model(**self.processor.of_queries(queries[part])).use_embeds for part in _parts(queries)]
        )

    @torch.no_grad()
    def glosses(self, texts: Sequence[str]) -> Tensor:
        return torch.cat([self.model(**self.processor(gloss=texts[part])).gloss_embeds for part in _parts(texts)])

    def cached_glosses(self, texts: Sequence[str]) -> Tensor:
        """The same in half precision, for a dictionary's glosses. The cache holds their hashes, not their text."""
        return self._cached(texts, self.glosses)

    def cached_uses(self, queries: Sequence[Query]) -> Tensor:
        """For a dictionary's examples."""
        names = [f"{query.span}\0{query.context}" for query in queries]
        by_name = dict(zip(names, queries, strict=True))
        return self._cached(names, lambda missing: self.uses([by_name[name] for name in missing]))

    def _cached(self, names: Sequence[str], embed: Callable[[list[str]], Tensor]) -> Tensor:
        keys = {name: hashlib.sha256(name.encode()).digest()[:16] for name in names}
        with self._cache() as cache:
            # Each cursor is read at once. SQLite slows down with the number that are open.
            select = "SELECT vector FROM vectors WHERE key = ?"
            found = {name: vector for name, key in keys.items() for (vector,) in cache.execute(select, [key])}
            if missing := [name for name in keys if name not in found]:
                new = dict(zip(missing, (row.tobytes() for row in embed(missing).half().numpy()), strict=True))
                cache.executemany("REPLACE INTO vectors VALUES (?, ?)", [(keys[name], new[name]) for name in new])
                found |= new
        values = torch.frombuffer(bytearray().join(found[name] for name in names), dtype=torch.half)
        return values.view(len(names), -1).float()

    @contextmanager
    def _cache(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._cache_file, timeout=60)) as cache, cache:
                cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
                yield cache
        except sqlite3.Error as error:
            raise OSError(f"Cannot use the cache {self._cache_file} ({error}). It is safe to delete.") from None

    @cached_property
    def _cache_file(self) -> Path:
        return cache_folder() / f"glosses-{self.model._digest()}-{self.engine}.sqlite"


def _parts(items: Sequence[object]) -> Iterator[slice]:
    for start in tqdm(range(0, len(items), TEXTS_AT_ONCE), unit="batch", disable=None, leave=False, delay=10):
        yield slice(start, start + TEXTS_AT_ONCE)
