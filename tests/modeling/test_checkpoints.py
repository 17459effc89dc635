import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from conftest import ENTRIES, column
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoProcessor

import semgen_hf
from semgen_hf import DWEConfig, DWEModel, SemGenModel, SemGenProcessor

WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["semgen_hf"] = sys.modules["lemminflect"] = None  # Importing them now fails.
import torch
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoProcessor, pipeline

folder, dwe, rows = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
processor = AutoProcessor.from_pretrained(folder, trust_remote_code=True)
inputs = processor(word=[row["word"] for row in rows], context=[row["context"] for row in rows])
results = {}
for auto in (AutoModel, AutoModelForSeq2SeqLM):
    tokens = auto.from_pretrained(folder, trust_remote_code=True).generate(**inputs, num_beams=2)
    results[auto.__name__] = processor.batch_decode(tokens, skip_special_tokens=True)
for task in ("definition", "usage"):
    generator = pipeline(f"{task}-generation", model=folder, trust_remote_code=True)
    results[task] = [candidates[0]["generated_text"] for candidates in generator(rows)]
results["target"] = processor.query("go", "<i>Ago</i>, they won\u2019t go").span
rotated = AutoModel.from_pretrained(dwe, trust_remote_code=True)(inputs_embeds=torch.ones(12))
print(json.dumps(results | {"dwe": rotated.last_hidden_state.tolist()}))
"""


@pytest.mark.parametrize("variant", ["definition", "usage", "parallel", "hir_du", "hir_ud"])
@pytest.mark.parametrize("auto", [AutoModel, AutoModelForSeq2SeqLM])
def test_the_auto_classes_load_what_was_saved(make_model, tmp_path, variant, auto):
    model = make_model(variant=variant)
    model.save_pretrained(tmp_path)
    loaded = auto.from_pretrained(tmp_path)
    assert type(loaded) is SemGenModel and loaded.config.variant == variant
    assert_close(loaded.state_dict(), model.state_dict())


def test_only_the_decoders_embeddings_are_frozen_after_loading(make_model, tmp_path):
    make_model().save_pretrained(tmp_path)
    parameters = AutoModel.from_pretrained(tmp_path).named_parameters()
    assert [name for name, parameter in parameters if not parameter.requires_grad] == ["embed_tokens.weight"]


def test_a_gru_that_the_checkpoint_lacks_is_initialised(make_model, tmp_path):
    make_model().save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file(
        {key: value.clone() for key, value in weights.items() if "gru" not in key}, tmp_path / "model.safetensors"
    )
    gru = AutoModel.from_pretrained(tmp_path).decoders["definition"].gru
    assert 0.05 < gru.weight_hh_l0.std() < gru.hidden_size**-0.5


def test_gru_weights_that_share_one_storage_are_saved(make_model, tmp_path):
    model = make_model()
    parameters = list(model.decoders["definition"].gru.parameters())
    # This is what cuDNN does to them.
    torch.nn.utils.vector_to_parameters(torch.nn.utils.parameters_to_vector(parameters), parameters)
    assert len({parameter.untyped_storage().data_ptr() for parameter in parameters}) == 1
    model.save_pretrained(tmp_path)
    assert_close(AutoModel.from_pretrained(tmp_path).state_dict(), model.state_dict())


def test_the_processor_survives_saving_even_over_itself(processor, batch, tmp_path):
    processor.save_pretrained(tmp_path)
    AutoProcessor.from_pretrained(tmp_path).save_pretrained(tmp_path)
    loaded = AutoProcessor.from_pretrained(tmp_path)
    assert type(loaded) is SemGenProcessor
    assert_close(dict(loaded(**{name: column(name) for name in ENTRIES[0]})), dict(batch))


def test_a_runs_checkpoints_share_one_word_table(trained):
    tables = list(Path(trained).rglob("word_table.safetensors"))
    assert len(tables) == 3 and all(table.samefile(tables[0]) for table in tables)


def test_a_newer_format_is_refused(make_model, tmp_path):
    make_model().save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": config["format_version"] + 1}))
    with pytest.raises(ValueError, match="Upgrade semgen-hf"):
        AutoConfig.from_pretrained(tmp_path)


def test_an_unknown_bundled_name_lists_the_real_ones():
    with pytest.raises(ValueError, match=r"Choose from .*small"):
        semgen_hf.checkpoint("tiny")


@pytest.mark.slow
@pytest.mark.parametrize("run", ["trained", "trained_lm"])
def test_a_trainer_checkpoint_gives_the_same_text_without_the_package(request, run, tmp_path):
    folder = max(Path(request.getfixturevalue(run)).glob("checkpoint-*"))
    dwe = DWEModel(DWEConfig(attributes=["a"], hidden_size=12))
    dwe.save_pretrained(tmp_path / "dwe")
    process = subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_PACKAGE, folder, tmp_path / "dwe", json.dumps(ENTRIES)],
        env=os.environ | {"HF_MODULES_CACHE": str(tmp_path / "modules")},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    results = json.loads(process.stdout)
    assert results["AutoModel"] == results["AutoModelForSeq2SeqLM"] == results["definition"] == column("definition")
    assert [usage.lower() for usage in results["usage"]] == [usage.lower() for usage in column("usage")]
    assert results["target"] == [16, 18]
    assert_close(torch.tensor(results["dwe"]), dwe(torch.ones(12)).last_hidden_state)
