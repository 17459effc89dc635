"""Checkpoints and dictionary stores as earlier releases saved them must still load and give the same output.

Never regenerate a folder in tests/saved. A new format or class gets a new folder, with its own expected.json.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
import torch
from conftest import verdict_on
from transformers import AutoModel, AutoProcessor

from semgen_hf import Explainer
from semgen_hf.chat.reader import ChatJudgeConfig
from semgen_hf.dictionaries.installed import open_stores
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.hub.fingerprint import Fingerprint
from semgen_hf.hub.provenance import Provenance
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.lookup.reading_judge import ReadingJudge

SAVED = Path(__file__).parent / "saved"
QUERY = {"word": ["mouse", "Zyzzyva"], "context": ["Two mice ate the cheese.", None]}
NAMES = sorted(file.parent.relative_to(SAVED).as_posix() for file in SAVED.glob("format-*/*/expected.json"))
WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["semgen_hf"] = None  # Importing it now fails.
from transformers import AutoModel, AutoProcessor

query, texts = json.loads(sys.argv[1]), []
for folder in sys.argv[2:]:
    model, processor = (auto.from_pretrained(folder, trust_remote_code=True) for auto in (AutoModel, AutoProcessor))
    tokens = {task: model.generate(**processor(**query), task=task, max_new_tokens=12) for task in model.config.tasks}
    texts.append({task: processor.batch_decode(ids, skip_special_tokens=True) for task, ids in tokens.items()})
print(json.dumps(texts))
"""


def outputs_of(folder):
    """Return what the checkpoint computes. Call this in tests/saved, where it finds its encoder and backbone."""
    model, loading = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert not any(loading.values())
    if model.config.model_type == "dwe":
        return {"numbers": model(torch.arange(8.0)).last_hidden_state.tolist(), "areas": model.areas()}
    processor = AutoProcessor.from_pretrained(folder)
    if model.config.model_type == "sense_judge":
        senses = [{"definition": "a small animal", "pos": "noun", "labels": ["dated"]}, {"definition": "a tool"}]
        return {"numbers": model(**processor(QUERY["context"][:1], [(4, 8)], [senses])).logits.flatten().tolist()}
    if model.config.model_type == "sense_encoder":
        return {"numbers": model(**processor(**QUERY, gloss=["a small animal", "a tool"])).logits.flatten().tolist()}
    labels = {"definition": ["a small animal"] * 2, "usage": ["A mouse ran.", "a Zyzzyva"]}
    scored = model(**processor(**QUERY, **{task: labels[task] for task in model.config.tasks}))
    tokens = {task: model.generate(**processor(**QUERY), task=task, max_new_tokens=12) for task in model.config.tasks}
    return {
        "numbers": [nll for task in model.config.tasks for nll in scored[f"{task}_nll"].tolist()],
        "texts": {task: processor.batch_decode(ids, skip_special_tokens=True) for task, ids in tokens.items()},
        "knows_mouse": Fingerprint.of_checkpoint(folder).has_word("mouse"),
        "data": Provenance.of_checkpoint(folder).data,
    }


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_checkpoint_gives_its_recorded_output(monkeypatch, name):
    monkeypatch.chdir(SAVED)
    expected = json.loads(Path(name, "expected.json").read_bytes())
    assert outputs_of(name) == expected | {"numbers": pytest.approx(expected["numbers"], rel=1e-3, abs=1e-4)}


@pytest.mark.slow
def test_saved_weights_write_their_recorded_text_with_todays_code_and_no_package(tmp_path):
    """The bundled checkpoints are put together in this way."""
    expected = {name: json.loads((SAVED / name / "expected.json").read_bytes()).get("texts") for name in NAMES}
    folders = [shutil.copytree(SAVED / name, tmp_path / name) for name in NAMES if expected[name]]
    for folder in folders:
        shutil.copytree(SAVED.parent.parent / "modeling", folder, dirs_exist_ok=True)
    command = [sys.executable, "-c", WITHOUT_THE_PACKAGE, json.dumps(QUERY), *folders]
    environment = os.environ | {"HF_MODULES_CACHE": str(tmp_path / "modules")}
    process = subprocess.run(command, env=environment, cwd=SAVED, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert json.loads(process.stdout) == list(filter(None, expected.values()))


def _recorded(sense):
    assert sense.pop("language") == "en"
    return sense


def contents_of(store_file):
    dictionary = Dictionary(open_stores(store_file))
    words = ["Heron", "hernz", "heronen", "cafe", "Dr", "pulling my leg"]
    senses = {word: [_recorded(asdict(sense)) for sense in dictionary.senses(word)] for word in words}
    return json.loads(json.dumps({"about": asdict(dictionary.stores[0].about), "senses": senses}))


@pytest.mark.parametrize("file", sorted(SAVED.glob("store-*/*.sqlite")), ids=lambda file: file.parent.name)
def test_a_saved_dictionary_store_gives_its_recorded_senses(file):
    expected = json.loads(file.with_name("senses.json").read_bytes())
    assert all(expected["senses"].values()) and contents_of(file) == expected


def test_a_saved_chat_judge_weighs_its_models_answer_as_it_did():
    config = ChatJudgeConfig.of(SAVED / "chat-judge-1")
    first = verdict_on("bank", [Sense("bank", "a slope"), Sense("bank", "a firm")], 0.5, 0.5)
    first = first._replace(probabilities=torch.tensor([0.5, 0.5]))

    def reader(queries, shortlists):
        return [torch.tensor([0.5, 0.25, 0.25]).log()]

    reader.calibration = config.calibration
    [verdict] = ReadingJudge(lambda: reader).reconsider([first])
    assert config.model == "a-model"
    assert [*verdict.probabilities.tolist(), verdict.listed] == pytest.approx([0.269, 0.731, 0.731], abs=1e-3)


def test_saved_areas_of_hidden_states_find_their_model_and_layer_and_keep_their_classifiers(monkeypatch):
    monkeypatch.chdir(SAVED)
    logits = AutoModel.from_pretrained("state-areas-1")(torch.arange(32.0) / 8).logits
    assert logits.tolist() == pytest.approx([1.8475, 4.2027], abs=1e-3)
    result = Explainer(dwe="state-areas-1")("mouse", context="Two mice ate the cheese.")
    assert result["layer"] == 1 and list(result["areas"]) == ["food", "animal", "unseen"]
