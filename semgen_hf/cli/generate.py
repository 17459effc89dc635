"""`semgen define` and `semgen use`."""

import argparse
import warnings
from collections.abc import Callable, Mapping
from functools import partial

from .endpoint import add_endpoint
from .options import (
    Commands,
    add_columns,
    add_dictionary,
    add_generator,
    add_json,
    add_language,
    definer_from,
    finder_from,
    positive,
)
from .waiting import starting, waiting
from .word_or_file import add_word_or_file, check_pos_and_output, check_word_or_file, run_file, run_word


def add_commands(commands: Commands) -> None:
    for name, task, summary in (
        ("define", "definition", "write a word's definition"),
        ("use", "usage", "write an example sentence for a word"),
    ):
        parser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        add_word_or_file(parser)
        parser.add_argument("--top", type=positive(int), default=1, metavar="N", help="give the N best candidates")
        if task == "definition":
            add_dictionary(parser, "also look up the known sense that fits the context")
        else:
            parser.add_argument("--definition", metavar="TEXT", help="the sense to show, in place of CONTEXT")
        parser.add_argument("--pos", metavar="TAG", help="WORD's part of speech, for a chat model or the look-up")
        add_language(parser, "of the words, such as de (default: the model's, or en)")
        add_json(parser)
        add_generator(parser)
        add_endpoint(parser)
        add_columns(parser, "vector", "pos")
        parser.set_defaults(run=run, task=task, dictionary=None, definition=None)


def run(args: argparse.Namespace) -> int:
    check_word_or_file(args)
    if args.definition is not None and not (args.word and args.definition.strip() and args.context is None):
        raise ValueError("--definition gives the sense of one WORD. Give it some text, and leave out CONTEXT.")

    with starting():
        from semgen_hf.inference.rows import generate_rows
        from semgen_hf.lookup.rows import looked_up_cells

    check_pos_and_output(args)
    with definer_from(args, args.top) as definer:
        if definer is None:
            return 0
        if args.pos and not (args.dictionary or definer.reads_pos):
            raise ValueError(
                f"--pos serves a chat model or a look-up, and {args.model} does not read it. Leave it out."
            )
        is_language_given = bool(args.language)
        if definer.inflections.language != "en":  # The look-up takes the model's language.
            args.language = definer.inflections.language
        with waiting("Loading"):
            lookup = partial(looked_up_cells, finder_from(args)) if args.dictionary else None
        generate = partial(
            generate_rows, definer, lookup=lookup, is_saved=bool(args.output), is_language_given=is_language_given
        )
        return _run_word(args, generate) if args.input is None else _run_file(args, generate)


def _is_doubtful(cells: Mapping) -> bool:
    """Return whether a row's result has a confidence, and it is low."""
    from semgen_hf.modeling.confidence import LOW_CONFIDENCE

    return cells.get("confidence") is not None and cells["confidence"] < LOW_CONFIDENCE


def _run_word(args: argparse.Namespace, generate: Callable) -> int:
    """Generate for the one word on the command line, and return the exit status."""
    from semgen_hf.reports.terminal import generated_report

    added = run_word(args, generate, partial(generated_report, task=args.task))
    if _is_doubtful(added):
        warnings.warn(f"This definition may well be wrong: its confidence is {added['confidence']:.2f}.", stacklevel=1)
    return 0


def _run_file(args: argparse.Namespace, generate: Callable) -> int:
    """Generate for each row of --input, write the table, and return the exit status."""
    status, (doubtful, unknown_words) = run_file(args, generate, [_is_doubtful, lambda cells: cells["unknown_word"]])
    if doubtful:
        message = f"The confidence is low in {doubtful} of the rows, which may well be wrong."
        warnings.warn(message, stacklevel=1)
    if unknown_words:
        warnings.warn(
            f"The model does not know {unknown_words} of the words. The column unknown_word marks them.", stacklevel=1
        )
    return status
