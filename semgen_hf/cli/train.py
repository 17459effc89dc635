"""`semgen train`."""

import argparse
import contextlib
import json
import sys

from .options import Commands


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "train",
        help="train a generator from a recipe",
        description="Train a generator, or resume the run in the output folder. Prints the validation metrics as JSON.",
    )
    parser.add_argument("recipe", metavar="RECIPE", help="a YAML file, or a bundled recipe's name")
    parser.add_argument(
        "overrides",
        nargs=argparse.REMAINDER,
        metavar="--key value",
        help="any recipe, model or training argument",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from semgen_hf.training.arguments import read_recipe
    from semgen_hf.training.generator import train

    recipe = read_recipe(args.recipe, [word for word in args.overrides if word != "--json"])
    with contextlib.redirect_stdout(sys.stderr):  # Trainer prints its logs.
        metrics = train(recipe)
    if recipe.training.should_save:
        print(json.dumps(metrics))
    return 0
