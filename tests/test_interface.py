"""What a program written against a release may rely on. The examples run on the bundled models."""

import doctest
import importlib
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import api_page
import interface
import pytest
import torch
import transformers

import semgen_hf

ROOT = Path(__file__).parent.parent
RELEASES = sorted(ROOT.glob("tests/saved/*/interface.json"))
# The changelog has the upgrade step for each default that has changed.
CHANGED = {"dictionary='wordnet'": "dictionary=None"}
PUBLIC = interface.public_objects() | interface.PIPELINES
SCRIPTS = {
    "bundle": "--half --results",
    "dwe_tables": "--output --model --wordnet",
    "faithfulness": "--model --dwe --split --limit --scoring-models --wordnet",
    "paper_data": "--oxford-train --oxford-test --wordnet",
    "sense_space": "--score --wordnet",
}


@pytest.mark.parametrize("release", RELEASES, ids=lambda file: file.parent.name)
def test_every_released_name_keeps_its_arguments_their_order_and_their_defaults(release):
    now = interface.signatures() | interface.commands()
    for name, then in json.loads(release.read_bytes()).items():
        named = [
            CHANGED.get(argument, argument) for argument in then if not argument.startswith(("*", "format_version="))
        ]
        if name.startswith("semgen ") or name.endswith("Config"):  # Flags and keywords have no order.
            assert set(named) <= set(now[name]), name
        else:
            assert [argument for argument in now[name] if argument[0] != "*"][: len(named)] == named, name


@pytest.mark.parametrize("name", SCRIPTS)
def test_every_released_script_keeps_its_flags(name, capsys):
    with pytest.raises(SystemExit):
        importlib.import_module(f"semgen_hf.recipes.{name}").main(["--help"])
    assert set(SCRIPTS[name].split()) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


def test_the_api_page_is_in_step_with_the_code():
    assert api_page.PAGE.read_text(encoding="utf-8") == api_page.page(), "Run: python tests/api_page.py"


def undocumented(thing, text):
    names = [re.match(r"\**(\w+)", argument)[1] for argument in interface.arguments_of(thing)]
    return [name for name in names if name not in ("args", "kwargs") and not re.search(rf"\b{name}\b", text)]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstrings_name_every_argument_and_the_result(name):
    thing = PUBLIC[name]
    if not inspect.isclass(thing):
        assert not undocumented(thing, thing.__doc__) and "Returns:" in thing.__doc__
        return
    ours = interface.our_bases(thing)
    assert not undocumented(thing, " ".join(base.__doc__ or "" for base in ours))
    for method, member in interface.methods_of(thing).items():
        if not any(method in vars(base) for base in thing.__mro__ if base not in ours):  # Else it is inherited.
            assert inspect.getdoc(member) and not undocumented(member, inspect.getdoc(member)), method


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstrings_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stock = ("AutoModel", "AutoProcessor", "AutoTokenizer", "Seq2SeqTrainingArguments", "Trainer", "pipeline")
    names = {thing.__name__: thing for thing in PUBLIC.values()} | {n: getattr(transformers, n) for n in stock}
    names |= {"semgen_hf": semgen_hf, "torch": torch, "Path": Path}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, None)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert tried and not failed


@pytest.mark.slow
def test_importing_the_package_loads_no_heavy_library():
    script = "import sys, semgen_hf; semgen_hf.data.read_entries; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "transformers" in loaded and not {"datasets", "evaluate", "openpyxl", "matplotlib", "gradio"} & set(loaded)
