"""Look-ups a second in WordNet, each in a sentence of its own: `python benchmarks/lookup_speed.py semcor.zip`."""

import argparse
import random
import tempfile
import time

import torch
from huggingface_hub import constants

from semgen_hf import SenseLookup
from semgen_hf.data.corpora.tagged_words import semcor_words
from semgen_hf.data.corpora.wordnet import WordNet

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("semcor")
parser.add_argument("--rows", type=int, default=1000)
parser.add_argument("--threads", type=int, default=2)
args = parser.parse_args()
torch.set_num_threads(args.threads)

words = semcor_words(WordNet(), args.semcor, "test")
by_sentence = {word.context: word for word in random.Random(0).sample(words, len(words))}
rows = [{"context": word.context, "span": word.span} for word in by_sentence.values()][: args.rows]

with tempfile.TemporaryDirectory() as constants.HF_ASSETS_CACHE:
    start = time.perf_counter()
    lookup = SenseLookup()
    print(f"Loading: {time.perf_counter() - start:.1f} s")
    for name, run in {
        "A list, senses not cached": lambda: lookup(rows),
        "A list": lambda: lookup(rows),
        "One at a time": lambda: [lookup(row) for row in rows],
    }.items():
        start = time.perf_counter()
        run()
        print(f"{name}: {len(rows) / (time.perf_counter() - start):.0f} a second")
