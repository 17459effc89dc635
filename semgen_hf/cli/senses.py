"""`semgen senses`."""

import argparse
import json
import sys

from .options import SOME_ROWS_FAILED, Commands, add_columns, add_html, add_json, add_writer


def add_commands(commands: Commands) -> None:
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
    from semgen_hf.data.files import check_outputs
    from semgen_hf.data.tables.row import chosen_columns
    from semgen_hf.data.tables.writing import check_output, write_table
    from semgen_hf.hub.bundled import bundled_inflections
    from semgen_hf.inference.writer import Writer
    from semgen_hf.reports.pages import save_page, senses_html
    from semgen_hf.reports.terminal import senses_report
    from semgen_hf.senses.concordance import read_concordance
    from semgen_hf.senses.grouping import find_senses, labelled_rows

    check_outputs([args.html, args.output], inputs=[args.file, args.clusters, args.model])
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
