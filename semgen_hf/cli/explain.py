"""`semgen explain`."""

import argparse
import json
import sys

from .options import Commands, add_html, add_json, add_wordnet, add_writer, inputs_of, positive
from .waiting import waiting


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
    parser.add_argument("--dwe", default="dwe", help="a DWE model of your own, fitted to any vectors")
    group = parser.add_argument_group("your own vectors")
    group.add_argument("--vectors", metavar="FILE", help="a space of any dimension, which is aligned to the model's")
    group.add_argument("--max-words", type=positive(int), metavar="N", help="read only the file's first N words")
    group.add_argument("--trust-pickle", action="store_true", help="open a gensim pickle, which can run any code")
    group = parser.add_argument_group("a model's hidden states")
    group.add_argument(
        "--from-model", metavar="MODEL", help="any Hugging Face model, whose state for WORD is explained"
    )
    group.add_argument("--context", metavar="TEXT", help="the sentence in which it reads WORD")
    group.add_argument("--layer", type=layer, metavar="N|all", help="0 is the embeddings (default: two thirds up)")
    add_wordnet(group)
    parser.set_defaults(run=run)


def layer(text: str) -> int | str:
    return text if text == "all" else int(text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def run(args: argparse.Namespace) -> int:
    if (args.word is None) == (args.vector is None):
        raise ValueError("Give either a WORD or --vector FILE.")
    if not args.from_model and (args.context is not None or args.layer is not None):
        raise ValueError("--context and --layer are for a model's hidden states. Add --from-model MODEL.")

    from semgen_hf.data.files import check_outputs
    from semgen_hf.data.vectors.one_vector import query_from, read_vector
    from semgen_hf.data.vectors.reading import read_vectors
    from semgen_hf.explaining.explainer import Explainer
    from semgen_hf.reports.pages import explanation_html, save_page
    from semgen_hf.reports.terminal import alignment_text, explanation_report, layers_report

    check_outputs([args.html], inputs_of(args, "vector", "vectors", "dwe", "from_model"))
    query = read_vector(args.vector) if args.vector else query_from(args.word)
    table = read_vectors(args.vectors, args.max_words, args.trust_pickle) if args.vectors else None
    with waiting("Loading"):
        explainer = Explainer(
            args.model, args.dwe, table, args.device, from_model=args.from_model, wordnet=args.wordnet
        )
    edits = {"drop": args.drop, "boost": args.boost, "neighbors": args.neighbors}
    with waiting("Writing"):
        layers = explainer.layers if args.layer == "all" else [args.layer]
        results = [explainer(query, context=args.context, layer=number, **edits) for number in layers]
    if args.html:
        save_page(results[0]["query"] or "A vector", explanation_html(*results), args.html)
    if args.layer == "all":
        print(json.dumps(results) if args.json else layers_report(results))
        return 0
    if "alignment" in results[0]:
        print(alignment_text(results[0]["alignment"]), file=sys.stderr)
    print(json.dumps(results[0]) if args.json else explanation_report(results[0]))
    return 0
