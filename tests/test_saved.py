"""Checkpoints as earlier releases saved them must still load and give the same output.

Never regenerate a folder in tests/saved. A new format or class gets a new folder, with its own expected.json.
"""

import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, AutoProcessor

from semgen_hf.data.fingerprint import Fingerprint
from semgen_hf.data.provenance import Provenance

SAVED = Path(__file__).parent / "saved"
QUERY = {"word": ["mouse", "Zyzzyva"], "context": ["Two mice ate the cheese.", None]}


def outputs_of(folder):
    """Run it from tests/saved, where the checkpoints find their encoder and backbone."""
    model, loading = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert not any(loading.values())
    if model.config.model_type == "dwe":
        return {"numbers": model(torch.arange(8.0)).last_hidden_state.tolist(), "areas": model.areas()}
    processor = AutoProcessor.from_pretrained(folder)
    labels = {"definition": ["a small animal"] * 2, "usage": ["A mouse ran.", "a Zyzzyva"]}
    scored = model(**processor(**QUERY, **{task: labels[task] for task in model.config.tasks}))
    tokens = {task: model.generate(**processor(**QUERY), task=task, max_new_tokens=12) for task in model.config.tasks}
    return {
        "numbers": [nll for task in model.config.tasks for nll in scored[f"{task}_nll"].tolist()],
        "texts": {task: processor.batch_decode(ids, skip_special_tokens=True) for task, ids in tokens.items()},
        "knows_mouse": Fingerprint.of_checkpoint(folder).has_word("mouse"),
        "data": Provenance.of_checkpoint(folder).data,
    }


@pytest.mark.parametrize("name", ["format-1/semgen", "format-1/semgen_lm", "format-1/baseline", "format-1/dwe"])
def test_a_saved_checkpoint_gives_its_recorded_output(monkeypatch, name):
    monkeypatch.chdir(SAVED)
    expected = json.loads(Path(name, "expected.json").read_bytes())
    assert outputs_of(name) == expected | {"numbers": pytest.approx(expected["numbers"], rel=1e-3, abs=1e-4)}
