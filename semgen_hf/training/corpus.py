"""A recipe's training and validation entries."""

import random
from collections.abc import Sequence

from ..data.entry import Entry, text_key
from ..data.open_data import OpenData, split_of
from ..data.row import chosen_columns
from ..data.tables import read_entries
from ..data.wordnet import WordNet
from ..modeling.word_table import WordTable
from .arguments import RecipeArguments
from .mixture import mix, with_usage_share


def load_corpus(
    args: RecipeArguments, table: WordTable, tasks: Sequence[str], areas: Sequence[str] = ()
) -> tuple[list[Entry], list[Entry]]:
    """The open data, or `train_file`. Without a `validation_file`, a twentieth of the definitions validate."""
    validation: list[Entry] = []
    if args.train_file:
        if args.semcor or args.wiktionary:
            raise ValueError("semcor and wiktionary add to WordNet, which train_file replaces. Give one or the other.")
        train = read_entries(args.train_file, chosen_columns(args))
        if not args.validation_file:
            train, validation = _hold_out(train)
    else:
        data = OpenData(WordNet(args.wordnet), args.semcor, args.wiktionary)
        train = data.training(args.max_rows_per_sense, lambda word: table.find(word) is not None)
        train = mix(train, args.row_counts, areas)
        validation = data.benchmark("validation")
    if args.validation_file:
        validation = read_entries(args.validation_file, chosen_columns(args))

    train = with_usage_share(train, args.usage_share)
    train, validation = ([e for e in part if any(getattr(e, task) for task in tasks)] for part in (train, validation))
    for task in tasks:
        if not any(getattr(entry, task) for entry in train):
            raise ValueError(f"No training row has a {task}. Add a column of that name, or choose another variant.")
    if not validation:
        raise ValueError("There are no validation rows. Give some with --validation_file.")
    return _at_most(args.max_train_rows, train), _at_most(args.max_validation_rows, validation)


def _at_most(count: int | None, entries: list[Entry]) -> list[Entry]:
    return random.Random(0).sample(entries, count) if count and count < len(entries) else entries


def _hold_out(entries: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    # By definition, since synonyms share theirs.
    is_held = [split_of(text_key(entry.definition or entry.word)) == "validation" for entry in entries]
    pairs = list(zip(entries, is_held, strict=True))
    return [entry for entry, held in pairs if not held], [entry for entry, held in pairs if held]
