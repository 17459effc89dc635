"""Score grouping and change on DWUG: `python -m semgen_hf.recipes.dwug_scores FOLDER --graded FILE`."""

import argparse
from collections.abc import Sequence

from semgen_hf.evaluation.grouping import change_scores, dwug_uses, grouping_scores
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="with data/WORD/uses.csv and clusters/WORD.csv")
    parser.add_argument("--graded", metavar="FILE", help="a table of lemma and change_graded")
    parser.add_argument("--encoder", default="senses")
    parser.add_argument("--dictionary", action="append")
    parser.add_argument("--judge")
    args = parser.parse_args(argv)
    words = dwug_uses(args.folder, SenseFinder.load(args.dictionary, encoder=args.encoder, judge=args.judge))
    print(score_table("Grouping", grouping_scores(words)))
    if args.graded:
        print(f"\n{score_table('Share of the centres', change_scores(words, args.graded))}")


if __name__ == "__main__":
    main()
