"""`semgen reproduce`."""

import argparse
import contextlib
import sys
from pathlib import Path

from .options import Commands, needs_extra


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "reproduce",
        help="run the paper's comparison",
        description="Train and score the paper's systems, skip those that are finished, and write tables and figures.",
        epilog="Any other --key value goes to every recipe: --train_file, --validation_file, --word_vectors, "
        "--contextual_model, --pretrain_file, --max_steps and so on.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--systems",
        nargs="+",
        default=["table3"],
        metavar="NAME",
        help="table3 (the default), ablations, table7, single systems such as s_g_ch, or recipes of your own",
    )
    parser.add_argument("--test_file", "--test-file", required=True, metavar="FILE", help="the rows to score on")
    parser.add_argument(
        "--output_dir", "--output-dir", type=Path, default="runs/paper", metavar="DIR", help="(default: runs/paper)"
    )
    parser.add_argument(
        "--scoring_models",
        "--scoring-models",
        nargs="*",
        metavar="MODEL",
        help="the encoders for Meaning; name none to stay offline",
    )
    parser.add_argument("--greedy", action="store_true", help="score greedy output, which is quicker than sampling")
    parser.set_defaults(run=run, takes_overrides=True)


def run(args: argparse.Namespace) -> int:
    from semgen_hf.evaluation.model_metrics import MEANING_MODELS

    needs_extra("paper", "matplotlib", "rouge")
    from semgen_hf.paper.semgen.reproduce import reproduce

    models = MEANING_MODELS[:1] if args.scoring_models is None else args.scoring_models
    with contextlib.redirect_stdout(sys.stderr):  # Trainer prints its logs.
        tables = reproduce(args.systems, args.output_dir, args.test_file, models, args.overrides, args.greedy)
    print(tables or "", end="")
    return 0
