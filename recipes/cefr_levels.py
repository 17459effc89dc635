"""Fit the levels A2 to C2: `python -m semgen_hf.recipes.cefr_levels cefrj-vocabulary.csv octanove-vocabulary.csv`."""

import argparse
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.tables.reading import read_table
from semgen_hf.language.language import Language
from semgen_hf.reports.tables import markdown_table

LEVELS = ("A1", "A2", "B1", "B2", "C1", "C2", "unlisted")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", nargs="+", help="tables with the columns headword and CEFR")
    parser.add_argument("--wordnet", help="its words that no list has are taken to be beyond C2")
    args = parser.parse_args(argv)
    ranks: dict[str, int] = {}
    for cells in (row.checked() for file in args.lists for row in read_table(file)):
        word, rank = cells["headword"].split("/")[0], LEVELS.index(cells["CEFR"])
        ranks[word] = min(rank, ranks.get(word, rank))  # A word is learnt in its easiest part of speech first.
    ranks = {lemma: len(LEVELS) - 1 for synset in WordNet(args.wordnet).synsets for lemma in synset.lemmas} | ranks
    language = Language()
    zipfs = {word: language.zipf(word) for word in ranks if word.isalpha() and word.islower()}
    by_level = [[zipf for word, zipf in zipfs.items() if zipf and ranks[word] == rank] for rank in range(len(LEVELS))]
    rows = []
    for level, (own, next_level) in list(zip(LEVELS, pairwise(by_level), strict=False))[1:]:
        threshold = round((median(own) + median(next_level)) / 2, 1)
        glossed = [f"{100 * fmean(zipf < threshold for zipf in words):.0f}" for words in (own, next_level)]
        rows.append([level, str(threshold), *glossed])
    print(markdown_table(["Level", "Zipf", "Its own words glossed, %", "The next level's, %"], rows))


if __name__ == "__main__":
    main()
