"""`semgen ratings`."""

import argparse
import json
from pathlib import Path

from .options import Commands, add_json, positive


def add_commands(commands: Commands) -> None:
    summary = "let people rate several systems' outputs"
    parser = commands.add_parser("ratings", help=summary, description=f"{summary.capitalize()}.")
    steps = parser.add_subparsers(required=True, metavar="STEP")

    export = steps.add_parser("export", help="write a shuffled, blinded sheet for each rater, and the key")
    export.add_argument(
        "systems",
        nargs="+",
        metavar="[NAME=]FILE",
        help="what `semgen define` wrote, or a folder of `semgen reproduce`",
    )
    export.add_argument("--output", type=Path, required=True, metavar="DIR")
    export.add_argument("--task", choices=["definition", "usage"], default="definition")
    export.add_argument("--entries", type=positive(int), default=100, metavar="N", help="(default: 100)")
    export.add_argument("--raters", type=positive(int), default=5, metavar="N", help="(default: 5)")
    export.add_argument("--format", choices=["xlsx", "csv"], default="xlsx")
    export.add_argument("--seed", type=int, default=0)
    export.set_defaults(run=run_export)

    score = steps.add_parser("score", help="score the filled sheets")
    score.add_argument("sheets", nargs="+", metavar="SHEET", help="one file for each rater")
    score.add_argument("--key", required=True, metavar="FILE", help="the key.json that export wrote")
    add_json(score)
    score.set_defaults(run=run_score)


def run_export(args: argparse.Namespace) -> int:
    from semgen_hf.paper.semgen.rating_sheets import KEY_NAME, export_sheets, read_outputs

    outputs = read_outputs(args.systems, args.task)
    rows = export_sheets(outputs, args.output, args.entries, args.raters, args.format, args.seed)
    print(f"Wrote {args.raters} sheet(s) of {rows} rows to {args.output}. Keep {KEY_NAME} from the raters.")
    return 0


def run_score(args: argparse.Namespace) -> int:
    from semgen_hf.paper.semgen.ratings import ratings_report, score_sheets

    report = score_sheets(args.sheets, args.key)
    print(json.dumps(report) if args.json else ratings_report(report))
    return 0
