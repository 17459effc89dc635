"""`semgen push`."""

import argparse
import json

from .options import Commands, add_json


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "push",
        help="publish a model to the Hub",
        description="Publish a model with its processor, its code and a card. Log in first, with `hf auth login`.",
    )
    parser.add_argument("model", metavar="DIR", help="a model's folder, or a bundled name")
    parser.add_argument("repo_id", metavar="REPO_ID", help="such as your-name/your-model")
    parser.add_argument("--private", action="store_true", default=None, help="make a new repository private")
    parser.add_argument("--license", metavar="ID", help="such as cc-by-4.0 (default: what the training data implies)")
    parser.add_argument(
        "--results", nargs="+", default=(), metavar="FILE", help="output of `semgen evaluate --json`, for the card"
    )
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from transformers import AutoModel

    from semgen_hf.hub.bundled import resolve_model
    from semgen_hf.modeling.portable import PortableConfig

    model = AutoModel.from_pretrained(resolve_model(args.model, PortableConfig))
    commit = model.push_to_hub(args.repo_id, private=args.private, license=args.license, results=args.results)
    print(json.dumps({"url": str(commit.repo_url), "commit": commit.oid}) if args.json else commit.repo_url)
    return 0
