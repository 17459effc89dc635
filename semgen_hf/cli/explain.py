"""`semgen explain`."""

import argparse
import json
import sys
import warnings
from functools import partial
from typing import TYPE_CHECKING

from .options import Commands, add_columns, add_html, add_json, add_wordnet, add_writer, inputs_of, positive
from .waiting import starting, waiting
from .word_or_file import run_rows

if TYPE_CHECKING:
    from semgen_hf.explaining.explainer import Explainer
    from semgen_hf.explaining.explanation import Asked, Explanation
    from semgen_hf.modeling.queries import Vector

_FOR_STATES = ("context", "layer", "way", "minus", "minus_context", "input")
_NOT_FOR_INPUT = ("word", "vector", "row", "context", "minus", "minus_context", "html")


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "explain",
        help="say what a vector or a hidden state holds",
        description="For each DWE area: its strength, the nearest words there, and a definition and an example.",
    )
    parser.add_argument("word", nargs="?", metavar="WORD", help='a word, "king - man + woman", or "[0.1, -0.3, ...]"')
    parser.add_argument("--vector", metavar="FILE", help="in place of WORD: text, .npy, .npz, .safetensors or -")
    parser.add_argument("--tensor", metavar="NAME", help="which of a file's tensors (default: a decoder's weights)")
    parser.add_argument("--row", type=int, metavar="N", help="which of a matrix's vectors, from 0")
    for name, action in (("--drop", "take these areas out"), ("--boost", "turn these areas up")):
        parser.add_argument(name, action="extend", type=_names, default=[], metavar="AREA[,AREA]", help=action)
    parser.add_argument("--neighbors", type=positive(int), default=8, metavar="N", help="(default: 8)")
    add_json(parser)
    add_html(parser)
    add_writer(parser)
    parser.add_argument("--dwe", default="dwe", help="a DWE model of your own, fitted to any vectors or states")
    group = parser.add_argument_group("your own vectors")
    group.add_argument("--vectors", metavar="FILE", help="a space of any dimension, which is aligned to the model's")
    group.add_argument("--max-words", type=positive(int), metavar="N", help="read only the file's first N words")
    group.add_argument("--trust-pickle", action="store_true", help="open a gensim pickle, which can run any code")
    group = parser.add_argument_group("a model's hidden states")
    group.add_argument(
        "--from-model", metavar="MODEL", help="any Hugging Face model, whose state for WORD is explained"
    )
    group.add_argument(
        "--context", metavar="TEXT", help="the sentence in which it reads WORD; without WORD, every word"
    )
    group.add_argument(
        "--layer", type=layer, metavar="N|all", help="0 is the embeddings (default: one that reads well)"
    )
    group.add_argument("--minus", metavar="WORD", help="explain the difference from this word's state")
    group.add_argument("--minus-context", metavar="TEXT", help="the sentence of that word, or of WORD again")
    group.add_argument("--way", choices=["own-words", "maps"], help="(default: the better one for the model)")
    add_wordnet(group)
    group = parser.add_argument_group("many hidden states")
    group.add_argument("--input", metavar="FILE", help="a table of words and contexts or of vectors, or a matrix")
    group.add_argument("--output", metavar="FILE", help="such as out.csv; an interrupted run to it continues")
    group.add_argument("--usages", action="store_true", help="also write an example for each row")
    group.add_argument("--resume", action="store_true", help="fail if an interrupted run had other options")
    add_columns(parser, "vector")
    parser.set_defaults(run=run)


def layer(text: str) -> int | str:
    return text if text == "all" else int(text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _check(args: argparse.Namespace) -> None:
    """Refuse options that do not go together. This needs no library, so it can come before the slow imports."""

    def given(*names: str) -> list[str]:
        present = [name for name in names if getattr(args, name) is not None]
        return ["WORD" if name == "word" else f"--{name.replace('_', '-')}" for name in present]

    if args.input:
        if others := given(*_NOT_FOR_INPUT) + ["--layer all"] * (args.layer == "all"):
            raise ValueError(f"--input reads each row at one layer. Leave out {others[0]}.")
    elif args.output or args.usages or args.resume:
        raise ValueError("--output, --usages and --resume go with --input FILE. For one result, use --json or --html.")
    elif len(given("word", "vector")) != 1 and (args.word or args.context is None):
        raise ValueError("Give either a WORD or --vector FILE.")
    elif (options := given("tensor", "row")) and not args.vector:
        raise ValueError(f"{options[0]} chooses within a file. Add --vector FILE.")
    if not args.from_model and args.dwe == "dwe" and (options := given(*_FOR_STATES)):
        raise ValueError(f"{options[0]} is for a model's hidden states. Add --from-model MODEL.")


def run(args: argparse.Namespace) -> int:
    _check(args)
    with starting():
        from semgen_hf.data.files import check_outputs
        from semgen_hf.data.tables.writing import check_output
        from semgen_hf.data.vectors.reading import read_vectors
        from semgen_hf.explaining.explainer import Explainer
        from semgen_hf.explaining.explanation import Asked

    check_outputs([args.html, args.output], inputs_of(args, "vector", "vectors", "dwe", "from_model", "input"))
    if args.output:
        check_output(args.output)
    table = read_vectors(args.vectors, args.max_words, args.trust_pickle) if args.vectors else None
    with waiting("Loading"):
        explainer = Explainer(args.model, args.dwe, table, args.device, None, args.from_model, args.wordnet, args.way)
    is_one = bool(args.word or args.vector)
    with_usages = args.usages or (is_one and args.layer != "all")
    asked = Asked(args.drop, args.boost, {}, args.neighbors if is_one else 0, with_usages, with_area_texts=is_one)
    if args.input:
        return _run_input(args, explainer, asked)
    with waiting("Writing"):
        results = _results(args, explainer, asked)
    _show(args, explainer, results)
    return 0


def _results(args: argparse.Namespace, explainer: "Explainer", asked: "Asked") -> list["Explanation"]:
    query = _query(args, explainer)
    if query is not None and not (explainer.layers or any(getattr(args, name) is not None for name in _FOR_STATES)):
        return [explainer.of_vectors()(query, asked)]
    states, minus = explainer.of_states, None
    queries = states.words_of(args.context) if query is None else [explainer.locate(query, args.context)]
    if args.minus or args.minus_context:
        minus = explainer.locate(args.minus or queries[0].word, args.minus_context)
    if args.layer == "all":
        return states.through_layers(queries, asked, minus)
    return states.explain(queries, [states.layer(args.layer)], asked, minus)


def _query(args: argparse.Namespace, explainer: "Explainer") -> "str | Vector | None":
    from semgen_hf.data.vectors.matrices import is_matrix_file, read_matrix, row_of
    from semgen_hf.data.vectors.one_vector import query_from, read_vector

    if not args.vector:
        return query_from(args.word) if args.word else None
    if is_matrix_file(args.vector):
        size = explainer.of_states.reader.size if explainer.layers else explainer.table.size
        return row_of(read_matrix(args.vector, size, args.tensor), args.row)
    if args.tensor is not None or args.row is not None:
        raise ValueError("--tensor and --row are for a .safetensors, .npy or .npz file. Leave them out.")
    return read_vector(args.vector)


def _show(args: argparse.Namespace, explainer: "Explainer", results: list["Explanation"]) -> None:
    from semgen_hf.reports.pages import explanation_html, grid_html, save_page
    from semgen_hf.reports.terminal import alignment_text, explanation_report, readings_report

    is_one = (args.word or args.vector) and args.layer != "all"
    if args.html:
        title = (results[0]["query"] or "A vector") if args.word or args.vector else args.context
        is_grid = args.layer == "all"
        body = grid_html(title, results, explainer.of_states.layer(None)) if is_grid else explanation_html(*results)
        save_page(title, body, args.html)
    if not is_one:
        print(json.dumps(results) if args.json else readings_report(results))
        return
    if "alignment" in results[0]:
        print(alignment_text(results[0]["alignment"]), file=sys.stderr)
    print(json.dumps(results[0]) if args.json else explanation_report(results[0]))


def _run_input(args: argparse.Namespace, explainer: "Explainer", asked: "Asked") -> int:
    from semgen_hf.data.tables.reading import read_table
    from semgen_hf.data.tables.row import chosen_columns
    from semgen_hf.data.vectors.matrices import is_matrix_file, read_matrix
    from semgen_hf.explaining.rows import explain_rows, matrix_rows
    from semgen_hf.explaining.state_reader import MIN_SUPPORT

    states, used_files, matrix = explainer.of_states, inputs_of(args, "from_model", "dwe"), None
    if is_matrix_file(args.input):
        matrix = read_matrix(args.input, states.reader.size, args.tensor)
        table, used_files = matrix_rows(matrix, args.input), [*used_files, args.input]
    else:
        table = read_table(args.input, chosen_columns(args), used=())
    work = partial(explain_rows, states, states.layer(args.layer), asked, matrix)
    status, [weak] = run_rows(args, table, work, [lambda cells: cells["support"] < MIN_SUPPORT], used_files)
    if weak:
        warnings.warn(f"{weak} of the rows have a support under {MIN_SUPPORT}. Do not believe those.", stacklevel=1)
    return status
