"""Train a sense encoder into one file, or score how it groups the words of SemCor's held-out documents.

python -m semgen_hf.recipes.sense_space semcor.zip FILE [--score test]
"""

from collections.abc import Sequence

from semgen_hf.evaluation.encoder_files import load_space
from semgen_hf.evaluation.grouping import agreement_by_same_sense, best_cut, grouping_scores, semcor_uses
from semgen_hf.reports.tables import score_table

from .sense_encoder import file_parser, train_to_file


def main(argv: Sequence[str] | None = None) -> None:
    args = file_parser(__doc__).parse_args(argv)
    if args.score:
        words = semcor_uses(args.semcor, args.score, load_space(args.file))
        print(score_table("Grouping", grouping_scores(words)))
        if args.score == "validation":
            print(f"\nThe best cut for these words: {best_cut(words)}")
            print(f"ARI for each value of SAME_SENSE: {agreement_by_same_sense(words)}")
    else:
        train_to_file(args)


if __name__ == "__main__":
    main()
