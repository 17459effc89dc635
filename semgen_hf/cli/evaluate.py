"""`semgen evaluate`."""

import argparse
import json
import random
from pathlib import PurePath
from typing import TYPE_CHECKING

from .endpoint import add_endpoint, announce_requests, endpoint_from
from .options import Commands, add_columns, add_generator, add_json, add_language, add_wordnet, definer_from, positive

if TYPE_CHECKING:
    from semgen_hf.modeling.definer import Definer


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "evaluate", help="score a generator", description="Score a generator beside its controls."
    )
    parser.add_argument("--data", required=True, metavar="wordnet|FILE", help="the open benchmark, or a table")
    parser.add_argument("--task", choices=["definition", "usage"], default="definition")
    parser.add_argument("--split", choices=["test", "validation"], default="test", help="of the open benchmark")
    parser.add_argument("--limit", type=positive(int), metavar="N", help="score a random sample of N rows")
    parser.add_argument(
        "--new-only", action="store_true", help="leave out definitions that are in WordNet or in the training data"
    )
    parser.add_argument("--train-data", metavar="wordnet|FILE", help="what the model was trained on")
    parser.add_argument(
        "--scoring-models",
        nargs="*",
        metavar="MODEL",
        help="the encoders for Meaning, or the language model for fluency; name none to stay offline",
    )
    references = "own (the default), or all: the best among those that the data has for the row's word"
    parser.add_argument("--references", choices=["own", "all"], default="own", help=references)
    bertscore = "also give BERTScore (default: with roberta-large, 1.4 GB)"
    parser.add_argument("--bertscore", nargs="?", const="FacebookAI/roberta-large", metavar="MODEL", help=bertscore)
    judge = "also give the share that this judge holds to be the reference's sense: small, large or a chat model"
    parser.add_argument("--judge", metavar="MODEL", help=judge)
    parser.add_argument("--no-controls", action="store_true", help="score the model alone, which is quicker")
    add_wordnet(parser)
    add_language(parser, "of the words, such as de (default: the model's, or en)")
    add_json(parser)
    add_generator(parser)
    add_endpoint(parser)
    add_columns(parser, "definition", "usage", "pos")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    with definer_from(args) as definer:
        if definer is not None:
            _evaluate(args, definer)
    return 0


def _evaluate(args: argparse.Namespace, definer: "Definer") -> None:
    """Score the definer on the data that the options name, and print the report."""
    from semgen_hf.data.corpora.open_data import OpenData
    from semgen_hf.data.corpora.wordnet import WordNet
    from semgen_hf.data.entry import Entry
    from semgen_hf.data.tables.reading import read_entries
    from semgen_hf.data.tables.row import chosen_columns
    from semgen_hf.evaluation.protocol import evaluate_definer, with_new_definitions
    from semgen_hf.evaluation.scoring import ScoringOptions, references_of_words
    from semgen_hf.hub.fingerprint import Fingerprint
    from semgen_hf.inference.devices import choose_device
    from semgen_hf.reports.tables import evaluation_report

    wordnet = WordNet(args.wordnet) if args.new_only or "wordnet" in (args.data, args.train_data) else None
    open_data = OpenData(wordnet) if wordnet and "wordnet" in (args.data, args.train_data) else None

    def load(source: str, split: str) -> list[Entry]:
        if open_data and source == "wordnet":
            return open_data.benchmark(split)
        return read_entries(source, chosen_columns(args))

    if args.judge and args.task != "definition":
        raise ValueError("--judge compares definitions. Leave it out for usages.")
    entries = every_entry = [entry for entry in load(args.data, args.split) if getattr(entry, args.task)]
    training = load(args.train_data or "wordnet", "train") if args.train_data or open_data else []
    trained_on = Fingerprint().add(training) if args.train_data else None
    if definer.source and not args.train_data:
        trained_on = Fingerprint.of_checkpoint(definer.source)
    if args.new_only and wordnet:
        entries = with_new_definitions(entries, wordnet, trained_on)
    if args.limit and args.limit < len(entries):
        entries = random.Random(0).sample(entries, args.limit)
    announce_requests(args, lambda: len(entries) * (1 if args.no_controls else 3))  # Two controls damage the input.
    references = references_of_words(entries, every_entry, args.task) if args.references == "all" else None
    options = ScoringOptions(references, args.bertscore, args.judge, choose_device(args.device), endpoint_from(args))
    report = evaluate_definer(
        definer, entries, training, trained_on, args.scoring_models, not args.no_controls, args.seed, options
    )
    report["data"] = f"wordnet:{args.split}" if args.data == "wordnet" else PurePath(args.data).name
    print(json.dumps(report) if args.json else evaluation_report(report))
