"""The cost of opening and reading a dictionary store of two million senses: `python benchmarks/large_store.py`."""

import argparse
import random
import tempfile
import time
from pathlib import Path

import psutil

from semgen_hf.dictionaries.sense import Contents, Sense
from semgen_hf.dictionaries.store import Store

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--senses", type=int, default=2_000_000)
args = parser.parse_args()
words = args.senses // 2
senses = (
    Sense(f"w{number * 7919 % words}", f"the thing that has the number {number}") for number in range(args.senses)
)

with tempfile.TemporaryDirectory() as folder:
    file, start = Path(folder, "large.sqlite"), time.perf_counter()
    Store.build(Contents("Large", senses), file).close()
    print(f"Building: {time.perf_counter() - start:.0f} s, {file.stat().st_size / 1e6:.0f} MB")
    memory, start = psutil.Process().memory_info().rss, time.perf_counter()
    store = Store.open(file)
    print(f"Opening: {1000 * (time.perf_counter() - start):.1f} ms")
    keys, start = [f"w{number}" for number in random.Random(0).sample(range(words), 10_000)], time.perf_counter()
    assert all(map(store.senses, keys))
    print(f"Reading: {len(keys) / (time.perf_counter() - start):.0f} words a second")
    print(f"Memory for both: {(psutil.Process().memory_info().rss - memory) / 1e6:.1f} MB")
