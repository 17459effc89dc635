"""Write the train, validation and test files of docs/paper-results.md.

python -m semgen_hf.recipes.paper_data data/usage
python -m semgen_hf.recipes.paper_data data/oxford --oxford-train train_part.jsonl.gz --oxford-test valid.src

With `--full --semcor semcor.zip --wiktionary wiktionary.jsonl.gz`, each takes all the open rows.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from semgen_hf.data.corpora.open_data import OpenData, is_sentence
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.files import check_outputs
from semgen_hf.data.tables.reading import read_entries
from semgen_hf.data.tables.writing import write_table
from semgen_hf.hub.bundled import BUNDLE
from semgen_hf.modeling.word_table import WORD_TABLE_NAME, WordTable
from semgen_hf.paper.semgen.splits import COLUMNS, full_oxford_splits, full_usage_splits, oxford_splits, usage_splits


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path, metavar="DIR")
    parser.add_argument("--oxford-train", metavar="FILE", help="rows to train on, beside WordNet's")
    parser.add_argument("--oxford-test", metavar="FILE", help="rows to score on, which training keeps clear of")
    parser.add_argument("--full", action="store_true", help="take all the open rows, with whole sentences as usages")
    parser.add_argument("--wordnet", metavar="DIR")
    parser.add_argument("--semcor", metavar="FILE", help="more rows for --full")
    parser.add_argument("--wiktionary", metavar="FILE", help="more rows for --full")
    args = parser.parse_args(argv)
    if bool(args.oxford_train) != bool(args.oxford_test):
        parser.error("give both --oxford-train and --oxford-test, or neither")
    if (args.semcor or args.wiktionary) and not args.full:
        parser.error("--semcor and --wiktionary need --full")

    oxford = [read_entries(file) for file in (args.oxford_train, args.oxford_test) if file]
    if args.full:
        data = OpenData(WordNet(args.wordnet), args.semcor, args.wiktionary, is_sentence)
        table = WordTable.load(BUNDLE / WORD_TABLE_NAME)
        rows = data.training(has_vector=lambda word: table.find(word) is not None)
        splits = full_oxford_splits(rows, *oxford) if oxford else full_usage_splits(data, rows)
    else:
        data = OpenData(WordNet(args.wordnet))
        splits = oxford_splits(data, *oxford) if oxford else usage_splits(data)
    args.output.mkdir(parents=True, exist_ok=True)
    check_outputs(
        [args.output / f"{split}.jsonl" for split in splits], [args.oxford_train, args.oxford_test, args.wiktionary]
    )
    for split, entries in splits.items():
        path = args.output / f"{split}.jsonl"
        write_table(({name: getattr(entry, name) for name in COLUMNS} for entry in entries), path)
        print(f"{path}: {len(entries)} rows")


if __name__ == "__main__":
    main()
