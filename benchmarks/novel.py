"""Time and memory of `semgen gloss` on a long text, with an empty cache of sense vectors and then a full one.

python benchmarks/novel.py semcor.zip [--words 80000]

The text is SemCor's fiction. It is from some forty books, so it has more different words than one novel has.
It needs WordNet, and runs on Linux.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from semgen_hf.data.corpora.semcor import read_semcor

FICTION = tuple(f"br-{letter}" for letter in "klmnpr")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("semcor")
    parser.add_argument("--words", type=int, default=80_000)
    args = parser.parse_args()
    sentences = [sentence.text for sentence in read_semcor(args.semcor) if sentence.document.startswith(FICTION)]
    text = "\n\n".join(" ".join(sentences[start : start + 5]) for start in range(0, len(sentences), 5))
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "novel.txt")).write_text(" ".join(text.split(" ")[: args.words]), encoding="utf-8")
        for name in ("First run", "Second run"):
            start, settings = time.perf_counter(), os.environ | {"HF_ASSETS_CACHE": folder}
            with subprocess.Popen(["semgen", "gloss", file, "--json"], stdout=subprocess.PIPE, env=settings) as process:
                glosses, peak = json.load(process.stdout), os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e9
            written = len({gloss["definition"] for gloss in glosses if gloss["source"] == "generated"})
            seconds = time.perf_counter() - start
            print(f"{name}: {seconds:.0f} s, {peak:.2f} GB, {len(glosses):,} glosses, {written} generated", flush=True)
