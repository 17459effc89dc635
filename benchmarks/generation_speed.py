"""Rows a second and peak memory, from text to text, beside flan-t5-base under stock `generate()`.

python benchmarks/generation_speed.py [--rows 256] [--data FILE] [--models small base]

Each system has a process of its own, the same rows and the same threads. Greedy runs write exactly 12 tokens.
It needs WordNet unless it is given a table, and runs on Linux.
"""

import argparse
import multiprocessing
import random
import resource
import time
from collections.abc import Callable
from itertools import product

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.tables.reading import read_entries
from semgen_hf.inference.loading import load_generator
from semgen_hf.modeling.text_to_text import PROMPTS

PEER, PEER_BATCH_SIZE = "google/flan-t5-base", 32
GREEDY = {"num_beams": 1, "min_new_tokens": 12, "max_new_tokens": 12}
MIN_SECONDS = 5


def stock_peer() -> Callable[[list[dict]], object]:
    """Return a function that defines rows with the peer model under stock `generate()`."""
    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(PEER), AutoTokenizer.from_pretrained(PEER)

    def define(rows: list[dict]) -> None:
        prompts = [PROMPTS["definition"].format(**row) for row in rows]
        for start in range(0, len(rows), PEER_BATCH_SIZE):
            inputs = tokenizer(prompts[start : start + PEER_BATCH_SIZE], padding=True, return_tensors="pt")
            tokenizer.batch_decode(model.generate(**inputs, **GREEDY), skip_special_tokens=True)

    return define


def measure(name: str, mode: str, rows: list[dict], least: float = MIN_SECONDS) -> tuple[float, float]:
    """Define the rows over and over for `least` seconds, and return the rows a second and the peak memory in GB."""
    define = stock_peer() if name == PEER else load_generator(name, "definition", **GREEDY if mode == "greedy" else {})
    define(rows[:2])  # Loading is not timed.
    start, done = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < least:
        define(rows)
        done += len(rows)
    return done / seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=256)
    parser.add_argument("--models", nargs="+", default=["small", "base"])
    parser.add_argument("--data", help="a table with word, context and definition (default: WordNet's validation rows)")
    args = parser.parse_args()
    # A fork server's children do not inherit the peak memory of reading the data.
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        entries = read_entries(args.data) if args.data else OpenData(WordNet()).benchmark("validation")
        sample = random.Random(0).sample(entries, args.rows)
        rows = [{"word": entry.word, "context": entry.context} for entry in sample]
        for name in args.models:  # Each graph is built beforehand, since that takes more memory than running it.
            pool.apply(measure, (name, "default", rows[:1], 0.01))
        peer = 0.0
        for name, mode in [(PEER, "greedy"), *product(args.models, ("greedy", "default"))]:
            speed, peak = pool.apply(measure, (name, mode, rows))
            peer = peer or speed
            print(f"{name}, {mode}: {speed:.1f} rows/s, {speed / peer:.2f} times the peer, {peak:.2f} GB", flush=True)
