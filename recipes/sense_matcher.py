"""Train a sense encoder into one file, or score it on held-out words of WordNet and SemCor.

python -m semgen_hf.recipes.sense_matcher semcor.zip FILE [--score test]
"""

import json
from collections.abc import Sequence

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.disambiguation import held_out_accuracies
from semgen_hf.evaluation.encoder_files import load_matcher

from .sense_encoder import file_parser, train_to_file


def main(argv: Sequence[str] | None = None) -> None:
    args = file_parser(__doc__).parse_args(argv)
    if args.score:
        scores = held_out_accuracies(load_matcher(args.file), WordNet(args.wordnet), args.semcor, args.score)
        print(json.dumps(scores, indent=2))
    else:
        train_to_file(args)


if __name__ == "__main__":
    main()
