"""`semgen lookup`."""

import argparse
import warnings
from functools import partial

from .endpoint import add_endpoint
from .options import (
    Commands,
    add_columns,
    add_dictionary,
    add_json,
    add_language,
    add_rewording,
    add_writer,
    answerer_from,
)
from .waiting import starting, waiting
from .word_or_file import add_word_or_file, check_pos_and_output, check_word_or_file, run_file, run_word


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "lookup",
        help="say what a word means in its sentence",
        description="Give the dictionaries' sense that fits a word's context, with the chance that it is right.",
    )
    add_word_or_file(parser)
    parser.add_argument("--pos", metavar="TAG", help="WORD's part of speech, such as NOUN")
    add_language(parser)
    add_json(parser)
    add_dictionary(parser)
    add_writer(parser, is_optional=True)
    add_rewording(parser)
    parser.add_argument("--level", default="intermediate", help="whom --plain writes for: A2 to C2, or as for gloss")
    add_endpoint(parser)
    add_columns(parser, "pos")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    check_word_or_file(args)
    with starting():
        from semgen_hf.glossing.deck import is_deck, write_looked_up
        from semgen_hf.language.levels import zipf_of
        from semgen_hf.lookup.rows import answer_rows
        from semgen_hf.reports.terminal import answer_report

    wants_deck = bool(args.output) and is_deck(args.output)
    if wants_deck and args.input is None:
        raise ValueError("A deck is made of a file's words. Give --input FILE.")
    check_pos_and_output(args, wants_deck)
    level = zipf_of(args.level)
    with waiting("Loading"):
        look_up = partial(answer_rows, answerer := answerer_from(args), level=level)
    if args.input is None:
        run_word(args, look_up, answer_report)
        return 0
    write = partial(write_looked_up, finder=answerer.finder, path=args.output) if wants_deck else None
    status, [unknown] = run_file(args, look_up, [lambda cells: cells["definition"] is None], write)
    if unknown:
        lacking = "card" if wants_deck else "definition"
        warnings.warn(f"We don't know the meaning in {unknown} of the rows, which have no {lacking}.", stacklevel=1)
    return status
