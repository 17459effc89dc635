"""Score look-up in WordNet: `python -m semgen_hf.recipes.lookup_scores ALL.data.xml`."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict

from semgen_hf.data.corpora.tagged_words import read_all_words, semcor_words
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.disambiguation import (
    GIVEN,
    choices_for,
    fits_scores,
    lookup_scores,
    without_counts_of,
)
from semgen_hf.evaluation.encoder_calibration import fitted_judge
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.dictionary import wordnet_senses
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table

VALIDATION = "semeval2007"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an all-words test, with its .gold.key.txt beside it")
    parser.add_argument("--fit", metavar="SEMCOR", help="print a calibration from DATA and SemCor's validation part")
    parser.add_argument("--encoder", default="senses")
    parser.add_argument("--wordnet")
    args = parser.parse_args(argv)
    wordnet, words = WordNet(args.wordnet), read_all_words(args.data)
    senses, encoder = wordnet_senses(wordnet), SenseEncoder.load(args.encoder, "onnx")
    if args.fit:
        held_out = semcor_words(wordnet, args.fit, "validation")
        finder, words = SenseFinder(without_counts_of(held_out, senses), encoder), words + held_out
        if judge := fitted_judge(finder, words):
            finder.judge = judge
            print(json.dumps(asdict(judge)))
    else:
        finder = SenseFinder(senses, encoder)

    scores = {}
    for given in GIVEN:
        choices = choices_for(finder, words, given)
        unseen = [choice for choice in choices if not choice.word.document.startswith(VALIDATION)]
        for part in filter(None, (choices, unseen)):
            scores[f"{given} ({len(part):,} words)"] = lookup_scores(part) | fits_scores(part, finder.judge)
    print(score_table("Given", scores))


if __name__ == "__main__":
    main()
