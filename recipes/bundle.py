"""Make a trained model one of the bundled ones: `python -m semgen_hf.recipes.bundle RUN NAME`."""

import argparse
import filecmp
import json
import shutil
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

from safetensors.torch import load_file, save_file

from semgen_hf.checkpoints import BUNDLE, SHARED_FILES
from semgen_hf.data.provenance import Provenance

WEIGHTS_NAME = "model.safetensors"
# Code is added when the checkpoint is assembled, and the rest describes the run, not the model.
LEFT_OUT = ("*.py", "*.bin", "*_results.json", "trainer_state.json", "README.md", ".*")


def bundle(run: Path, name: str, half: bool, results: Sequence[Path] = (), destination: Path = BUNDLE) -> None:
    for file in filter(lambda name: (run / name).exists(), SHARED_FILES):
        if not (destination / file).exists():
            shutil.copyfile(run / file, destination / file)
        elif not filecmp.cmp(run / file, destination / file, shallow=False):
            raise ValueError(f"{run / file} differs from the bundled models'. Train with the same word vectors.")
    folder = destination / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for source in run.iterdir():
        if source.is_file() and not any(map(source.match, (*LEFT_OUT, *SHARED_FILES))):
            shutil.copyfile(source, folder / source.name)
    if results:
        reduce(Provenance.with_report, results, Provenance.of_checkpoint(run)).save(folder)
    if (tokenizer := folder / "tokenizer.json").exists():  # Its indentation is a third of its size.
        compact = json.dumps(json.loads(tokenizer.read_bytes()), ensure_ascii=False, separators=(",", ":"))
        tokenizer.write_text(compact, encoding="utf-8")
    if half:  # The config still says float32, so that is how they load. A rotation must stay orthogonal.
        weights = load_file(run / WEIGHTS_NAME)
        weights |= {key: value.half() for key, value in weights.items() if not key.endswith("dwe.rotation")}
        save_file(weights, folder / WEIGHTS_NAME, metadata={"format": "pt"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("name")
    parser.add_argument("--half", action="store_true", help="store the weights in half precision")
    parser.add_argument("--results", nargs="+", type=Path, default=(), help="output of `semgen evaluate --json`")
    bundle(**vars(parser.parse_args()))
