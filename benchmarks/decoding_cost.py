"""The quality of definitions against their cost, for several numbers of beams and guesses.

python benchmarks/decoding_cost.py [--model small] [--rows 1000] [--searches 5+8 default 1+2steered 1+0]

The rows are WordNet's validation rows. Each search is compared row by row with the first one.
"""

import argparse
import random
import time

import numpy as np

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
    """Return the generation settings for a search that is written as BEAMS+GUESSES, perhaps with "steered"."""
    if search == "default":
        return {}
    beams, guesses = map(int, search.removesuffix("steered").split("+"))
    guessing = {"consensus": guesses > 0, "num_guesses": guesses, "steer": search.endswith("steered")}
    return {"num_beams": beams, "early_stopping": beams > 1, **guessing}


def measure(model: str, rows: list[dict], scorer: Scorer, settings: Settings) -> tuple[float, dict[str, np.ndarray]]:
    """Define the rows, and return the rows done a second and each row's scores."""
    define = load_generator(model, "definition", **settings)
    define(rows[:2])
    start = time.perf_counter()
    texts = [best["generated_text"] for best, *_ in define(rows)]
    speed = len(rows) / (time.perf_counter() - start)
    return speed, {name: np.array(values) for name, values in scorer.by_row(texts).items() if name.startswith(METRICS)}


def table_row(speed: float, scores: dict[str, np.ndarray], senses: list[str]) -> Scores:
    means = {metric_title(name): mean_with_interval(values, senses) for name, values in scores.items()}
    return {"Rows/s": {"value": speed}, **means}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="small")
    parser.add_argument("--reference", metavar="MODEL", help="another model for the first search")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--searches", nargs="+", default=["5+8", "default", "1+0"], metavar="BEAMS+GUESSES")
    args = parser.parse_args()
    entries = random.Random(0).sample(OpenData(WordNet()).benchmark("validation"), args.rows)
    rows = [{"word": entry.word, "context": entry.context} for entry in entries]
    scorer = Scorer(entries, "definition", bundled_inflections(), MEANING_MODELS)

    speed, plain = measure(args.reference or args.model, rows, scorer, settings_of(args.searches[0]))
    table = {args.searches[0]: table_row(speed, plain, scorer.senses)}
    for search in args.searches[1:]:
        speed, scores = measure(args.model, rows, scorer, settings_of(search))
        table[search] = table_row(speed, {name: scores[name] - plain[name] for name in plain}, scorer.senses)
    print(score_table("Search", table))
