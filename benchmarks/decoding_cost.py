"""The quality of definitions against their cost, for several numbers of beams and guesses.

python benchmarks/decoding_cost.py [--model small] [--rows 1000] [--searches 5+8 3+4 1+0]

The rows are WordNet's validation rows. Each search runs on the engine, and is compared row by row with the first one
in PyTorch.
"""

import argparse
import random
import time

from semgen_hf.data.bootstrap import Scores, mean_with_interval
from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.model_metrics import MEANING_MODELS
from semgen_hf.evaluation.scoring import Scorer
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.inference.loading import load_generator
from semgen_hf.modeling.portable import Settings
from semgen_hf.reports.tables import metric_title, score_table

METRICS = ("rouge_l", "meaning")


def settings_of(search: str) -> Settings:
    beams, guesses = map(int, search.split("+"))
    return {"num_beams": beams, "early_stopping": beams > 1, "consensus": guesses > 0, "num_guesses": guesses}


def write(model: str, rows: list[dict], settings: Settings) -> tuple[list[str], float]:
    """The definitions, and the rows a second."""
    define = load_generator(model, "definition", **settings)
    define(rows[:2])
    start = time.perf_counter()
    texts = [best["generated_text"] for best, *_ in define(rows)]
    return texts, len(rows) / (time.perf_counter() - start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="small")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--searches", nargs="+", default=["5+8", "4+4", "3+3", "2+2", "1+0"], metavar="BEAMS+GUESSES")
    args = parser.parse_args()
    entries = random.Random(0).sample(OpenData(WordNet()).benchmark("validation"), args.rows)
    rows = [{"word": entry.word, "context": entry.context} for entry in entries]
    scorer = Scorer(entries, "definition", bundled_inflections(), MEANING_MODELS)

    searches = {search: settings_of(search) for search in args.searches}
    plain = {f"{args.searches[0]}, PyTorch": searches[args.searches[0]] | {"engine": "torch"}}
    table: dict[str, Scores] = {}
    first: dict[str, list[float]] = {}
    for name, settings in (plain | searches).items():
        texts, speed = write(args.model, rows, settings)
        scores = {metric: values for metric, values in scorer.by_row(texts).items() if metric.startswith(METRICS)}
        first = first or scores
        table[name] = {"Rows/s": {"value": speed}}
        for metric, values in scores.items():
            shown = values if scores is first else [a - b for a, b in zip(values, first[metric], strict=True)]
            table[name][metric_title(metric)] = mean_with_interval(shown, scorer.senses)
    print(score_table("Search", table))
