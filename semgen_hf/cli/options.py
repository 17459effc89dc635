"""Options that several commands share."""

import argparse
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from .endpoint import endpoint_from
from .waiting import waiting

if TYPE_CHECKING:
    from semgen_hf.inference.sense_vectors import SenseEncoder
    from semgen_hf.lookup.answerer import Answerer
    from semgen_hf.lookup.sense_finder import SenseFinder

SOME_ROWS_FAILED = 1
WHERE_TO_LOOK_UP = "where senses are looked up"

Commands = argparse._SubParsersAction


def positive(kind: type[int | float]) -> Callable[[str], float]:
    """Return an argparse type that takes only a number of this kind above 0."""

    def positive_number(text: str) -> float:
        if not kind(text) > 0:
            raise ValueError(text)
        return kind(text)

    return positive_number


def needs_extra(extra: str, *modules: str) -> None:
    """Raise an error that says how to install the extra, if any of these modules is missing."""
    if missing := [name for name in modules if not find_spec(name)]:
        raise OSError(f"This command needs {' and '.join(missing)}. Run: pip install 'semgen-hf[{extra}]'")


def add_html(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", metavar="FILE", help="also write a report with pictures")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_language(parser: argparse.ArgumentParser, purpose: str = "of the text, such as de (default: en)") -> None:
    parser.add_argument("--language", metavar="CODE", help=f"the language {purpose}")


def add_wordnet(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--wordnet", metavar="DIR", help="WordNet's folder (default: the system's or NLTK's)")


def add_encoder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoder", metavar="MODEL", help="a sense encoder's folder or Hub id (default: the bundled one)"
    )


def add_dictionary(parser: argparse.ArgumentParser, purpose: str = WHERE_TO_LOOK_UP) -> None:
    """Add the options that choose the dictionaries, and the judge among their senses."""
    names = f"{purpose}: an installed name, wordnet or a file; repeat it for more"
    default = " (default: all that are installed, and wordnet)" * (purpose == WHERE_TO_LOOK_UP)
    parser.add_argument("--dictionary", action="append", metavar="NAME|FILE", help=names + default)
    judges = "what chooses among the senses: none, small (the default; 1 GB), large (6 GB), a judge or a chat model"
    parser.add_argument("--judge", metavar="MODEL", help=judges)
    parser.add_argument("--safe", action="store_true", help="leave out vulgar and offensive senses")
    add_wordnet(parser)
    add_encoder(parser)


def add_columns(parser: argparse.ArgumentParser, *fields: str) -> None:
    """Add a --FIELD-column option for the word, the context, the span and each of `fields`."""
    group = parser.add_argument_group("columns with other names than the usual")
    for field in ("word", "context", "span", *fields):
        group.add_argument(f"--{field}-column", metavar="NAME")


def add_writer(parser: argparse.ArgumentParser, is_optional: bool = False) -> None:
    """Add the options that choose a generator and its device."""
    names = "none, " * is_optional + "small, base (the default), large, a folder or a Hub id"
    parser.add_argument("--model", default="base", help=names)
    parser.add_argument("--device", help="such as cpu, cuda:1 or mps (default: a GPU other than mps, or cpu)")


def add_rewording(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--plain", action="store_true", help="have the chat model rewrite each definition in plain words"
    )
    translating = "give the word in this language, such as de, from a bilingual dictionary or the chat model"
    group.add_argument("--translate-to", metavar="CODE", help=translating)


def add_generator(parser: argparse.ArgumentParser) -> None:
    """Add the options of `add_writer`, and those for how the generator runs and decodes."""
    add_writer(parser)
    parser.add_argument(
        "--prompt", metavar="TEMPLATE", help="for a text-to-text or chat model: text with {word} and {context}"
    )
    parser.add_argument("--bf16", action="store_true", help="compute in bfloat16, which is faster on a GPU")
    parser.add_argument("--engine", choices=["onnx", "torch"], help="(default: onnx, in int8, on a CPU)")
    group = parser.add_argument_group("decoding")
    group.add_argument("--beams", type=positive(int), metavar="N", help="the number of beams; 1 is greedy")
    group.add_argument("--temperature", type=positive(float), metavar="T", help="sample; the paper uses 0.05")
    group.add_argument("--seed", type=int, default=0, help="the seed of sampling (default: 0)")
    group.add_argument(
        "--unconstrained", action="store_true", help="no rule on the headword or on repeats, as in the paper"
    )


def inputs_of(args: argparse.Namespace, *options: str) -> list[str]:
    """Return the files and folders that these options name, and those of the models and dictionaries."""
    names = [getattr(args, option, None) for option in (*options, "model", "encoder", "judge", "wordnet")]
    return [name for name in (*names, *(getattr(args, "dictionary", None) or ())) if name]


def encoder_from(args: argparse.Namespace) -> "SenseEncoder":
    from semgen_hf.inference.sense_vectors import SenseEncoder
    from semgen_hf.language.codes import language_code

    engine = getattr(args, "engine", None) or "onnx"
    return SenseEncoder.load(args.encoder or "senses", engine, language_code(args.language))


def finder_from(args: argparse.Namespace) -> "SenseFinder":
    from semgen_hf.dictionaries.installed import hint_once
    from semgen_hf.inference.devices import choose_device
    from semgen_hf.lookup.sense_finder import SenseFinder

    encoder, engine = args.encoder or "senses", getattr(args, "engine", None)
    device, endpoint = choose_device(args.device), endpoint_from(args)
    parts = args.dictionary, args.wordnet, encoder, args.judge, args.safe
    finder = SenseFinder.load(*parts, device, engine, endpoint, getattr(args, "language", None))
    if args.dictionary in (None, ["wordnet"]):
        hint_once()
    return finder


def answerer_from(args: argparse.Namespace) -> "Answerer":
    from semgen_hf.inference.devices import choose_device
    from semgen_hf.lookup.loading import load_answerer

    device, endpoint = choose_device(args.device), endpoint_from(args)
    return load_answerer(finder_from(args), args.model, device, endpoint, args.plain, args.translate_to)


def definer_from(args: argparse.Namespace, top: int = 1) -> AbstractContextManager:
    """Load the definer that the options describe, and return a context manager that gives it.

    Under a launcher, all processes but the first work for that definer, and get None.
    """
    import torch

    from semgen_hf.inference.devices import choose_device
    from semgen_hf.inference.loading import load_definer
    from semgen_hf.inference.processes import shared

    device, dtype = choose_device(args.device), "bfloat16" if args.bf16 else "float32"
    settings: dict[str, object] = {}
    if args.prompt is not None:
        settings["prompt"] = args.prompt
    if top > 1:
        if args.beams and args.beams < top and not args.temperature:
            raise ValueError(f"--top {top} needs at least {top} beams. Raise --beams, or leave it out.")
        settings["num_return_sequences"] = top
    if args.beams:
        settings |= {"num_beams": args.beams, "do_sample": False}  # The paper's checkpoints sample.
    if args.temperature:
        settings |= {"do_sample": True, "temperature": args.temperature, "top_k": 0}
    if args.unconstrained:
        settings |= {"constrain": False, "no_repeat_ngram_size": 0, "repetition_penalty": 1.0}
        settings["encoder_no_repeat_ngram_size"] = 0
    with waiting("Loading"):
        endpoint = endpoint_from(args)
        definer = load_definer(args.model, args.task, device, dtype, args.engine, endpoint, args.language, **settings)
    torch.manual_seed(args.seed)  # Importing `set_seed` would load peft.
    return shared(definer)
