"""Score a sense encoder on SemCor's held-out documents: how it groups a word's uses, or how it looks them up.

python -m semgen_hf.recipes.sense_space semcor.zip senses --score test
"""

import argparse
import json
from collections.abc import Sequence

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.disambiguation import held_out_accuracies
from semgen_hf.evaluation.encoder_files import load_matcher, load_space
from semgen_hf.evaluation.grouping import agreement_by_same_sense, best_cut, grouping_scores, semcor_uses
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("semcor")
    parser.add_argument("encoder", help="senses, a folder, a Hub id or a single .safetensors file")
    parser.add_argument("--score", choices=["validation", "test"], required=True, help="the documents to score")
    parser.add_argument("--lookup", action="store_true", help="score look-up, and not grouping")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)
    if args.lookup:
        scores = held_out_accuracies(load_matcher(args.encoder), WordNet(args.wordnet), args.semcor, args.score)
        print(json.dumps(scores, indent=2))
        return
    words = semcor_uses(args.semcor, args.score, load_space(args.encoder))
    print(score_table("Grouping", grouping_scores(words)))
    if args.score == "validation":
        print(f"\nThe best cut for these words: {best_cut(words)}")
        print(f"ARI for each value of SAME_SENSE: {agreement_by_same_sense(words)}")


if __name__ == "__main__":
    main()
