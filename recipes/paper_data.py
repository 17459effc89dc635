"""Write the train, validation and test files of docs/paper-results.md.

python -m semgen_hf.recipes.paper_data data/usage
python -m semgen_hf.recipes.paper_data data/oxford --oxford-train train_part.jsonl.gz --oxford-test valid.src
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from semgen_hf.data.entry import Entry, split_hash, text_key
from semgen_hf.data.open_data import SPLITS, OpenData
from semgen_hf.data.tables import read_entries
from semgen_hf.data.wordnet import WordNet
from semgen_hf.data.writers import write_table

SENSES_PER_VALIDATION_SENSE = 60
COLUMNS = ("word", "context", "definition", "usage")

Splits = dict[str, list[Entry]]


def usage_splits(data: OpenData) -> Splits:
    """The open benchmark's rows that have a usage, so that both tasks have the same rows."""
    return {split: [entry for entry in data.benchmark(split) if entry.usage] for split in SPLITS}


def oxford_splits(data: OpenData, train: Sequence[Entry], test: Sequence[Entry]) -> Splits:
    """`train` and WordNet, without the rows of `test`.

    The split is by a word's sense, as Oxford's own is. So a synonym may bring a test definition into training.
    """
    held = {_pair(entry, text) for entry in test for text in (entry.definition, entry.context)}
    splits: Splits = {"train": [], "validation": [], "test": list(test)}
    for entry in (*train, *(entry for split in SPLITS for entry in data.benchmark(split))):
        sense = _pair(entry, entry.definition)
        if not held & {sense, _pair(entry, entry.context)}:
            split = "train" if split_hash(sense) % SENSES_PER_VALIDATION_SENSE else "validation"
            splits[split].append(Entry(entry.word, entry.context, entry.definition))
    return splits


def _pair(entry: Entry, text: str | None) -> str:
    return f"{text_key(entry.word)}: {text_key(text or '')}"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path, metavar="DIR")
    parser.add_argument("--oxford-train", metavar="FILE", help="rows to train on, beside WordNet's")
    parser.add_argument("--oxford-test", metavar="FILE", help="rows to score on, which training keeps clear of")
    parser.add_argument("--wordnet", metavar="DIR")
    args = parser.parse_args(argv)
    if bool(args.oxford_train) != bool(args.oxford_test):
        parser.error("give both --oxford-train and --oxford-test, or neither")

    data = OpenData(WordNet(args.wordnet))
    if args.oxford_test:
        splits = oxford_splits(data, read_entries(args.oxford_train), read_entries(args.oxford_test))
    else:
        splits = usage_splits(data)
    args.output.mkdir(parents=True, exist_ok=True)
    for split, entries in splits.items():
        path = args.output / f"{split}.jsonl"
        write_table(({name: getattr(entry, name) for name in COLUMNS} for entry in entries), path)
        print(f"{path}: {len(entries)} rows")


if __name__ == "__main__":
    main()
