"""`semgen senses` and `semgen change`."""

import argparse
import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .endpoint import add_endpoint, endpoint_from
from .options import (
    SOME_ROWS_FAILED,
    Commands,
    add_columns,
    add_dictionary,
    add_encoder,
    add_html,
    add_json,
    add_language,
    add_writer,
    encoder_from,
    inputs_of,
)

if TYPE_CHECKING:
    from semgen_hf.concordance.lines import Concordance


def add_commands(commands: Commands) -> None:
    senses = commands.add_parser(
        "senses",
        help="group a word's uses into senses",
        description="Group each word's lines into senses, and label each with a definition and an example.",
    )
    change = commands.add_parser(
        "change",
        help="rank words by how far their use moved",
        description="Rank words by how far their use moved between periods, with the senses gained and lost.",
    )
    for parser in (senses, change):
        sources = "a table of words and contexts, DWUG's folder, a Hub data set, or -; with --word, texts or folders"
        parser.add_argument("file", nargs="+", metavar="FILE", help=sources)
        parser.add_argument("--clusters", metavar="FILE", help="a table of identifier and cluster, as DWUG has")
        add_language(parser, "of the lines, such as de (default: the one that a text declares, or en)")
        add_json(parser)
        add_html(parser)
        add_writer(parser)
        add_endpoint(parser)
        text = parser.add_argument_group("running text")
        text.add_argument("--word", action="append", help="find every form of this word; repeat it for more words")
        text.add_argument("--period-pattern", metavar="REGEX", help="the period in a file's name (default: a year)")
        add_columns(parser, "period", "cluster")

    senses.add_argument("--output", metavar="FILE", help="also write the lines, each with its sense, such as out.xlsx")
    entries = "also write the entries: TEI Lex-0 as .xml, or a table that is a dictionary"
    senses.add_argument("--entries", metavar="FILE", help=entries)
    cut = senses.add_mutually_exclusive_group()
    cut.add_argument("--senses", type=int, metavar="N", help="the number of each word's senses, beside its idioms")
    cut.add_argument("--fineness", type=float, metavar="X", help="from 0, for few senses, to 1 (default: 0.5)")
    senses.add_argument("--regroup", action="store_true", help="ignore the column sense, which is otherwise kept")
    add_dictionary(senses)
    senses.set_defaults(run=run_senses)

    change.add_argument(
        "--periods",
        nargs=2,
        metavar=("EARLIER", "LATER"),
        help="two periods, or ranges such as 1900-1949 (default: all lines, split in two)",
    )
    change.add_argument("--output", metavar="FILE", help="also write the ranking as a table, such as out.xlsx")
    add_encoder(change)
    change.set_defaults(run=run_change, dictionary=None, entries=None)


def run_senses(args: argparse.Namespace) -> int:
    from semgen_hf.concordance.clustering import Granularity
    from semgen_hf.concordance.entry_files import check_entries_file, labelled_rows, write_entries
    from semgen_hf.concordance.labellers import load_labeller
    from semgen_hf.concordance.senses import find_senses, load_finder
    from semgen_hf.data.notes import collected_notes
    from semgen_hf.data.tables.writing import write_table
    from semgen_hf.inference.devices import choose_device
    from semgen_hf.reports.pages import save_page, senses_html
    from semgen_hf.reports.terminal import senses_report

    granularity, notes = Granularity.of(args.senses, args.fineness), list[str]()
    if args.entries:
        check_entries_file(args.entries)
    with collected_notes(notes, also_show=True):
        concordance = _concordance(args, keeps_senses=not args.regroup)
        if kept := sum(line.sense is not None for line in concordance.lines):
            _show([f"{kept:,} lines keep the sense that their column sense gives. `--regroup` ignores it."])
        device, endpoint = choose_device(args.device), endpoint_from(args)
        parts = args.dictionary, args.wordnet, args.encoder or "senses", args.judge, args.safe
        finder = load_finder(*parts, device, endpoint, args.language)
        labeller = load_labeller(args.model, finder.language, device, endpoint, finder)
        senses = find_senses(concordance, labeller, finder, granularity)
    if args.entries:
        write_entries(senses, args.entries, finder.language.code)
    if args.html:
        save_page("Senses", senses_html(senses, concordance.failures, concordance.dates), args.html, notes)
    if args.output:
        write_table(labelled_rows(concordance, senses), args.output)
    print(json.dumps(senses, default=str) if args.json else senses_report(senses))
    return SOME_ROWS_FAILED if concordance.failures else 0


def run_change(args: argparse.Namespace) -> int:
    from semgen_hf.concordance.change import find_changes, ranking_rows
    from semgen_hf.concordance.labellers import load_labeller
    from semgen_hf.data.notes import collected_notes
    from semgen_hf.data.tables.writing import write_table
    from semgen_hf.reports.pages import change_html, save_page
    from semgen_hf.reports.terminal import change_report

    notes: list[str] = []
    with collected_notes(notes, also_show=True):
        concordance = _concordance(args)
        encoder = encoder_from(args)
        labeller = load_labeller(args.model, encoder.language, args.device, endpoint_from(args))
        ranking = find_changes(concordance.lines, args.periods, encoder, labeller)
    _show([ranking.description, *ranking.left_out])
    if args.html:
        save_page("Change in use", change_html(ranking, concordance.failures, concordance.dates), args.html, notes)
    if args.output:
        write_table(ranking_rows(ranking, [*concordance.failures, *notes]), args.output)
    print(json.dumps(ranking.changes) if args.json else change_report(ranking.changes))
    return SOME_ROWS_FAILED if concordance.failures or ranking.left_out else 0


def _concordance(args: argparse.Namespace, keeps_senses: bool = False) -> "Concordance":
    """Check the options and outputs, read the lines from a table or from running text, and print any failures."""
    from semgen_hf.concordance.lines import check_english_lines, read_concordance
    from semgen_hf.concordance.running_text import find_uses, language_of_files
    from semgen_hf.data.files import check_outputs
    from semgen_hf.data.tables.row import chosen_columns
    from semgen_hf.data.tables.writing import check_output
    from semgen_hf.hub.bundled import bundled_inflections
    from semgen_hf.language.codes import language_code
    from semgen_hf.language.language import Language

    check_outputs([args.html, args.output, args.entries], [*args.file, *inputs_of(args, "clusters")])
    if args.output:
        check_output(args.output)
    columns = chosen_columns(args, "period", "cluster")
    if args.word and any(columns.values()):
        raise ValueError("--word reads running text, which has no columns. For a table, leave it out.")
    if not args.word and (args.period_pattern or args.file[1:]):
        raise ValueError("Several files and --period-pattern are for running text. Add --word, or give one table.")
    if args.word:
        args.language = language_of_files(args.file, args.language)
    language = Language(bundled_inflections(), language_code(args.language))
    source = find_uses(args.file, args.word, language, args.period_pattern) if args.word else args.file[0]
    concordance = read_concordance(source, language, columns, args.clusters, keeps_senses)
    check_english_lines(concordance, args.language)
    _show(concordance.failures)
    return concordance


def _show(failures: Sequence[str]) -> None:
    for failure in failures:
        print(f"semgen: {failure}", file=sys.stderr)
