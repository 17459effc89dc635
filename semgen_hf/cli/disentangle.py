"""`semgen disentangle`."""

import argparse
import contextlib
import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .options import Commands, add_json, add_wordnet, positive

if TYPE_CHECKING:
    from semgen_hf.modeling.modeling_dwe import DWEModel
    from semgen_hf.modeling.portable import Settings
    from semgen_hf.training.dwe import Export, Fit


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "disentangle",
        help="rotate word vectors into named areas",
        description="Fit a rotation, save it as a model, and export the rotated vectors for gensim.",
    )
    parser.add_argument("vectors", metavar="VECTORS", help="a GloVe, word2vec or fastText file, a model's id, or small")
    parser.add_argument("--trust-pickle", action="store_true", help="open a gensim pickle, which can run any code")
    parser.add_argument("--output", required=True, metavar="DIR")
    parser.add_argument("--areas", nargs="+", metavar="NAME", help="export only these areas")
    parser.add_argument("--threshold", type=_rate, default=0.5, help="the highest dropout rate in an area (0.5)")
    parser.add_argument("--model", help="apply this fitted model (such as dwe) and fit none")
    add_json(parser)
    group = parser.add_argument_group("fitting")
    group.add_argument("--attributes", nargs="+", default=(), metavar="NAME", help="such as animal or noun.food")
    group.add_argument("--labels", metavar="FILE", help="your own table of word and attribute, in place of WordNet")
    add_wordnet(group)
    group.add_argument("--unseen-size", type=positive(int), metavar="N", help="dimensions reserved for Unseen")
    group.add_argument("--allow-leakage", action="store_true", help="leave out our penalty on leakage")
    group.add_argument("--unscaled-noise", action="store_true", help="with --allow-leakage, the paper's objective")
    group.add_argument("--steps", type=positive(int), metavar="N", help="training steps")
    group.add_argument("--device", help="cpu, or a kind of GPU, such as cuda (default: a GPU other than mps, or cpu)")
    group.add_argument("--seed", type=int, default=0)
    group = parser.add_argument_group("a causal language model's hidden states")
    group.add_argument("--layer", type=int, metavar="N", help="fit to its states here, for words in their contexts")
    group.add_argument(
        "--uses", type=positive(int), metavar="N", help="WordNet's uses of each attribute (default: 600)"
    )
    parser.set_defaults(run=run)


def _rate(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError("give a rate above 0 and at most 1")
    return float(text)


def run(args: argparse.Namespace) -> int:
    if args.layer is None and args.uses:
        raise ValueError("--uses is for a model's hidden states. Add --layer N.")
    if args.layer is not None and (args.areas or args.model):
        raise ValueError("Hidden states have no table of vectors to export. Leave out --areas and --model.")

    from semgen_hf.reports.tables import disentanglement_report
    from semgen_hf.training.dwe import EXPORT_NAME

    folder = Path(args.output).resolve()
    inputs = [Path(name).resolve() for name in (args.vectors, args.labels) if name]
    if any(file in (folder, *(folder / name for name in (EXPORT_NAME, "config.json"))) for file in inputs):
        raise ValueError("The output would overwrite the input. Choose another --output.")
    fitted, exported = _run_on_vectors(args) if args.layer is None else _run_on_states(args)
    print(json.dumps({**(fitted or {}), **exported}) if args.json else disentanglement_report(fitted, exported))
    return 0


def _run_on_vectors(args: argparse.Namespace) -> "tuple[Fit | None, Export]":
    from semgen_hf.data.vectors.reading import TrustedPickle
    from semgen_hf.hub.bundled import bundled_names, checkpoint, load_dwe
    from semgen_hf.training.dwe import export

    if args.vectors in bundled_names() and not Path(args.vectors).exists():
        args.vectors = checkpoint(args.vectors)
    if args.trust_pickle:
        args.vectors = TrustedPickle(args.vectors)
    model, fitted = (load_dwe(args.model), None) if args.model else _fit(args)
    return fitted, export(model, args.vectors, args.output, args.areas, args.threshold)


def _fit(args: argparse.Namespace) -> "tuple[DWEModel, Fit]":
    """Fit a DWE model to word vectors as the options say, and return it with the report of the fit."""
    from semgen_hf.data.attributes import read_attributes, wordnet_attributes
    from semgen_hf.data.corpora.wordnet import WordNet
    from semgen_hf.training.dwe import fit

    if args.labels:
        attributes = read_attributes(args.labels, args.attributes)
    else:
        attributes = wordnet_attributes(WordNet(args.wordnet), args.attributes)
    names = [*attributes.words_of, "unseen"]
    if unknown := [name for name in args.areas or () if name not in names]:
        raise ValueError(f"There will be no area {unknown[0]!r}. Choose from {', '.join(names)}.")
    config, training = _settings(args)
    with contextlib.redirect_stdout(sys.stderr):  # Trainer prints its logs.
        return fit(args.vectors, attributes, args.output, args.threshold, config, **training)


def _run_on_states(args: argparse.Namespace) -> "tuple[Fit, Export]":
    from semgen_hf.data.corpora.wordnet import WordNet
    from semgen_hf.data.sense_attributes import USES_PER_AREA, read_uses, wordnet_uses
    from semgen_hf.explaining.own_words import OwnWords
    from semgen_hf.explaining.state_loading import load_language_model
    from semgen_hf.explaining.states import StateExplainer, word_query
    from semgen_hf.hub.bundled import bundled_inflections
    from semgen_hf.training.state_dwe import fit_to_states

    config, training = _settings(args)
    if args.labels:
        uses = read_uses(args.labels, args.attributes, partial(word_query, inflections=bundled_inflections()))
    else:
        uses = wordnet_uses(WordNet(args.wordnet), args.attributes, args.uses or USES_PER_AREA)
    explainer = StateExplainer(OwnWords(load_language_model(args.vectors, args.device)))
    config |= {"from_model": args.vectors, "from_layer": explainer.layer(args.layer)}
    with contextlib.redirect_stdout(sys.stderr):
        model, fitted = fit_to_states(explainer, uses, args.output, args.threshold, config, **training)
    return fitted, {"areas": {name: len(dimensions) for name, dimensions in model.areas(args.threshold).items()}}


def _settings(args: argparse.Namespace) -> "tuple[Settings, Settings]":
    """Return the settings of the model's config, and those of its training."""
    from semgen_hf.inference.devices import choose_device

    config: Settings = {"unseen_size": args.unseen_size, "erase_leakage": not args.allow_leakage}
    config["scale_noise"] = not args.unscaled_noise
    device = choose_device(args.device)
    if device.index:
        raise ValueError(f"Trainer takes the first {device.type} device. Choose another with CUDA_VISIBLE_DEVICES.")
    steps = {"max_steps": args.steps} if args.steps else {}
    return config, {"seed": args.seed, "use_cpu": device.type == "cpu", **steps}
