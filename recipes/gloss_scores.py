"""Score glossing: `python -m semgen_hf.recipes.gloss_scores --semcor semcor.zip`, or `--rows FILE`."""

import argparse
import random
from collections import defaultdict
from collections.abc import Sequence

from semgen_hf.data.corpora.tagged_words import semcor_words
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import text_key
from semgen_hf.data.tables.reading import read_entries
from semgen_hf.data.tables.writing import write_table
from semgen_hf.evaluation.disambiguation import without_counts_of
from semgen_hf.evaluation.glossing import gloss_scores
from semgen_hf.glossing.glosser import Glosser, looked_up
from semgen_hf.glossing.interface import DEFAULT_LEVEL
from semgen_hf.inference.loading import load_definer
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.dictionary import wordnet_senses
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.reports.tables import score_table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--semcor", metavar="FILE", help="compare the glosses of held-out documents with their tags")
    data.add_argument("--rows", metavar="FILE", help="print the answers for rows whose definition is not WordNet's")
    parser.add_argument("--split", default="test", choices=["validation", "test"], help="of SemCor")
    parser.add_argument("--limit", type=int, default=100, help="of the rows (default: 100)")
    parser.add_argument("--model", default="base")
    parser.add_argument("--wordnet")
    args = parser.parse_args(argv)
    wordnet = WordNet(args.wordnet)
    words = semcor_words(wordnet, args.semcor, args.split) if args.semcor else []
    senses = without_counts_of(words, wordnet_senses(wordnet))
    finder = SenseFinder(senses, SenseEncoder.load(engine="onnx"))
    glosser = Glosser(finder, lambda: load_definer(args.model, "definition"))
    if args.semcor:
        print(score_table("Reason", gloss_scores(glosser, words, DEFAULT_LEVEL)))
        return

    listed = {text_key(sense.definition) for sense in senses}
    rows = [row for row in read_entries(args.rows) if row.definition and text_key(row.definition) not in listed]
    rows = random.Random(0).sample(rows, min(args.limit, len(rows)))
    verdicts = finder.verdicts(
        [finder.query({"word": row.word, "context": row.context, "span": row.span}) for row in rows]
    )
    answers = [looked_up(verdict) or glosser.generate([verdict], defaultdict(list))[0] for verdict in verdicts]
    write_table(
        {"word": row.word, "context": row.context, "reference": row.definition, **answer}
        for row, answer in zip(rows, answers, strict=True)
    )


if __name__ == "__main__":
    main()
