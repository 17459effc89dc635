"""Score look-up in WordNet: `python -m semgen_hf.recipes.lookup_scores ALL.data.xml`."""

import argparse
from collections.abc import Sequence

from semgen_hf.data.corpora.tagged_words import read_all_words
from semgen_hf.evaluation.disambiguation import GIVEN, choices_for, fits_scores, lookup_scores
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an all-words test, with its .gold.key.txt beside it")
    parser.add_argument("--judge", help="(default: small)")
    parser.add_argument("--given", type=int, nargs="+", choices=[1, 2, 3], default=[1, 2, 3], help="; ".join(GIVEN))
    parser.add_argument("--no-fits", action="store_true", help="do not look up again without the right senses")
    parser.add_argument("--encoder", default="senses")
    parser.add_argument("--wordnet")
    args = parser.parse_args(argv)
    words, finder = read_all_words(args.data), SenseFinder.load("wordnet", args.wordnet, args.encoder, args.judge)
    scores = {}
    for given in (GIVEN[number - 1] for number in args.given):
        choices = choices_for(finder, words, given)
        name = f"{given} ({len(choices):,} words)"
        scores[name] = lookup_scores(choices) | ({} if args.no_fits else fits_scores(choices, finder.judge))
    print(score_table("Given", scores))


if __name__ == "__main__":
    main()
