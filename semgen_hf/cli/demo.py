"""`semgen demo`."""

import argparse
import shlex
from functools import partial
from pathlib import Path

from .endpoint import add_endpoint
from .options import Commands, add_dictionary, add_rewording, add_writer, finder_from, needs_extra, positive


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "demo", help="try it in a browser", description="Serve a page that runs the models, to this computer only."
    )
    add_writer(parser)
    parser.add_argument("--dwe", default="dwe", help="a DWE model of your own")
    parser.add_argument("--from-model", metavar="MODEL", help="whose layers are shown (default: SmolLM2-135M)")
    add_dictionary(parser)
    add_rewording(parser)
    add_endpoint(parser)
    parser.add_argument("--port", type=positive(int), help="(default: the first free one from 7860)")
    parser.add_argument("--space", type=Path, metavar="DIR", help="serve nothing, and write a Hugging Face Space")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.space:
        from semgen_hf.demo.space import write_space

        if args.endpoint:
            raise ValueError(
                "A Space would send its visitors' text to the endpoint, at your cost. Leave out --endpoint."
            )
        looking_up = args.dictionary or ["wordnet"], args.judge, args.safe, args.encoder
        write_space(args.space, args.model, args.dwe, *looking_up, args.plain, args.translate_to, args.from_model)
        print(f"Wrote {args.space}. Anyone who can see the Space can download all of it, your dictionary included.")
        print("Upload it to a new, private Space with:")
        print("  hf repos create USER/NAME --repo-type space --space-sdk gradio --private")
        print(f"  hf upload USER/NAME {shlex.quote(str(args.space))} --repo-type space --private")
        return 0
    needs_extra("demo", "gradio")
    from semgen_hf.demo.app import build_demo, launch

    demo = build_demo(
        args.model, args.dwe, args.device, partial(finder_from, args), args.plain, args.translate_to, args.from_model
    )
    launch(demo, server_name="127.0.0.1", server_port=args.port)
    return 0
