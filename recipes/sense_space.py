"""Train and score the space behind `semgen senses`.

python -m semgen_hf.recipes.sense_space semcor.zip space.safetensors [--score test]
"""

import argparse
from collections.abc import Sequence

from semgen_hf.modeling.contextual_encoder import ContextualEncoder, hub_commit
from semgen_hf.reports.tables import score_table
from semgen_hf.senses.concordance import WINDOW
from semgen_hf.senses.space import SenseSpace
from semgen_hf.senses.space_training import compare, fit, word_features, words_of


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("semcor")
    parser.add_argument("file", help="the space, a .safetensors file")
    parser.add_argument("--score", choices=["validation", "test"], help="score the file, and do not train it")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args(argv)
    words = words_of(args.semcor, args.score or "train")
    if args.score:
        space = SenseSpace.load(args.file)
        print(score_table("Grouping", compare(word_features(space.encoder, words, WINDOW), words, space.projection)))
    else:
        encoder = ContextualEncoder(args.encoder, hub_commit(args.encoder))
        # A whole sentence is encoded once for all its words, which is much quicker.
        SenseSpace(encoder, fit(word_features(encoder, words, 10 * WINDOW), words)).save(args.file)


if __name__ == "__main__":
    main()
