"""Time and peak memory of `semgen define --input` as the file grows.

python benchmarks/large_file.py [--rows 10000 100000] [--model small] [--suffix .csv]

Without --model, a tiny untrained generator stands in, so that what is measured is the path from file to file. The
time of a run of one row, which is start-up, is taken off. It runs on Linux.
"""

import argparse
import multiprocessing
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

WORDS = "the river bank was steep and we paid our check before two mice ate all of it".split()  # noqa: SIM905


def prepare(folder: Path, counts: list[int], suffix: str) -> None:
    """Write an input table for each count of rows, and a tiny untrained generator, into `folder`."""
    import torch

    from semgen_hf import SemGenConfig, SemGenModel, SemGenProcessor
    from semgen_hf.data.tables.writing import write_table
    from semgen_hf.modeling.word_table import WordTable
    from semgen_hf.training.vocabulary import train_tokenizer

    for count in counts:
        sentences = (random.Random(row).sample(WORDS, 10) for row in range(count))
        write_table(
            ({"word": words[3], "context": " ".join(words)} for words in sentences), folder / f"{count}{suffix}"
        )
    tokenizer = train_tokenizer(WORDS, 320)
    sizes = dict.fromkeys(["embedding_size", "hidden_size", "context_hidden_size", "attention_size"], 8)
    model = SemGenModel(SemGenConfig(vocab_size=len(tokenizer), use_contextual=False, use_characters=False, **sizes))
    model.generation_config.max_new_tokens = 8
    model.save_pretrained(folder / "tiny")
    SemGenProcessor(tokenizer, WordTable(WORDS, torch.randn(len(WORDS), 8))).save_pretrained(folder / "tiny")


def measure(command: list) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in GB."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        raise SystemExit("semgen failed.")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--model")
    parser.add_argument("--suffix", default=".csv")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, counts = Path(name), [1, *args.rows]
        # The files are prepared in another process, since a child's peak memory starts at its parent's.
        with multiprocessing.Pool(1) as pool:
            pool.apply(prepare, (folder, counts, args.suffix))
        command = ["semgen", "define", "--model", args.model or folder / "tiny", "--beams", "1"]
        command += ["--output", folder / f"out{args.suffix}", "--input"]
        (start_up, _), *runs = (measure([*command, folder / f"{count}{args.suffix}"]) for count in counts)
    for count, (seconds, peak) in zip(args.rows, runs, strict=True):
        print(f"{count} rows: {1000 * (seconds - start_up) / count:.2f} ms a row, {peak:.2f} GB")
