"""`semgen serve`."""

import argparse
import re

from .endpoint import add_endpoint
from .options import (
    Commands,
    add_dictionary,
    add_language,
    add_rewording,
    add_writer,
    finder_from,
    needs_extra,
    positive,
)
from .waiting import waiting

SHUTDOWN_SECONDS = 3  # Then requests that are unfinished, or only half sent, are dropped.


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "serve", help="answer JSON requests", description="Serve define, use, lookup, gloss and explain as JSON routes."
    )
    parser.add_argument("--host", default="127.0.0.1", help="(default: 127.0.0.1, for this computer only)")
    parser.add_argument("--port", type=port, default=8000, help="(default: 8000)")
    origins = "a web page that may call it, such as https://example.org; repeat it for more (default: none)"
    parser.add_argument("--allow-origin", action="append", type=origin, default=[], metavar="ORIGIN", help=origins)
    names = "a further name that it answers to, beside addresses, localhost and --host; repeat it for more"
    parser.add_argument("--allow-host", action="append", type=host_name, default=[], metavar="NAME", help=names)
    parser.add_argument("--max-queue", type=positive(int), default=64, metavar="N", help="(default: 64)")
    add_language(parser, "of a request that names none (default: en)")
    add_writer(parser)
    parser.add_argument("--dwe", default="dwe", help="a DWE model of your own")
    add_dictionary(parser)
    add_rewording(parser)
    add_endpoint(parser)
    parser.set_defaults(run=run)


def port(text: str) -> int:
    if not 0 < int(text) < 2**16:
        raise ValueError(text)
    return int(text)


def host_name(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no host name. Give one without a port, as in reader.example")
    return text


def origin(text: str) -> str:
    """Check an origin, and return it as a browser sends it: in lower case, with no slash at its end."""
    if not re.fullmatch(r"\*|[\w-]+://[^/\s]+/?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no origin. Give a scheme and a host, as in https://example.org")
    return text.lower().removesuffix("/")


def run(args: argparse.Namespace) -> int:
    needs_extra("serve", "fastapi", "uvicorn")
    with waiting("Loading"):
        import uvicorn

        from semgen_hf.explaining.explainer import Explainer
        from semgen_hf.server.app import build_app

        explainer = Explainer(args.model, args.dwe, device=args.device)
        hosts, rewording = [args.host, *args.allow_host], (args.plain, args.translate_to)
        app = build_app(explainer, finder_from(args), args.allow_origin, hosts, args.max_queue, *rewording)
    uvicorn.run(app, host=args.host, port=args.port, access_log=False, timeout_graceful_shutdown=SHUTDOWN_SECONDS)
    return 0
