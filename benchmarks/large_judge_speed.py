"""Seconds a word with each judge: `python benchmarks/large_judge_speed.py ROWS.jsonl --dictionary wiktionary`."""

import argparse
import random
import time

import torch

from semgen_hf.data.tables.reading import read_table
from semgen_hf.lookup.sense_finder import SenseFinder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", help="a table of words and contexts")
parser.add_argument("--dictionary", action="append")
parser.add_argument("--limit", type=int, default=40)
parser.add_argument("--threads", type=int, default=2)
args = parser.parse_args()
torch.set_num_threads(args.threads)
rows = random.Random(0).sample([row.request() for row in read_table(args.rows)], args.limit + 6)

for judge in ("none", "small", "large"):
    finder = SenseFinder.load(args.dictionary, judge=judge)
    if chat := finder.reading_judges.chat:
        vars(chat)["identity"] = None  # No reply then comes from the cache.
    queries = list(map(finder.query, rows))
    list(finder.verdicts(queries[args.limit :]))  # This loads the models.
    start = time.perf_counter()
    list(finder.verdicts(queries[: args.limit]))
    print(f"{judge}: {(time.perf_counter() - start) / args.limit:.3f} s a word")
