"""`semgen define` and `semgen use`."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .options import add_generator, add_json, add_wordnet, generator_from, positive

SOME_ROWS_FAILED = 1


def add_commands(commands: Any) -> None:
    for name, task, summary in (
        ("define", "definition", "write a word's definition"),
        ("use", "usage", "write an example sentence for a word"),
    ):
        parser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        parser.add_argument("word", nargs="?", metavar="WORD")
        parser.add_argument("context", nargs="?", metavar="CONTEXT", help="a sentence that shows the sense")
        parser.add_argument("--span", nargs=2, type=int, metavar=("START", "END"), help="the word's offsets in CONTEXT")
        parser.add_argument("--input", metavar="FILE", help="JSON Lines, CSV or TSV with word and context columns")
        parser.add_argument("--output", metavar="FILE", help=".jsonl, .csv or .tsv (default: standard output)")
        parser.add_argument("--top", type=positive(int), default=1, metavar="N", help="give the N best candidates")
        if task == "definition":
            parser.add_argument(
                "--dictionary", metavar="wordnet|FILE", help="also look up the known sense that fits the context"
            )
            add_wordnet(parser)
        add_json(parser)
        add_generator(parser)
        parser.set_defaults(run=run, task=task, dictionary=None)


def run(args: argparse.Namespace) -> int:
    if (args.word is None) == (args.input is None):
        raise ValueError("Give either a WORD or --input FILE.")
    return _run_word(args) if args.input is None else _run_file(args)


def _gloss(args: argparse.Namespace, rows: Iterable[Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    from semgen_hf.lexicon.glossing import gloss_rows
    from semgen_hf.lexicon.lookup import SenseLookup

    lookup = SenseLookup(args.dictionary, args.wordnet) if args.dictionary else None
    return gloss_rows(generator_from(args, args.top), rows, lookup)


def _run_word(args: argparse.Namespace) -> int:
    from semgen_hf.data.tables import Row
    from semgen_hf.data.writers import write_table
    from semgen_hf.reports.text import gloss_report

    cells = {name: getattr(args, name) for name in ("word", "context", "span") if getattr(args, name) is not None}
    [(_, added)] = _gloss(args, [Row("The command line", cells)])
    if "error" in added:
        raise ValueError(added["error"])
    if args.json or args.output:
        write_table([cells | added], args.output)
    else:
        print(gloss_report(added, args.task))
    return 0


def _run_file(args: argparse.Namespace) -> int:
    from tqdm.auto import tqdm

    from semgen_hf.data.tables import read_table
    from semgen_hf.data.writers import extend_row, write_table

    if args.output and Path(args.output).resolve() == Path(args.input).resolve():
        raise ValueError("--output is the input file. Give it another name.")
    failures = 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal failures
        for row, added in tqdm(_gloss(args, read_table(args.input)), unit="row", disable=None):
            if "error" in added:
                failures += 1
                tqdm.write(f"semgen: {row.place}: {added['error']}", file=sys.stderr)
            yield extend_row(row.cells, added, reserved=[*added, "error"])

    write_table(rows(), args.output)
    return SOME_ROWS_FAILED if failures else 0
