import json
import os
import struct
import subprocess
import sys

import pytest
import torch
from conftest import ENTRIES, INFLECTIONS, SIZE, TINY, column
from torch.testing import assert_close
from transformers import AutoModel, AutoProcessor, pipeline

from semgen_hf import BaselineConfig, BaselineModel, BaselineProcessor
from semgen_hf.data.vectors.adagram import read_adagram
from semgen_hf.data.vectors.prototypes import fit_senses
from semgen_hf.modeling.configuration_baseline import BASELINES
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.word_table import WordTable

SIZES = {"hidden_size": 24, "char_embedding_size": 4, "char_kernel_sizes": [2], "char_channels": [3], "dropout": 0.0}
RIVER, MONEY = Query("bank", "river bank", (6, 10)), Query("bank", "bank money", (0, 4))


def write_adagram(path):
    """Three words under one node. "river" lies on its 0 side, which the first of bank's two senses predicts."""
    words = {"bank": [(1, [3, 0]), (2, [-3, 1])], "river": [(1, [1, 1])], "money": [(1, [2, 2])]}
    content = b"3 2 2\n0.1 0.0\n2\n" + struct.pack("<3q", 9, 5, 5) + struct.pack("6b", -1, -1, 0, -1, 1, -1)
    content += struct.pack("<6i", *[1, 0] * 3) + struct.pack("<6f", 6, 3, 5, 0, 5, 0) + struct.pack("<6f", 1, *[0] * 5)
    for word, senses in words.items():
        content += f"{word}\n{len(senses)}\n".encode()
        content += b"".join(f"{number}\n".encode() + struct.pack("<2f", *vector) + b"\n" for number, vector in senses)
    path.write_bytes(content)
    return path


@pytest.fixture(scope="module")
def baseline_processor(processor, table, tmp_path_factory):
    baseline = BaselineProcessor(processor.tokenizer, table, Inflections(INFLECTIONS))
    baseline.sense_table = read_adagram(write_adagram(tmp_path_factory.mktemp("adagram") / "model"))
    return baseline


@pytest.fixture(params=BASELINES)
def model(request, processor):
    torch.manual_seed(0)
    sizes = SIZES | {"vocab_size": len(processor.tokenizer), "embedding_size": SIZE, "sense_size": 2}
    model = BaselineModel(BaselineConfig(baseline=request.param, **sizes)).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(std=0.5)
    return model


def by_the_equations(model, inputs, tokens):
    """One row's logits, a step at a time."""
    name, vector = model.config.baseline, inputs["word_embeds"][0]
    told = vector
    if name == "s_g_ch":
        told = torch.cat([vector, model.encoder.characters(inputs["char_ids"])[0]])
    elif name == "s_i_attention":
        mask = model.encoder.mask
        told = vector * mask.output(mask.hidden(mask.embed_tokens(inputs["input_ids"][0])).tanh().mean(0)).sigmoid()
    elif name == "s_i_adaptive":
        told = inputs["sense_embeds"][0]
    state, logits = None, []
    for x in (vector, *model.embed_tokens(tokens)):
        [h], state = model.gru((torch.cat([x, told]) if name.startswith("s_i") else x)[None], state)
        if name == "s_h":
            h = model.mix.mix(torch.cat([told, h])).tanh()
        elif name.startswith("s_g"):
            z, r = (gate(torch.cat([told, h])).sigmoid() for gate in (model.mix.update, model.mix.reset))
            h = (1 - z) * h + z * model.mix.mix(torch.cat([r * told, h])).tanh()
        logits.append(model.head(h))
    return torch.stack(logits[1:])


def test_a_padded_batch_follows_the_equations(model, baseline_processor):
    rows = {name: column(name) for name in ("word", "context", "definition")}
    logits = model(**baseline_processor(**rows)).logits
    for row in range(len(ENTRIES)):
        inputs = baseline_processor(**{name: values[row : row + 1] for name, values in rows.items()})
        tokens = torch.tensor([model.config.decoder_start_token_id, *inputs["labels"][0, :-1]])
        assert_close(logits[row, : len(tokens)], by_the_equations(model, inputs, tokens), atol=1e-4, rtol=1e-4)


def test_only_gadetskys_models_read_the_context(model, baseline_processor):
    batch = baseline_processor(word=["bank"] * 2, context=[RIVER.context, MONEY.context], definition=["a firm"] * 2)
    river, money = model(**batch).definition_nll
    assert torch.allclose(river, money) != (model.config.baseline in ("s_i_attention", "s_i_adaptive"))


def test_it_generates_the_same_after_saving_and_without_its_cache(model, baseline_processor, tmp_path):
    model.save_pretrained(tmp_path)
    baseline_processor.save_pretrained(tmp_path)
    rows, settings = {"word": column("word"), "context": column("context")}, {"num_beams": 3, "max_new_tokens": 6}
    loaded = AutoModel.from_pretrained(tmp_path).generate(**AutoProcessor.from_pretrained(tmp_path)(**rows), **settings)
    assert_close(loaded, model.generate(**baseline_processor(**rows), **settings, use_cache=False))


@pytest.mark.slow
def test_a_baseline_trains_from_a_recipe_and_tells_senses_apart(semgen, recipe, tmp_path):
    settings = json.loads(recipe.read_text()) | {"baseline": "s_i_attention", "variant": "definition", "max_steps": 150}
    del settings["context_hidden_size"], settings["attention_size"]
    (tmp_path / "recipe.yaml").write_text(json.dumps(settings | {"eval_steps": 150, "save_steps": 150}))
    assert semgen("train", tmp_path / "recipe.yaml", "--output_dir", tmp_path / "run")[0] == 0
    define = pipeline("definition-generation", model=str(tmp_path / "run"), num_beams=1)
    assert [best["generated_text"] for [best] in define(ENTRIES)] == column("definition")


@pytest.mark.slow
def test_a_baseline_with_senses_runs_without_the_package(recipe, semgen, tmp_path):
    settings = {key: value for key, value in json.loads(recipe.read_text()).items() if key not in TINY}
    (tmp_path / "recipe.yaml").write_text(json.dumps(settings | SIZES | {"baseline": "s_i_adaptive"}))
    options = ["--variant", "definition", "--sense_vectors", write_adagram(tmp_path / "adagram")]
    assert semgen("train", tmp_path / "recipe.yaml", "--output_dir", tmp_path / "run", *options)[0] == 0
    script = (
        "import sys; sys.modules['semgen_hf'] = None; from transformers import pipeline\n"
        "print(pipeline('definition-generation', 'run', trust_remote_code=True)('bank')[0]['generated_text'])"
    )
    env = os.environ | {"HF_MODULES_CACHE": str(tmp_path / "modules")}
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert process.stdout == semgen("define", "bank", "--model", tmp_path / "run")[1] != "", process.stderr


def test_adagrams_context_selects_the_sense_and_its_prior_decides_without_one(baseline_processor):
    queries = [RIVER, MONEY, Query("bank", "bank", (0, 4)), Query("mouse", "mouse", (0, 5))]
    assert baseline_processor.encode(queries)["sense_embeds"].tolist() == [[3, 0], [-3, 1], [3, 0], [0, 0]]


@pytest.mark.parametrize("length", [0, 4, 30, 100, -6])
def test_a_cut_adagram_file_is_refused(tmp_path, length):
    file = write_adagram(tmp_path / "model")
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(ValueError, match="no AdaGram model, or is cut short"):
        read_adagram(file)


def test_fitted_prototypes_move_towards_their_contexts():
    torch.manual_seed(0)
    table = WordTable(["bank", "river", "reeds", "money", "loan"], 3 * torch.eye(5))
    senses = fit_senses(["river bank reeds", "loan bank money"] * 20, table, count=2)
    by_river, by_money = (senses.select(query, table.vector("bank")) for query in (RIVER, MONEY))
    assert by_river[1] > by_money[1] and by_money[3] > by_river[3]
