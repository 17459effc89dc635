"""A cache that is damaged, read-only or left by another version."""

import os
import time
import zlib

import pytest
import torch

from semgen_hf.hub.cache import UNUSED_DAYS, cache_folder, cached_folder
from semgen_hf.inference.vector_cache import VectorCache


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))


def build(folder):
    (folder / "weights.bin").write_bytes(b"right")


def test_a_whole_entry_is_not_built_again_and_a_failed_build_is():
    with pytest.raises(KeyboardInterrupt):
        cached_folder("entry", lambda folder: (build(folder), interrupt()))
    assert not list(cache_folder().rglob("*.bin"))
    assert cached_folder("entry", build) == cached_folder("entry", lambda _: interrupt())


def interrupt():
    raise KeyboardInterrupt


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "cache").write_text("Not even root can make a folder here.")
    assert (cached_folder("unwritable", build) / "weights.bin").read_bytes() == b"right"
    vectors = VectorCache("unwritable")
    first = vectors.vectors(["a", "b"], lambda texts: torch.eye(len(texts)))
    assert torch.equal(vectors.vectors(["b"], lambda _: interrupt()), first[1:])


def test_entries_without_checksums_or_long_unused_are_removed_and_other_files_stay():
    entries, long_ago = cache_folder(), time.time() - (UNUSED_DAYS + 1) * 24 * 3600
    for folder in (entries / "unused", entries / "recent", entries.parent / "onnx-0123456789abcdef"):
        folder.mkdir(parents=True)
        build(folder)
    for name in ("glosses-0123456789ab-onnx.sqlite", "notes.txt"):
        (entries.parent / name).touch()
    os.utime(entries / "unused", (long_ago, long_ago))
    cached_folder("new", build)
    assert {entry.name for entry in entries.iterdir()} == {"new", "recent"}
    assert {entry.name for entry in entries.parent.iterdir()} == {"entries", "notes.txt"}


def test_an_entry_is_read_once_in_a_process_and_again_when_it_changes(monkeypatch):
    file, reads, crc32 = cached_folder("entry", build) / "weights.bin", [], zlib.crc32
    monkeypatch.setattr("semgen_hf.hub.cache.CLOCK_TICK", 0)
    monkeypatch.setattr("zlib.crc32", lambda block, start: reads.append(block) or crc32(block, start))
    for _ in range(3):
        cached_folder("entry", lambda _: interrupt())
    assert reads == [b"right"]
    file.write_bytes(b"damaged")
    assert (cached_folder("entry", build) / "weights.bin").read_bytes() == b"right"
