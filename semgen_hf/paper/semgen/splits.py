"""The train, validation and test rows of the paper's comparison."""

from collections.abc import Sequence
from dataclasses import replace

from semgen_hf.data.corpora.held_out import HeldOut
from semgen_hf.data.corpora.open_data import SPLITS, OpenData, split_of
from semgen_hf.data.entry import Entry, split_hash, text_key

SENSES_PER_VALIDATION_SENSE = 60
COLUMNS = ("word", "context", "definition", "usage")

Splits = dict[str, list[Entry]]


def usage_splits(data: OpenData) -> Splits:
    """Return the open benchmark's rows that have a usage, so that both tasks have the same rows."""
    return {split: [entry for entry in data.benchmark(split) if entry.usage] for split in SPLITS}


def oxford_splits(data: OpenData, train: Sequence[Entry], test: Sequence[Entry]) -> Splits:
    """Return splits that score on `test`, and train and validate on `train` and WordNet without the test rows.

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


def full_usage_splits(data: OpenData, open_rows: Sequence[Entry]) -> Splits:
    """Return splits of all the open rows that have a usage.

    Wiktionary is split as WordNet is, and so is scored on too, since few of WordNet's examples are sentences.
    """
    splits: Splits = {"train": [], **{split: data.benchmark(split) for split in SPLITS[1:]}}
    for entry in open_rows:
        splits[split_of(entry.definition or "")].append(entry)
    scored = {split: [entry for entry in splits[split] if entry.context and entry.usage] for split in SPLITS[1:]}
    held = _held_out([*scored["validation"], *scored["test"]])
    return {"train": [entry for entry in splits["train"] if entry.usage and not held.has(entry)], **scored}


def full_oxford_splits(open_rows: Sequence[Entry], train: Sequence[Entry], test: Sequence[Entry]) -> Splits:
    """Return splits that train on all the open rows and on `train`, a twentieth of which validates instead.

    A row of `test` stays only if its definition and sentences are in neither the training nor the validation rows.
    """
    validation = [entry for entry in train if split_of(text_key(entry.definition or "")) == "validation"]
    held = _held_out(validation)
    rows = [replace(entry, usage=None) for entry in (*train, *open_rows) if not held.has(entry)]
    seen = _held_out([*rows, *validation])
    return {"train": rows, "validation": validation, "test": [entry for entry in test if not seen.has(entry)]}


def _held_out(entries: Sequence[Entry]) -> HeldOut:
    held = HeldOut()
    for entry in entries:
        held.add_definition(entry.definition or "")
        for sentence in filter(None, (entry.context, entry.usage)):
            held.add_sentence(sentence)
    return held


def _pair(entry: Entry, text: str | None) -> str:
    """Return a key for the entry's word together with a text, such as its definition or its context."""
    return f"{text_key(entry.word)}: {text_key(text or '')}"
