"""`semgen senses`."""

import argparse
import json
import sys
from typing import Any

from .options import SOME_ROWS_FAILED, add_columns, add_html, add_json, add_writer, check_outputs


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "senses",
        help="group a concordance into senses",
        description="Group each word's lines into senses, and label each with a definition and an example.",
    )
    parser.add_argument("file", metavar="FILE", help="a table of words and contexts, a Hub data set, or -")
    parser.add_argument("--clusters", metavar="FILE", help="a table of identifier and cluster, as DWUG has")
    parser.add_argument("--output", metavar="FILE", help="also write the lines, each with its sense, such as out.xlsx")
    add_json(parser)
    add_html(parser)
    add_writer(parser)
    add_columns(parser, "period", "cluster")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from semgen_hf.checkpoints import bundled_inflections
    from semgen_hf.data.concordance import read_concordance
    from semgen_hf.data.row import chosen_columns
    from semgen_hf.data.writers import check_output, write_table
    from semgen_hf.lexicon.senses import find_senses, labelled_rows
    from semgen_hf.lexicon.writer import Writer
    from semgen_hf.reports.pages import save_page, senses_html
    from semgen_hf.reports.terminal import senses_report

    check_outputs([args.html, args.output], inputs=[args.file, args.clusters])
    if args.output:
        check_output(args.output)
    columns = chosen_columns(args) | {"period": args.period_column, "cluster": args.cluster_column}
    concordance = read_concordance(args.file, bundled_inflections(), columns, args.clusters)
    for failure in concordance.failures:
        print(f"semgen: {failure}", file=sys.stderr)
    senses = find_senses(concordance.lines, Writer(args.model, device=args.device))
    if args.html:
        save_page("Senses", senses_html(senses, concordance.failures), args.html)
    if args.output:
        write_table(labelled_rows(concordance, senses), args.output)
    print(json.dumps(senses) if args.json else senses_report(senses))
    return SOME_ROWS_FAILED if concordance.failures else 0
