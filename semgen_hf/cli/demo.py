"""`semgen demo`."""

import argparse
from pathlib import Path

from .options import Commands, add_writer, needs_extra, positive


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "demo", help="try it in a browser", description="Serve a page that runs the models, to this computer only."
    )
    add_writer(parser)
    parser.add_argument("--dwe", default="dwe", help="a DWE model of your own")
    parser.add_argument("--dictionary", default="wordnet", metavar="wordnet|FILE", help="for reading a text")
    parser.add_argument("--port", type=positive(int), help="(default: the first free one from 7860)")
    parser.add_argument("--space", type=Path, metavar="DIR", help="serve nothing, and write a Hugging Face Space")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.space:
        from semgen_hf.demo.space import write_space

        write_space(args.space, args.model, args.dwe, args.dictionary)
        print(
            f"Wrote {args.space}. Upload it to a Gradio Space with: hf upload USER/NAME {args.space} --repo-type space"
        )
        return 0
    needs_extra("demo", "gradio")
    from semgen_hf.demo.app import build_demo, launch

    launch(
        build_demo(args.model, args.dwe, args.device, args.dictionary), server_name="127.0.0.1", server_port=args.port
    )
    return 0
