"""Look-ups a second in WordNet, each in a sentence of its own: `python benchmarks/lookup_speed.py semcor.zip`."""

import argparse
import random
import tempfile
import time

import torch
from huggingface_hub import constants

from semgen_hf import SenseLookup, checkpoint
from semgen_hf.data.corpora.tagged_words import semcor_words
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.inference.sense_reader import SenseReader
from semgen_hf.lookup.reading_judge import is_unsure, read
from semgen_hf.lookup.sense_finder import SenseFinder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("semcor")
parser.add_argument("--rows", type=int, default=1000)
parser.add_argument("--judged", type=int, default=160)
parser.add_argument("--threads", type=int, default=2)
args = parser.parse_args()
torch.set_num_threads(args.threads)

words = semcor_words(WordNet(), args.semcor, "test")
by_sentence = {word.context: word for word in random.Random(0).sample(words, len(words))}
rows = [{"context": word.context, "span": word.span} for word in by_sentence.values()][: args.rows]

with tempfile.TemporaryDirectory() as constants.HF_ASSETS_CACHE:
    lookup = SenseLookup("wordnet", judge="none")
    for name, run in {
        "No judge, a list, senses not cached": lambda: lookup(rows),
        "No judge, a list": lambda: lookup(rows),
        "No judge, one at a time": lambda: [lookup(row) for row in rows],
    }.items():
        start = time.perf_counter()
        run()
        print(f"{name}: {len(rows) / (time.perf_counter() - start):.0f} a second")

    finder = SenseFinder.load("wordnet", judge="none")
    unsure = list(filter(is_unsure, finder.verdicts(list(map(finder.query, rows)))))
    print(f"The judge reads {len(unsure) / len(rows):.0%} of the words.")
    for engine in ("onnx", "torch"):
        reader = SenseReader(checkpoint("judge"), "cpu", engine)
        read(unsure[-2:], reader)
        start = time.perf_counter()
        judged = read(unsure[: args.judged], reader)
        print(f"Judged words, engine {engine}: {len(judged) / (time.perf_counter() - start):.1f} a second")
