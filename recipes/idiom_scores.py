"""Score the glossing of idioms: `python -m semgen_hf.recipes.idiom_scores magpie.tsv.gz`."""

import argparse
import random
from collections.abc import Sequence

from semgen_hf.evaluation.idioms import idiom_scores, read_magpie
from semgen_hf.glossing.glosser import Glosser
from semgen_hf.lookup.loading import load_answerer
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("magpie", help="a table of sentence, mask, idiom and label")
    parser.add_argument("--split", default="test", choices=["validation", "test"])
    parser.add_argument("--limit", type=int, default=300, help="of each kind of use (default: 300)")
    parser.add_argument("--dictionary", action="append")
    parser.add_argument("--judge", nargs="+", default=["none", "small"], help="each gets a row of scores")
    parser.add_argument("--wordnet")
    args = parser.parse_args(argv)
    scores, all_uses = {}, read_magpie(args.magpie, args.split)
    random.Random(0).shuffle(all_uses)
    for judge in args.judge:
        finder = SenseFinder.load(args.dictionary, args.wordnet, judge=judge)
        listed = [use for use in all_uses if finder.dictionary.senses(use.idiom)]
        kinds = [[use for use in listed if use.label == label][: args.limit] for label in ("figurative", "literal")]
        # Only phrases count here, and they are never generated, so the quickest generator will do.
        scores[judge] = idiom_scores(Glosser(load_answerer(finder, "small")), [use for kind in kinds for use in kind])
    print(score_table("Judge", scores))


if __name__ == "__main__":
    main()
