"""Two real CPU processes on loopback, as one node and as two."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ENTRIES, write_jsonl
from safetensors.torch import load_file
from torch.testing import assert_close

from semgen_hf.cli import main
from semgen_hf.training.arguments import BUNDLED_RECIPES

pytestmark = pytest.mark.slow

# One launch runs several commands, since starting is what takes the time. Each rank notes the rows that it generates.
WORKER = """
import atexit, contextlib, json, os, sys
import torch.distributed
from semgen_hf.cli import main
from semgen_hf.modeling.search import Search

rank, rows, start = os.environ["RANK"], [], Search.__init__
Search.__init__ = lambda self, *args, **kwargs: rows.extend(q.context for q in args[2]) or start(self, *args, **kwargs)
atexit.register(lambda: torch.distributed.is_initialized() and os._exit(3))  # The group must be gone by then.
notes = {}
for name, command in json.loads(sys.argv[1]).items():
    with open(f"{name}.{rank}.out", "w") as output, contextlib.redirect_stdout(output):
        notes[name] = {"status": main(command), "rows": rows.copy()}
    rows.clear()
notes["world"] = torch.distributed.get_world_size() if torch.distributed.is_initialized() else None
with open(f"notes.{rank}.json", "w") as file:
    json.dump(notes, file)
"""
# Seven rows do not divide between two processes, and the tasks' token counts differ from row to row.
UNEVEN = [entry | {"usage" if i % 3 else "definition": None} for i, entry in enumerate(ENTRIES)]
SCORED = [*ENTRIES, ENTRIES[0] | {"context": "A steep bank."}]
ROWS = [{"id": i, "word": entry["word"], "context": f"{entry['context']} {i}"} for i, entry in enumerate(ENTRIES * 2)]
ROWS[4]["span"] = [90, 99]
ACCELERATE = f"accelerate.commands.launch --main_process_port {{port}} --config_file {BUNDLED_RECIPES}/accelerate"
# With a GPU config, accelerate starts torchrun. So the two nodes test both our config and torchrun's own flags.
LAYOUTS = {
    "one node": [f"{ACCELERATE}/multi_gpu.yaml"],
    "two nodes": [
        f"{ACCELERATE}/multi_node.yaml --num_processes 2 --main_process_ip 127.0.0.1 --machine_rank 0",
        "torch.distributed.run --nnodes 2 --node_rank 1 --master_addr 127.0.0.1 --master_port {port}",
    ],
}
ONE_PLAIN_STEP = "--max_steps 1 --optim sgd --learning_rate 1 --max_grad_norm 0 --load_best_model_at_end false"


def launch(folder, launchers, commands):
    """Each launcher is a node."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / "worker.py").write_text(WORKER)
    commands = {name: [str(word) for word in command] for name, command in commands.items()}
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}

    def run(launcher):
        command = [sys.executable, "-m", *launcher.format(port=port).split(), "worker.py", json.dumps(commands)]
        return subprocess.run(
            command, env=os.environ | loopback, cwd=folder, capture_output=True, text=True, timeout=600
        )

    with ThreadPoolExecutor() as nodes:
        for process in nodes.map(run, launchers):
            assert process.returncode == 0, process.stderr[-6000:]
    return [json.loads((folder / f"notes.{rank}.json").read_text()) for rank in range(2)]


@pytest.fixture(scope="module", params=LAYOUTS)
def layout(request):
    return request.param


@pytest.fixture(scope="module")
def folder(layout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    for name, rows in {"uneven": UNEVEN, "scored": SCORED, "rows": ROWS}.items():
        write_jsonl(folder / f"{name}.jsonl", rows)
    return folder


def training(folder, recipe, start, name, batch_size):
    data = ["--train_file", folder / "uneven.jsonl", "--validation_file", folder / "scored.jsonl"]
    sizes = ["--per_device_train_batch_size", batch_size, "--per_device_eval_batch_size", 2]
    return [
        "train",
        recipe,
        "--model_name_or_path",
        start,
        "--output_dir",
        folder / name,
        *data,
        *sizes,
        *ONE_PLAIN_STEP.split(),
    ]


@pytest.fixture(scope="module")
def untrained(recipe, lm_recipe, tmp_path_factory):
    starts = {name: (file, tmp_path_factory.mktemp(name)) for name, file in {"gru": recipe, "lm": lm_recipe}.items()}
    for file, start in starts.values():
        assert main(["train", str(file), "--output_dir", str(start), "--max_steps", "2"]) == 0
    return starts


@pytest.fixture(scope="module")
def launched(layout, folder, untrained, trained):
    commands = {name: [*training(folder, *run, name, 3), "--ddp_backend", "gloo"] for name, run in untrained.items()}
    commands["define"] = ["define", "--input", "rows.jsonl", "--output", "out.jsonl", "--model", trained]
    commands["define"] += ["--device", "cpu"]
    (folder / "prose.txt").write_text("\n".join(entry["usage"] for entry in ENTRIES))
    commands["pretrain"] = ["train", untrained["gru"][0], "--pretrain_file", "prose.txt", "--output_dir", "warm"]
    commands["pretrain"] += ["--ddp_backend", "gloo"]
    commands["evaluate"] = evaluation(folder, trained)
    return launch(folder, LAYOUTS[layout], commands)


def evaluation(folder, trained):
    command = ["evaluate", "--data", folder / "scored.jsonl", "--model", trained, "--device", "cpu", "--json"]
    return [*command, "--no-controls", "--scoring-models"]


@pytest.mark.parametrize("name", ["gru", "lm"])
def test_two_processes_take_the_step_of_one_and_count_each_validation_row_once(
    semgen, folder, untrained, launched, name
):
    assert [(notes["world"], notes[name]["status"]) for notes in launched] == [(2, 0)] * 2
    status, output, _ = semgen(*training(folder, *untrained[name], f"{name}-alone", 6))
    runs = (untrained[name][1], folder / f"{name}-alone", folder / name)
    start, alone, together = (load_file(run / "model.safetensors") for run in runs)
    assert status == 0 and max((alone[key] - start[key]).abs().max() for key in start) > 0.01
    assert_close(together, alone, atol=1e-4, rtol=1e-4)
    shared = json.loads((folder / f"{name}.0.out").read_text())
    assert shared["eval_perplexity"] == pytest.approx(json.loads(output)["eval_perplexity"], rel=1e-3)


def test_two_processes_pretrain_and_then_train(folder, launched):
    assert [notes["pretrain"]["status"] for notes in launched] == [0, 0]
    states = [json.loads((folder / name / "trainer_state.json").read_text()) for name in ("warm/pretrained", "warm")]
    assert [state["global_step"] for state in states] == [1, 4]


def test_define_shares_the_rows_and_repeats_loses_or_reorders_none(semgen, folder, trained, launched):
    first, second = (notes["define"] for notes in launched)
    assert (first["status"], len(first["rows"]), len(second["rows"])) == (1, 6, 5)
    assert sorted(first["rows"] + second["rows"]) == sorted(row["context"] for row in ROWS if "span" not in row)

    alone = semgen("define", "--input", folder / "rows.jsonl", "--model", trained)[1].splitlines()
    together = (folder / "out.jsonl").read_text().splitlines()
    for ours, theirs in zip(map(json.loads, together), map(json.loads, alone), strict=True):
        assert ours == theirs | {"score": pytest.approx(theirs["score"], abs=1e-4)}


def test_evaluate_gives_one_report_and_the_same_as_one_process(semgen, folder, trained, launched):
    assert [len(rank["evaluate"]["rows"]) for rank in launched] == [4, 3]
    together = json.loads((folder / "evaluate.0.out").read_text())
    alone = json.loads(semgen(*evaluation(folder, trained))[1])
    assert (together["outputs"], together["signature"]) == (alone["outputs"], alone["signature"])
    assert not (folder / "evaluate.1.out").read_text()
