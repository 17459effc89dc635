"""How many of a generator's examples are whole sentences, and how many keep their context's sense.

pip install spacy && python -m spacy download en_core_web_sm
python -m semgen_hf.recipes.usage_scores --model base
"""

import argparse
import random
from collections.abc import Sequence
from importlib import import_module

from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import queries_for
from semgen_hf.data.tables.writing import write_table
from semgen_hf.evaluation.usages import usage_scores
from semgen_hf.inference.loading import load_definer
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="base")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--limit", type=int, default=200, metavar="N")
    parser.add_argument("--output", metavar="FILE", help="also write the examples to a table")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)

    parse, wordnet = import_module("spacy").load("en_core_web_sm"), WordNet(args.wordnet)
    entries = OpenData(wordnet).benchmark(args.split)
    entries = random.Random(0).sample(entries, min(args.limit, len(entries)))
    use = load_definer(args.model, "usage")
    queries = queries_for(entries, use.locate)
    usages = [best["generated_text"] for best, *_ in use(queries)]
    if args.output:
        pairs = zip(entries, usages, strict=True)
        write_table(({"word": row.word, "context": row.context, "usage": text} for row, text in pairs), args.output)
    finder = SenseFinder.load("wordnet", args.wordnet, judge="none")
    scores = usage_scores(queries, usages, finder, lambda text: any("VerbForm=Fin" in t.morph for t in parse(text)))
    print(score_table("Model", {args.model: scores}))


if __name__ == "__main__":
    main()
