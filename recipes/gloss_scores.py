"""Score glossing against SemCor's tags: `python -m semgen_hf.recipes.gloss_scores --semcor semcor.zip`."""

import argparse
from collections.abc import Sequence

from semgen_hf.data.corpora.tagged_words import semcor_words
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.dictionaries.store import Store
from semgen_hf.dictionaries.wordnet import wordnet_contents, wordnet_senses
from semgen_hf.evaluation.disambiguation import without_counts_of
from semgen_hf.evaluation.glossing import gloss_scores
from semgen_hf.glossing.glosser import Glosser
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.language.levels import DEFAULT_LEVEL
from semgen_hf.lookup.judge_loading import load_judges
from semgen_hf.lookup.loading import load_answerer
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--semcor", metavar="FILE", required=True)
    parser.add_argument("--split", default="test", choices=["validation", "test"])
    parser.add_argument("--judge", help="(default: small)")
    parser.add_argument("--model", default="base")
    parser.add_argument("--wordnet")
    args = parser.parse_args(argv)
    wordnet = WordNet(args.wordnet)
    words = semcor_words(wordnet, args.semcor, args.split)
    store = Store.build(wordnet_contents(wordnet, without_counts_of(words, wordnet_senses(wordnet))))
    finder = SenseFinder([store], SenseEncoder.load(engine="onnx"), judges=load_judges(args.judge))
    print(score_table("Reason", gloss_scores(Glosser(load_answerer(finder, args.model)), words, DEFAULT_LEVEL)))


if __name__ == "__main__":
    main()
