"""The public interface, read from the code. `python tests/interface.py` writes docs/api.md from it."""

import argparse
import dataclasses
import importlib
import inspect
from pathlib import Path
from unittest import mock

from semgen_hf.cli import main
from semgen_hf.glossing.interface import GlossingPipeline
from semgen_hf.modeling import pipelines

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
PACKAGES = ("semgen_hf", "semgen_hf.data", "semgen_hf.training", "semgen_hf.evaluation")
PIPELINES = {
    'pipeline("definition-generation")': pipelines.DefinitionGenerationPipeline,
    'pipeline("usage-generation")': pipelines.UsageGenerationPipeline,
    'pipeline("glossing")': GlossingPipeline,
}


def public_objects():
    modules = map(importlib.import_module, PACKAGES)
    return {f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__}


def own_bases(kind):
    return [base for base in kind.__mro__ if base.__module__.startswith("semgen_hf")]


def methods_of(kind):
    """The public methods and properties that this package gives a class."""
    names = {name for base in own_bases(kind) for name in vars(base) if name[0] != "_" or name == "__call__"}
    members = {name: inspect.getattr_static(kind, name) for name in sorted(names)}
    return {
        name: getattr(kind, name)
        for name, member in members.items()
        if isinstance(member, property | classmethod) or inspect.isfunction(member)
    }


def arguments_of(thing):
    """As in a signature, without annotations. A config's are the values that this package adds."""
    if isinstance(thing, property):
        return []
    if dataclasses.is_dataclass(thing):
        own = {name for base in own_bases(thing) for name in inspect.get_annotations(base)}
        fields = [field for field in dataclasses.fields(thing) if field.name in own]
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
    """Each command's arguments and flags."""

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


def page():
    """The page's own opening, then each name with its first sentence. A shared method stands once."""
    lines, seen = [PAGE.read_text(encoding="utf-8").partition("\n## ")[0]], set()
    groups = {package: {} for package in PACKAGES} | {"Pipelines": PIPELINES}
    for name, thing in public_objects().items():
        groups[name.rpartition(".")[0]][thing.__name__] = thing
    for title, things in groups.items():
        lines.append(f"## {title}\n")
        for name, thing in things.items():
            is_pipeline = title == "Pipelines"
            lines.append(f"- **`{name if is_pipeline else call_of(name, thing)}`** {summary_of(thing)}")
            for method, member in methods_of(thing).items() if inspect.isclass(thing) else ():
                if (line := f"  - `{call_of(method, member)}` {summary_of(member)}".rstrip()) not in seen:
                    lines.append(line)
                    seen.add(line)
        lines.append("")
    flags = [f"| `{name}` | `{' '.join(own)}` |" for name, own in commands().items()]
    return "\n".join([*lines, "## Commands\n", "| Command | Arguments |", "| --- | --- |", *flags, ""])


def call_of(name, thing):
    return name if isinstance(thing, property) else f"{name}({', '.join(arguments_of(thing))})"


def summary_of(thing):
    return (thing.__doc__ or "").partition("\n")[0].partition(". ")[0].rstrip(".") + "." * bool(thing.__doc__)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
