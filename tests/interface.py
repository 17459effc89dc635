"""The public interface, read from the code."""

import argparse
import dataclasses
import importlib
import inspect
from unittest import mock

from semgen_hf.cli import main
from semgen_hf.glossing.interface import GlossingPipeline
from semgen_hf.modeling import pipelines

PACKAGES = ("semgen_hf", "semgen_hf.data", "semgen_hf.training", "semgen_hf.evaluation")
PIPELINES = {
    'pipeline("definition-generation")': pipelines.DefinitionGenerationPipeline,
    'pipeline("usage-generation")': pipelines.UsageGenerationPipeline,
    'pipeline("glossing")': GlossingPipeline,
}


def public_objects():
    modules = map(importlib.import_module, PACKAGES)
    return {f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__}


def our_bases(kind):
    return [base for base in kind.__mro__ if base.__module__.startswith("semgen_hf")]


def methods_of(kind):
    """Return the public methods and properties that this package gives a class."""
    names = {name for base in our_bases(kind) for name in vars(base) if name[0] != "_" or name == "__call__"}
    members = {name: inspect.getattr_static(kind, name) for name in sorted(names)}
    return {
        name: getattr(kind, name)
        for name, member in members.items()
        if isinstance(member, property | classmethod) or inspect.isfunction(member)
    }


def arguments_of(thing):
    """Return the arguments as in a signature, without annotations. A config's are those that this package adds."""
    if isinstance(thing, property):
        return []
    if dataclasses.is_dataclass(thing):
        ours = {name for base in our_bases(thing) for name in inspect.get_annotations(base)}
        fields = [field for field in dataclasses.fields(thing) if field.name in ours]
        return [
            field.name + ("" if field.default is dataclasses.MISSING else f"={field.default!r}") for field in fields
        ]
    parameters = inspect.signature(thing.__init__ if inspect.isclass(thing) else thing).parameters.values()
    return [str(each.replace(annotation=each.empty)) for each in parameters if each.name != "self"]


def signatures():
    found = {}
    for name, thing in (public_objects() | PIPELINES).items():
        found[name] = arguments_of(thing)
        if inspect.isclass(thing):
            found |= {f"{name}.{method}": arguments_of(member) for method, member in methods_of(thing).items()}
    return found


def commands():
    """Return each command's arguments and flags."""

    def walk(parser):
        steps = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
        if not steps:
            actions = [action for action in parser._actions if action.dest != "help"]
            return {parser.prog: [name for a in actions for name in a.option_strings or [a.metavar]]}
        return {name: flags for step in steps[0].choices.values() for name, flags in walk(step).items()}

    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=EOFError) as parse:
        try:
            main([])
        except EOFError:
            return walk(parse.call_args.args[0])
