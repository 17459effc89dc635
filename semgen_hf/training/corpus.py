"""A recipe's training and validation entries: its files, or a mixture of the open data."""

import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from semgen_hf.data.attributes import area_of
from semgen_hf.data.corpora.open_data import OpenData, as_sentence, is_sentence, is_short, split_of
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import Entry, text_key
from semgen_hf.data.tables.reading import read_entries
from semgen_hf.data.tables.row import chosen_columns
from semgen_hf.language.codes import language_code
from semgen_hf.language.detection import language_of_text
from semgen_hf.modeling.inflections import ENGLISH
from semgen_hf.modeling.queries import sense_context
from semgen_hf.modeling.word_table import WordTable

from .arguments import RecipeArguments


def load_corpus(
    args: RecipeArguments, table: WordTable, tasks: Sequence[str], areas: Sequence[str] = ()
) -> tuple[list[Entry], list[Entry]]:
    """Return the training and validation entries, from `train_file` or else from the open data.

    If `train_file` comes without a `validation_file`, a twentieth of its definitions are held out to validate.
    """
    validation: list[Entry] = []
    if args.train_file:
        if args.semcor or args.wiktionary:
            raise ValueError("semcor and wiktionary add to WordNet, which train_file replaces. Give one or the other.")
        if args.row_counts:
            message = "mixture counts rows of the open data, and is not applied to train_file. Use max_train_rows."
            warnings.warn(message, stacklevel=2)
        if args.sentence_usages or args.skip_circular:
            message = "sentence_usages and skip_circular choose among the open data, and are not applied to train_file."
            warnings.warn(message, stacklevel=2)
        train = read_entries(args.train_file, chosen_columns(args))
        if not args.validation_file:
            train, validation = _hold_out(train)
    elif language_code(args.language) != ENGLISH:
        raise ValueError("The open data is English. Give --train_file, which the recipe language_data can write.")
    else:
        train, validation = _open_corpus(args, table, areas)
    if args.validation_file:
        validation = read_entries(args.validation_file, chosen_columns(args))

    train = with_usage_share(train, args.usage_share)
    train = [entry for entry in train if any(getattr(entry, task) for task in tasks)]
    validation = [entry for entry in validation if any(getattr(entry, task) for task in tasks)]
    check_rows(train, tasks, table, args)
    if not validation:
        raise ValueError("There are no validation rows. Give some with --validation_file.")
    return _at_most(args.max_train_rows, train), _at_most(args.max_validation_rows, validation)


def check_rows(train: Sequence[Entry], tasks: Sequence[str], table: WordTable, args: RecipeArguments) -> None:
    """Refuse rows that lack a task or are in another language, and warn if none has a vector."""
    for task in tasks:
        if not any(getattr(entry, task) for entry in train):
            raise ValueError(f"No training row has a {task}. Add a column of that name, or choose another variant.")
    if not any(table.find(entry.word) is not None for entry in train):
        warnings.warn(f"No training word has a vector in the table. {table.sample()}", stacklevel=2)
    if not (args.language or args.model_name_or_path):
        language_of_text(None, None, [entry.context for entry in train if entry.context], "The training data")


def _open_corpus(args: RecipeArguments, table: WordTable, areas: Sequence[str]) -> tuple[list[Entry], list[Entry]]:
    """Return the recipe's mixture of the open data, and the open benchmark's validation entries."""
    is_usage = is_sentence if args.sentence_usages else is_short
    data = OpenData(WordNet(args.wordnet), args.semcor, args.wiktionary, is_usage)
    train = data.training(args.max_rows_per_sense, lambda word: table.find(word) is not None)
    if args.skip_circular:
        train = [entry for entry in train if not data.inflections.restates(entry.word, entry.definition or "")]
    parts = mix(train, args.row_counts, areas), data.benchmark("validation")
    for part in parts if args.sentence_usages else ():
        part[:] = [replace(entry, usage=entry.usage and as_sentence(entry.usage)) for entry in part]
    return parts


def _at_most(count: int | None, entries: list[Entry]) -> list[Entry]:
    return random.Random(0).sample(entries, count) if count and count < len(entries) else entries


def _hold_out(entries: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Split the entries into training and validation entries."""
    # The split follows the definition, since synonyms share theirs.
    is_held = [split_of(text_key(entry.definition or entry.word)) == "validation" for entry in entries]
    pairs = list(zip(entries, is_held, strict=True))
    return [entry for entry, held in pairs if not held], [entry for entry, held in pairs if held]


# The first three kinds are each source's rows with a context, and the next two each dictionary's rows without one.
# The last three are made from those.
KINDS = ("wordnet", "semcor", "wiktionary", "wordnet_words", "wiktionary_words", "areas", "given_senses", "hinted")


def mix(entries: Sequence[Entry], counts: Mapping[str, int], areas: Sequence[str]) -> list[Entry]:
    """Return `counts[kind]` rows of each of the `KINDS`.

    A kind that is not named gives all its rows, except for the last three kinds, which then give none.
    """
    if unknown := counts.keys() - set(KINDS):
        raise ValueError(f"The mixture has no {min(unknown)!r}. Choose from {', '.join(KINDS)}.")
    pools: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        pools[f"{entry.source}{'' if entry.context else '_words'}"].append(entry)
    mixed = [entry for kind, pool in pools.items() for entry in _varied(pool, counts.get(kind, len(pool)))]
    if count := counts.get("areas"):
        if not areas:
            raise ValueError("Area views need a DWE layer. Add --dwe_model, or take areas out of the mixture.")
        mixed += _area_views(pools["wordnet_words"], count, areas)
    if count := counts.get("given_senses"):
        mixed += _given_senses(entries, count)
    if count := counts.get("hinted"):
        words = pools["wordnet_words"] + pools["wiktionary_words"]
        mixed += [replace(entry, usage=None, is_hinted=True) for entry in _varied(words, count)]
    return mixed


def with_usage_share(entries: Sequence[Entry], share: float) -> list[Entry]:
    """Return the entries, with the usage removed from all but a share of those that also have a definition."""
    chance = random.Random(0).random
    return [replace(entry, usage=None) if entry.definition and chance() >= share else entry for entry in entries]


def _varied(pool: list[Entry], count: int) -> list[Entry]:
    """Return a sample of `count` entries in which no definition comes again before all have come once."""
    if count >= len(pool):
        return pool
    seen: Counter[str | None] = Counter()

    def repeats(entry: Entry) -> int:
        seen[entry.definition] += 1
        return seen[entry.definition]

    return sorted(random.Random(0).sample(pool, len(pool)), key=repeats)[:count]


def _area_views(words: list[Entry], count: int, areas: Sequence[str]) -> list[Entry]:
    """Return entries that show a sense by its area of the word's vector.

    The areas share `count` as evenly as their sizes allow.
    """
    views: dict[str, list[Entry]] = defaultdict(list)
    for entry in words:
        area = area_of(entry.lexicographer_file or "", areas)
        views[area].append(replace(entry, area=area))
    chosen: list[Entry] = []
    for done, pool in enumerate(sorted(views.values(), key=len)):
        chosen += _varied(pool, (count - len(chosen)) // (len(views) - done))
    return chosen


def _given_senses(entries: Sequence[Entry], count: int) -> list[Entry]:
    """Return entries whose usage is a dictionary's example sentence, and whose context is that sense's text."""
    shown = [entry for entry in entries if entry.source != "semcor" and is_sentence(entry.context or "")]
    return [
        Entry(entry.word, sense_context(entry.word, entry.definition or ""), usage=entry.context)
        for entry in _varied(shown, count)
    ]
