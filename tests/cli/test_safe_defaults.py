"""What the commands do, say and leave behind with no option set."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from conftest import flags_in, flags_of
from transformers import pipeline

import semgen_hf
from semgen_hf.demo.answers import for_visitors
from semgen_hf.inference.devices import choose_device
from semgen_hf.training.arguments import read_recipe

PACKAGE = Path(semgen_hf.__file__).parent
TABLE_COMMANDS = ["lookup", "define", "use", "senses", "change", "evaluate", "train", "reproduce"]
# The commands that can show each module's messages about options. A message elsewhere may name none.
SHOWN_BY = {
    "cli/generate.py": ["define"],
    "cli/demo.py": ["demo"],
    "cli/endpoint.py": ["define", "lookup", "gloss", "senses"],  # It names --judge only where the command has that.
    "cli/word_or_file.py": ["define", "use", "lookup"],
    "cli/resuming.py": ["define", "use", "lookup"],  # It names --resume only where that was given.
    "reports/outputs.py": ["gloss"],
    "dictionaries/installed.py": ["dictionary add"],
    "dictionaries/sharing.py": ["dictionary push"],
    "cli/options.py": ["define"],
    "cli/senses.py": ["senses", "change"],
    **{f"cli/{name}.py": [name] for name in ("gloss", "lookup", "explain", "disentangle", "evaluate", "reproduce")},
    "data/corpora/wordnet.py": ["lookup", "define", "gloss", "senses", "explain", "serve", "demo", "evaluate", "train"],
    "data/vectors/matrices.py": ["explain"],
    "data/vectors/one_vector.py": ["explain"],
    "data/vectors/prototypes.py": ["train", "reproduce"],
    "evaluation/protocol.py": ["evaluate"],
    "inference/devices.py": ["define", "use", "lookup", "gloss", "evaluate", "disentangle"],
    "inference/processes.py": ["define", "use", "evaluate", "disentangle"],
    "concordance/comparison.py": ["change"],
    "inference/rows.py": ["define", "use", "serve"],
    "language/detection.py": ["lookup", "gloss", "senses", "change", "serve", "train"],
    "cli/dictionary.py": ["dictionary add"],
    "server/guard.py": ["serve"],
    "paper/semgen/reproduce.py": ["reproduce"],
    "training/dwe.py": ["disentangle"],
    **{f"training/{name}.py": ["train"] for name in ("arguments", "corpus", "generator", "resuming", "starting_point")},
    # These add their advice only where the options are. The test below shows that.
    "data/tables/headers.py": TABLE_COMMANDS,
    "data/tables/reading.py": TABLE_COMMANDS,
    "data/vectors/reading.py": ["explain", "disentangle"],
}
OF_RECIPES = ("hub/bundling.py", "training/sense_trainer.py")  # No command of `semgen` runs them.


def flags_in_messages(file):
    """Those in sentences, but not in docstrings, help texts or quoted commands."""
    tree = ast.parse(file.read_bytes())
    skipped = [
        node.value for node in ast.walk(tree) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    ]
    functions = [node for node in ast.walk(tree) if getattr(node, "name", "") == "add_commands"]
    skipped += [inner for function in functions for inner in ast.walk(function)]
    texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in skipped]
    sentences = [text for text in texts if isinstance(text, str) and " " in text and not text.startswith("  ")]
    return {flag for text in sentences if "--repo-type" not in text for flag in flags_in("".join(text.split("`")[::2]))}


def test_every_flag_in_a_message_exists_on_each_command_that_shows_it():
    named = {file.relative_to(PACKAGE).as_posix(): flags_in_messages(file) for file in PACKAGE.rglob("*.py")}
    for module, flags in named.items():
        if flags and module not in OF_RECIPES and not module.startswith("recipes/"):
            for command in SHOWN_BY[module]:
                others = flags_of("use") if module == "cli/generate.py" else set()
                assert flags <= flags_of(*command.split()) | others, (module, command)


@pytest.mark.parametrize(
    ("command", "is_advised"),
    [
        (["define", "--input"], True),
        (["senses"], True),
        (["define", "owl", "--dictionary"], False),
        (["gloss", "--text", "An owl.", "--dictionary"], False),
    ],
)
def test_column_options_are_advised_only_for_the_table_that_they_apply_to(semgen, tmp_path, command, is_advised):
    (tmp_path / "a.csv").write_text("owl,a bird\nbat,a mammal\n")
    status, _, errors = semgen(*command, tmp_path / "a.csv", "--model", "small")
    assert status == 2 and "has no header" in errors and ("--word-column" in errors) == is_advised


@pytest.fixture(scope="module")
def use():
    return pipeline("usage-generation", model=semgen_hf.checkpoint("small"))


@pytest.mark.parametrize("request_", [{"word": " "}, {"word": "owl", "context": "It flew."}, {"word": "qz" * 99}])
@pytest.mark.filterwarnings("error")
def test_a_visitor_of_the_demo_is_advised_only_what_a_form_allows(use, request_):
    with pytest.raises((ValueError, UserWarning)) as caught:
        use(request_)
    shown = for_visitors(str(caught.value))
    assert not any(word in shown for word in ("span", "vector", "max_new_tokens")) and shown.count(". ") == 1


@pytest.mark.slow
def test_an_unknown_word_is_marked_in_results_files_and_the_terminal(semgen, use, tmp_path):
    inputs = ["blorptang", "violins", "ice cream", {"word": "blorptang", "vector": [0.1] * 300}]
    assert [best.get("unknown_word") for best, *_ in use(inputs)] == [True, None, None, None]
    for command in ("define", "use"):
        assert semgen(command, "blorptang", "--model", "small")[1].startswith("The model does not know this word")
    (tmp_path / "words.txt").write_text("blorptang\nviolin\n")
    _, output, errors = semgen("use", "--input", tmp_path / "words.txt", "--model", "small")
    assert [json.loads(line)["unknown_word"] for line in output.splitlines()] == [True, False] and "1 of" in errors


def test_apples_gpu_is_taken_only_by_name(monkeypatch):
    monkeypatch.setattr("torch.accelerator.is_available", lambda: True)
    monkeypatch.setattr("torch.accelerator.current_accelerator", lambda: torch.device("mps"))
    monkeypatch.setattr("torch.accelerator.device_count", lambda: 1)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    monkeypatch.setattr("transformers.pipelines.base.is_torch_mps_available", lambda: True)
    assert (choose_device(None).type, choose_device("mps").type) == ("cpu", "mps")
    assert pipeline("usage-generation", model=semgen_hf.checkpoint("small")).device.type == "cpu"
    assert read_recipe("small-definition").training.use_cpu


@pytest.mark.slow
def test_an_offline_run_leaves_nothing_in_an_empty_home_but_our_cache(tmp_path):
    # ONNX Runtime keeps quiet where it sees a variable such as CI, so the run gets next to none.
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "semgen_hf", "define", "owl", "--model", "small"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert any(file.name == "graph.onnx" for file in files)
    assert [file for file in files if "semgen-hf" not in file.parts] == []


@pytest.mark.slow
def test_the_users_own_choice_on_telemetry_stands():
    program = "import os, semgen_hf.onnx_engine; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    run = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"ORT_DISABLE_TELEMETRY": "0"}, capture_output=True
    )
    assert run.stdout.strip() == b"0"
