"""The exported `small` and sense encoder, through the example that comes with them."""

import json
import subprocess
import sys

import pytest
from transformers import AutoModel, AutoProcessor, pipeline

import semgen_hf
from semgen_hf.cli import main

ROWS = [
    ("mouse", "Two mice ate the cheese."),
    ("go", "Go!"),
    ("blorptang", "He wore a blorptang on his head, as all the others in the village did on that day of the year."),
    ("reluctantly", "She left, reluctantly."),
]
GLOSSES = ["a small rodent", "a device that moves the pointer on a computer's screen"]
WITHOUT_PYTORCH = """
import json, sys
sys.modules |= dict.fromkeys(["torch", "transformers", "semgen_hf"])  # Importing them now fails.
import example

rows, glosses = map(json.loads, sys.argv[1:])
print(json.dumps([[example.define(*row) for row in rows], [example.cosine(*rows[0], gloss) for gloss in glosses]]))
"""


@pytest.mark.slow
def test_the_example_gives_the_same_greedy_text_and_cosines(tmp_path):
    assert main(["export", "--onnx", str(tmp_path)]) == 0
    command = [sys.executable, "-c", WITHOUT_PYTORCH, json.dumps(ROWS), json.dumps(GLOSSES)]
    process = subprocess.run(
        command, cwd=tmp_path, env={"HOME": str(tmp_path / "home")}, capture_output=True, text=True
    )
    assert (process.returncode, process.stderr) == (0, "") and not (tmp_path / "home").exists()  # No telemetry
    texts, cosines = json.loads(process.stdout)

    define = pipeline("definition-generation", model=semgen_hf.checkpoint("small"), num_beams=1)
    assert texts == [define({"word": word, "context": context})[0]["generated_text"] for word, context in ROWS]
    model, processor = (auto.from_pretrained(semgen_hf.checkpoint("senses")) for auto in (AutoModel, AutoProcessor))
    logits = model(**processor(*ROWS[0], gloss=[f"mouse: {gloss}" for gloss in GLOSSES])).logits[0]
    assert cosines == pytest.approx((logits / model.config.sharpness).tolist(), abs=1e-4)


def test_another_kind_of_model_or_a_folder_in_use_is_refused(semgen, tmp_path):
    assert "of type 'semgen'" in semgen("export", "--onnx", tmp_path, "--model", "base")[2]
    (tmp_path / "example.py").write_text("mine")
    assert "holds other files" in semgen("export", "--onnx", tmp_path)[2]
    assert (tmp_path / "example.py").read_text() == "mine"
