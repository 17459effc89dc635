"""What the commands share that take either one word or a file with a word in each row."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .endpoint import announce_requests
from .options import SOME_ROWS_FAILED, inputs_of
from .resuming import journal_for
from .waiting import waiting

if TYPE_CHECKING:
    from semgen_hf.data.tables.row import Cells, Row

Write = Callable[[Iterator[tuple["Row", "Cells"]]], None]


def add_word_or_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("word", nargs="?", metavar="WORD")
    parser.add_argument("context", nargs="?", metavar="CONTEXT", help="a sentence that shows the sense")
    parser.add_argument("--span", nargs=2, type=int, metavar=("START", "END"), help="the word's offsets in CONTEXT")
    parser.add_argument("--input", metavar="FILE", help="a table of words and contexts, a Hub data set, or -")
    parser.add_argument("--output", metavar="FILE", help="such as out.csv or out.xlsx (default: standard output)")
    parser.add_argument(
        "--resume",
        action="store_true",
        help="an interrupted run always continues; with this, one with other options fails",
    )


def check_word_or_file(args: argparse.Namespace) -> None:
    """Refuse options that do not go together. This needs no library, so it can come before the slow imports."""
    if (args.word is None) == (args.input is None):
        raise ValueError("Give either a WORD or --input FILE.")
    if args.pos and not args.word:
        raise ValueError("--pos is the part of speech of one WORD. Give a file a column named pos.")
    if args.resume and not (args.input and args.output):
        raise ValueError("--resume continues a run from --input to --output. Give both.")


def check_pos_and_output(args: argparse.Namespace, is_deck: bool = False) -> None:
    from semgen_hf.data.files import check_outputs
    from semgen_hf.data.tables.writing import check_output
    from semgen_hf.language.parts_of_speech import KNOWN_TAGS, universal_tag

    if args.pos and not universal_tag(args.pos):
        raise ValueError(f"The part of speech {args.pos!r} is not known. {KNOWN_TAGS}")
    check_outputs([args.output], inputs_of(args, "input"))
    if args.output and not is_deck:
        check_output(args.output)


def run_word(args: argparse.Namespace, work: Callable, report: Callable[["Cells"], str]) -> "Cells":
    """Do the work for the word on the command line, show the result, and return its cells."""
    from semgen_hf.data.tables.row import Row
    from semgen_hf.data.tables.writing import write_table

    names = ("word", "context", "span", "pos", "definition")
    cells = {name: value for name in names if (value := getattr(args, name, None)) is not None}
    with waiting("Working"):
        [(_, added)] = work([Row("The command line", cells)])
    # Where only a chat model has failed, the answer that we have without it is still shown.
    if "error" in added and not any(map(added.get, ("definition", "alternatives", "generated_definition"))):
        raise ValueError(added["error"])
    if args.json or args.output:
        write_table([cells | added], args.output)
    else:
        print(report(added))
    return added


def run_file(
    args: argparse.Namespace, work: Callable, tests: Sequence[Callable[["Cells"], object]], write: Write | None = None
) -> tuple[int, list[int]]:
    """Work through --input and write the table. Return the exit status, and how many rows pass each test."""
    from semgen_hf.data.tables.reading import read_table
    from semgen_hf.data.tables.row import chosen_columns
    from semgen_hf.dictionaries.installed import dictionary_folder

    read = partial(read_table, args.input, chosen_columns(args), used=())
    announce_requests(args, lambda: sum(1 for _ in read()) if Path(args.input).is_file() else None)
    looks_up = args.dictionary or not hasattr(args, "task")
    used_files = [*inputs_of(args), *([str(dictionary_folder())] if looks_up else [])]
    return run_rows(args, read(), work, tests, used_files, write)


def run_rows(
    args: argparse.Namespace,
    table: Iterable["Row"],
    work: Callable,
    tests: Sequence[Callable[["Cells"], object]],
    used_files: Sequence[str],
    write: Write | None = None,
) -> tuple[int, list[int]]:
    """Do the same for these rows. An interrupted run goes on only if the `used_files` are as they were."""
    from tqdm.auto import tqdm

    from semgen_hf.data.tables.writing import extend_row, write_table

    status, counts = 0, [0] * len(tests)
    journal = journal_for(args, args.output, used_files) if args.output else None

    def rows() -> Iterator[tuple["Row", "Cells"]]:
        nonlocal status, counts
        results = journal.run(work, table) if journal else work(table)
        for row, added in tqdm(results, unit="row", disable=None):
            if "error" in added:
                status = SOME_ROWS_FAILED
                tqdm.write(f"semgen: {row.place}: {added['error']}", file=sys.stderr)
            else:
                counts = [count + bool(test(added)) for count, test in zip(counts, tests, strict=True)]
            yield row, added

    try:
        if write:
            write(rows())
        else:
            write_table((extend_row(row.cells, added, [*added, "error"]) for row, added in rows()), args.output)
    except (OSError, ValueError, KeyboardInterrupt):
        if journal and journal.path.exists():
            print("semgen: the finished rows are kept, and the same command continues after them.", file=sys.stderr)
        raise
    if journal:
        journal.remove()
    return status, counts
