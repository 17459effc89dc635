"""The bundled checkpoints. The first run downloads the backbone."""

import json
import zlib
from pathlib import Path

import pytest
import torch
from conftest import nearest_senses
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoProcessor, GenerationConfig, pipeline

import semgen_hf
from semgen_hf.evaluation import ContainsHeadword, Loops
from semgen_hf.hub.bundled import BUNDLE, bundled_names
from semgen_hf.hub.bundling import bundle
from semgen_hf.inference.writer import Writer
from semgen_hf.modeling.queries import Query

WORDS = ["go", "mouse", "ice cream", "give up", "quickly", "Zyzzyva", "café", "antidisestablishmentarianism"]


@pytest.fixture(scope="module")
def define():
    return pipeline("definition-generation", model=semgen_hf.checkpoint("base"))


@pytest.mark.slow
@pytest.mark.parametrize("given", ["context", "sense"])
def test_base_defines_a_word_by_its_context_and_a_vector_by_its_sense(define, given):
    contexts = ["She keeps her savings in the bank.", "We fished from the muddy bank of the river."]
    queries = [define.processor.query("bank", context) for context in contexts]
    if given == "sense":
        senses = define.processor.encode(queries)["contextual_embeds"][:, -1]
        queries = [Query(vector=define.processor.word_table.vector("bank"), sense=sense) for sense in senses]
    texts = [found[0]["generated_text"] for found in define(queries)]
    assert nearest_senses(texts, ["a firm that keeps money", "the land beside a river"]) == [0, 1]


@pytest.mark.slow
def test_an_area_steers_the_definition_of_a_bare_vector(define):
    layer, turkey = define.model.encoder.dwe, define.processor.word_table.vector("turkey")
    results = define([{"vector": layer.view(turkey, area)} for area in ("animal", "location")])
    assert nearest_senses([found[0]["generated_text"] for found in results], ["a bird", "a country"]) == [0, 1]


@pytest.mark.slow
def test_a_whole_vector_of_several_senses_gets_no_vague_definition():
    writer, senses = Writer("base"), ["a thing of some kind", "a large bird", "meat that is eaten", "a country"]
    assert nearest_senses([writer.closest_definition(writer.word_table.vector("turkey"))], senses) != [0]


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"num_beams": 1}, {"do_sample": True}], ids=str)
def test_smalls_usages_have_their_word_and_do_not_loop(settings):
    use = pipeline("usage-generation", model=semgen_hf.checkpoint("small"))
    torch.manual_seed(0)
    texts = [result[0]["generated_text"] for result in use(WORDS, **settings)]
    assert (
        ContainsHeadword(use.processor.inflections).compute(predictions=texts, words=WORDS)["contains_headword"] == 100
    )
    assert Loops().compute(predictions=texts)["loops"] == 0


def test_dwe_is_orthogonal_and_tells_senses_apart():
    model, index = AutoModel.from_pretrained(semgen_hf.checkpoint("dwe")), semgen_hf.AreaIndex()
    torch.testing.assert_close(model.rotation.T @ model.rotation, torch.eye(300), atol=1e-5, rtol=0)
    assert list(model.areas()) == ["artifact", "location", "animal", "adjective", "adverb", "unseen"]
    assert "chicken" in dict(index.neighbors("turkey", "animal"))
    assert "hungary" in dict(index.neighbors("turkey", "location"))


@pytest.mark.slow
def test_each_model_has_a_card_and_packed_together_they_stay_within_95_mb():
    cards = {card.stem for card in (Path(__file__).parents[2] / "model_cards").glob("*.md")}
    assert set(bundled_names()) <= cards
    assert sum(len(zlib.compress(file.read_bytes(), 1)) for file in BUNDLE.rglob("*.*")) < 95e6


def test_large_is_an_adapter_that_carries_the_sense_encoder_and_is_calibrated():
    folder = Path(semgen_hf.checkpoint("large"))
    config, processor = AutoConfig.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    assert config.tasks == ("definition", "usage") and config.backbone_revision and config.confidence_weights["plain"]
    assert processor.contextual_encoder.is_carried
    with torch.device("meta"):  # So the backbone is not downloaded.
        trained = {
            name: weight.shape
            for name, weight in semgen_hf.SemGenLMModel(config).named_parameters()
            if weight.requires_grad
        }
    assert {name: weight.shape for name, weight in load_file(folder / "model.safetensors").items()} == trained


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_larges_settings_write_both_tasks_on_a_tiny_backbone(tmp_path, engine):
    folder = semgen_hf.checkpoint("large")
    config, processor = AutoConfig.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    sizes = {"hidden_size": 64, "head_dim": 16, "num_attention_heads": 4, "num_key_value_heads": 4}
    sizes |= {"intermediate_size": 128, "num_hidden_layers": 2, "initializer_range": 0.3}
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(AutoConfig.for_model(**config.backbone_settings | sizes)).save_pretrained(tmp_path)
    config.update({"backbone_model": str(tmp_path), "backbone_revision": None, "backbone_settings": None})
    model = semgen_hf.SemGenLMModel(config).eval()
    model.generation_config = GenerationConfig.from_pretrained(folder)
    row = {"word": "violin", "context": "She played the violin."}
    [definition], [usage] = (
        pipeline(f"{task}-generation", model=model, processor=processor, engine=engine)(row) for task in config.tasks
    )
    assert definition["generated_text"].strip() and "violin" not in definition["generated_text"]
    assert 0 < definition["confidence"] < 1 and "violin" in usage["generated_text"].lower()


def test_a_damaged_cache_folder_is_assembled_again(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    folder = Path(semgen_hf.checkpoint("dwe"))
    files = {file: file.read_bytes() for file in folder.glob("[!.]*")}
    (folder / "word_table.safetensors").unlink()
    (folder / "model.safetensors").write_bytes(files[folder / "model.safetensors"][:-4] + b"oops")
    (folder / "config.json").write_text("{")
    assert tmp_path in folder.parents and semgen_hf.checkpoint("dwe") == str(folder)
    assert files == {file: file.read_bytes() for file in folder.glob("[!.]*")}


def test_bundling_halves_the_weights_and_refuses_another_word_table(trained, tmp_path):
    bundle(Path(trained), "tiny", half=True, destination=tmp_path)
    original, bundled = AutoModel.from_pretrained(trained), AutoModel.from_pretrained(tmp_path / "tiny")
    torch.testing.assert_close(bundled.state_dict(), original.half().float().state_dict())
    with pytest.raises(ValueError, match="differs from the bundled"):
        bundle(Path(semgen_hf.checkpoint("dwe")), "dwe", half=False, destination=tmp_path)


def test_int8_weights_load_nearly_as_they_were(encoder, tmp_path, monkeypatch):
    original = semgen_hf.SenseEncoderModel.from_encoder(encoder)
    original.save_pretrained(tmp_path / "run")
    bundle(tmp_path / "run", "senses", half=False, destination=tmp_path, int8=True)
    stored = load_file(tmp_path / "senses/model.int8.safetensors")
    assert {stored[name].dtype for name, weight in original.named_parameters() if weight.ndim == 2} == {torch.int8}

    (tmp_path / "inflections.json").write_text("{}")
    monkeypatch.setattr("semgen_hf.hub.bundled.BUNDLE", tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    loaded = AutoModel.from_pretrained(semgen_hf.checkpoint("senses")).state_dict()
    for name, weight in original.state_dict().items():
        torch.testing.assert_close(loaded[name], weight, rtol=0, atol=float(weight.abs().max()) / 200)


@pytest.mark.slow
def test_confidence_is_high_for_a_plain_word_and_low_for_an_invented_or_unsettled_one(define):
    contexts = {"violin": "She played the violin in the orchestra.", "blorptang": "He lost his blorptang on the bus."}
    rows = [{"word": word, "context": context} for word, context in (contexts | {"set": "It was set."}).items()]
    assert [best["confidence"] > 0.5 for best, *_ in define(rows)] == [True, False, False]


def test_the_command_warns_of_a_low_confidence_and_a_file_gets_a_column(semgen, tmp_path):
    status, output, errors = semgen("define", "blorptang", "--model", "small", "--json")
    assert status == 0 and f"its confidence is {json.loads(output)['confidence']:.2f}" in errors
    (tmp_path / "words.csv").write_text("word\nblorptang\n")
    _, output, errors = semgen("define", "--input", tmp_path / "words.csv", "--model", "small")
    assert json.loads(output)["confidence"] < 0.5 and "confidence is low in 1 of the rows" in errors
