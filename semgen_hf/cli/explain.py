"""`semgen explain`."""

import argparse
import json
import sys

from .options import Commands, add_html, add_json, add_writer, positive


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "explain",
        help="say what a vector holds in each area",
        description="For each DWE area: its strength, the nearest words there, and a definition and an example.",
    )
    parser.add_argument("word", nargs="?", metavar="WORD", help='a word, "king - man + woman", or "[0.1, -0.3, ...]"')
    parser.add_argument("--vector", metavar="FILE", help="in place of WORD: one vector as text or .npy, or -")
    for name, action in (("--drop", "take these areas out"), ("--boost", "turn these areas up")):
        parser.add_argument(name, action="extend", type=_names, default=[], metavar="AREA[,AREA]", help=action)
    parser.add_argument("--neighbors", type=positive(int), default=8, metavar="N", help="(default: 8)")
    add_json(parser)
    add_html(parser)
    add_writer(parser)
    parser.add_argument("--dwe", default="dwe", help="a DWE model fitted to the generator's vectors")
    group = parser.add_argument_group("your own vectors")
    group.add_argument("--vectors", metavar="FILE", help="a space of any dimension, which is aligned to the model's")
    group.add_argument("--max-words", type=positive(int), metavar="N", help="read only the file's first N words")
    group.add_argument("--trust-pickle", action="store_true", help="open a gensim pickle, which can run any code")
    parser.set_defaults(run=run)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def run(args: argparse.Namespace) -> int:
    if (args.word is None) == (args.vector is None):
        raise ValueError("Give either a WORD or --vector FILE.")

    from semgen_hf.data.files import check_outputs
    from semgen_hf.data.vectors.one_vector import query_from, read_vector
    from semgen_hf.data.vectors.reading import read_vectors
    from semgen_hf.explaining.explainer import Explainer
    from semgen_hf.reports.pages import explanation_html, save_page
    from semgen_hf.reports.terminal import alignment_text, explanation_report

    check_outputs([args.html], inputs=[args.vector, args.vectors, args.model, args.dwe])
    query = read_vector(args.vector) if args.vector else query_from(args.word)
    table = read_vectors(args.vectors, args.max_words, args.trust_pickle) if args.vectors else None
    explainer = Explainer(args.model, args.dwe, table, args.device)
    if explainer.alignment:
        print(alignment_text(explainer.alignment.quality), file=sys.stderr)
    result = explainer(query, drop=args.drop, boost=args.boost, neighbors=args.neighbors)
    if args.html:
        save_page(result["query"] or "A vector", explanation_html(result), args.html)
    print(json.dumps(result) if args.json else explanation_report(result))
    return 0
