"""`semgen define` and `semgen use`."""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .options import (
    SOME_ROWS_FAILED,
    Commands,
    add_columns,
    add_dictionary,
    add_generator,
    add_json,
    definer_from,
    finder_from,
    inputs_of,
    positive,
)
from .waiting import starting, waiting

if TYPE_CHECKING:
    from semgen_hf.inference.journal import Journal

# A resumed run may change these options. The input is among them, since the journal checks each row by itself.
_FREE_ON_RESUME = ("run", "input", "output", "resume", "device", "json")


def add_commands(commands: Commands) -> None:
    for name, task, summary in (
        ("define", "definition", "write a word's definition"),
        ("use", "usage", "write an example sentence for a word"),
    ):
        parser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        parser.add_argument("word", nargs="?", metavar="WORD")
        parser.add_argument("context", nargs="?", metavar="CONTEXT", help="a sentence that shows the sense")
        parser.add_argument("--span", nargs=2, type=int, metavar=("START", "END"), help="the word's offsets in CONTEXT")
        parser.add_argument("--input", metavar="FILE", help="a table of words and contexts, a Hub data set, or -")
        parser.add_argument("--output", metavar="FILE", help="such as out.csv or out.xlsx (default: standard output)")
        parser.add_argument("--resume", action="store_true", help="refuse to start anew if the options have changed")
        parser.add_argument("--top", type=positive(int), default=1, metavar="N", help="give the N best candidates")
        if task == "definition":
            add_dictionary(parser, "also look up the known sense that fits the context")
            parser.add_argument("--pos", metavar="TAG", help="WORD's part of speech for the look-up, such as NOUN")
        else:
            parser.add_argument("--definition", metavar="TEXT", help="the sense to show, in place of CONTEXT")
        add_json(parser)
        add_generator(parser)
        add_columns(parser, "vector", *["pos"] * (task == "definition"))
        parser.set_defaults(run=run, task=task, dictionary=None, pos=None, definition=None)


def run(args: argparse.Namespace) -> int:
    if (args.word is None) == (args.input is None):
        raise ValueError("Give either a WORD or --input FILE.")
    if args.resume and not (args.input and args.output):
        raise ValueError("--resume continues a run from --input to --output. Give both.")
    if args.pos and not (args.word and args.dictionary):
        raise ValueError("--pos serves the look-up of a WORD. Add --dictionary, or give a file a column named pos.")
    if args.definition is not None and not (args.word and args.definition.strip() and args.context is None):
        raise ValueError("--definition gives the sense of one WORD. Give it some text, and leave out CONTEXT.")

    with starting():
        from semgen_hf.data.files import check_outputs
        from semgen_hf.data.tables.writing import check_output
        from semgen_hf.inference.rows import generate_rows
        from semgen_hf.language.parts_of_speech import KNOWN_TAGS, universal_tag

    if args.pos and not universal_tag(args.pos):
        raise ValueError(f"The part of speech {args.pos!r} is not known. {KNOWN_TAGS}")
    check_outputs([args.output], inputs_of(args, "input"))
    if args.output:
        check_output(args.output)
    with definer_from(args, args.top) as definer:
        if definer is None:
            return 0
        with waiting("Loading"):
            lookup = finder_from(args).cells if args.dictionary else None
        generate = partial(generate_rows, definer, lookup=lookup, is_saved=bool(args.output))
        return _run_word(args, generate) if args.input is None else _run_file(args, generate)


def _is_doubtful(cells: Mapping) -> bool:
    """Return whether a row's result has a confidence, and it is low."""
    from semgen_hf.modeling.confidence import LOW_CONFIDENCE

    return cells.get("confidence") is not None and cells["confidence"] < LOW_CONFIDENCE


def _run_word(args: argparse.Namespace, generate: Callable) -> int:
    """Generate for the one word on the command line, and return the exit status."""
    from semgen_hf.data.tables.row import Row
    from semgen_hf.data.tables.writing import write_table
    from semgen_hf.reports.terminal import generated_report

    names = ("word", "context", "span", "pos", "definition")
    cells = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    with waiting("Writing"):
        [(_, added)] = generate([Row("The command line", cells)])
    if "error" in added:
        raise ValueError(added["error"])
    if args.json or args.output:
        write_table([cells | added], args.output)
    else:
        print(generated_report(added, args.task))
    if _is_doubtful(added):
        warnings.warn(f"This definition may well be wrong: its confidence is {added['confidence']:.2f}.", stacklevel=1)
    return 0


def _run_file(args: argparse.Namespace, generate: Callable) -> int:
    """Generate for each row of --input, write the table, and return the exit status."""
    from tqdm.auto import tqdm

    from semgen_hf.data.tables.reading import read_table
    from semgen_hf.data.tables.row import Cells, chosen_columns
    from semgen_hf.data.tables.writing import extend_row, write_table

    table = read_table(args.input, chosen_columns(args), used=())
    failures = doubtful = unknown_words = 0
    journal = _journal(args) if args.output else None

    def rows() -> Iterator[Cells]:
        nonlocal failures, doubtful, unknown_words
        results = journal.run(generate, table) if journal else generate(table)
        for row, added in tqdm(results, unit="row", disable=None):
            doubtful += _is_doubtful(added)
            unknown_words += bool(added.get("unknown_word"))
            if "error" in added:
                failures += 1
                tqdm.write(f"semgen: {row.place}: {added['error']}", file=sys.stderr)
            yield extend_row(row.cells, added, reserved=[*added, "error"])

    try:
        write_table(rows(), args.output)
    except (OSError, ValueError, KeyboardInterrupt):
        if journal and journal.path.exists():
            print("semgen: the finished rows are kept, and the same command continues after them.", file=sys.stderr)
        raise
    if journal:
        journal.remove()
    if doubtful:
        message = f"The confidence is low in {doubtful} of the rows, which may well be wrong."
        warnings.warn(message, stacklevel=1)
    if unknown_words:
        warnings.warn(
            f"The model does not know {unknown_words} of the words. The column unknown_word marks them.", stacklevel=1
        )
    return SOME_ROWS_FAILED if failures else 0


def _journal(args: argparse.Namespace) -> "Journal":
    """Return the journal of these options. A model or a dictionary that has changed counts as another option."""
    from semgen_hf.data.files import file_stamps
    from semgen_hf.hub.bundled import bundled_names, resolve_model
    from semgen_hf.inference.journal import Journal

    settings = {name: value for name, value in vars(args).items() if value and name not in _FREE_ON_RESUME}
    # A bundled model's folder is named for its content.
    settings["files"] = [
        Path(resolve_model(name)).name if name in bundled_names() else file_stamps(name) for name in inputs_of(args)
    ]
    journal = Journal(args.output, settings)
    if journal.path.exists():
        print("semgen: continuing an interrupted run.", file=sys.stderr)
    elif journal.files():
        other_run = f"The interrupted run to {args.output} had other options, or its model or dictionary has changed"
        if args.resume:
            raise ValueError(f"{other_run}. Give the same ones, or leave out --resume.")
        warnings.warn(f"{other_run}, so this one starts anew.", stacklevel=1)
    return journal
