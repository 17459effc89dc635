"""Time and peak memory of `semgen disentangle --model dwe` on a large file of random vectors.

python benchmarks/streaming_export.py [--words 2000000]

It needs 2.5 kB of temporary disk space for each word, and runs on Linux.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

SIZE = 300

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--words", type=int, default=2_000_000)
words = parser.parse_args().words

with tempfile.TemporaryDirectory() as folder:
    source = Path(folder) / "input.bin"
    vectors = np.random.default_rng(0).standard_normal((1000, SIZE), dtype=np.float32)
    with source.open("wb") as file:
        file.write(b"%d %d\n" % (words, SIZE))
        file.writelines(b"word%d %s\n" % (i, vectors[i % len(vectors)].tobytes()) for i in range(words))
    start = time.perf_counter()
    subprocess.run(["semgen", "disentangle", source, "--model", "dwe", "--output", folder], check=True)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"{words} vectors in {seconds:.0f} s, peak memory {peak / 2**20:.2f} GiB")
