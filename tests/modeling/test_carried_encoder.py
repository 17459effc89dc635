"""Generators that read the context with a sense encoder, and are saved with it."""

import shutil
from pathlib import Path

import pytest
import torch
from conftest import column
from torch.testing import assert_close
from transformers import AutoModel, AutoProcessor, AutoTokenizer, pipeline

import semgen_hf
from semgen_hf.cli import main
from semgen_hf.hub.bundling import bundle

QUERY = {"word": column("word"), "context": column("context")}


@pytest.fixture(scope="module")
def senses(encoder, tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("senses"), semgen_hf.SenseEncoderModel.from_encoder(encoder)
    torch.manual_seed(0)
    for name, weight in model.named_parameters():
        if ".up." in name:
            torch.nn.init.normal_(weight, std=0.2)
    model.save_pretrained(folder)
    semgen_hf.SenseEncoderProcessor(AutoTokenizer.from_pretrained(encoder)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module", params=["gru", "lm", "warm"])
def run(request, senses, recipe, lm_recipe, trained, tmp_path_factory):
    """The encoder that it was trained with is gone."""
    folder = tmp_path_factory.mktemp("run")
    source = shutil.copytree(senses, folder / "senses")
    options = {"gru": [recipe], "lm": [lm_recipe, "--use_contextual", "true"]}
    options["warm"] = [recipe, "--model_name_or_path", trained]
    command = ["train", *options[request.param], "--contextual_model", source, "--output_dir", folder / "run"]
    assert main(list(map(str, command))) == 0
    shutil.rmtree(source)
    return folder / "run"


@pytest.mark.slow
def test_the_input_is_the_uses_vector_and_a_text_is_read_as_a_gloss(run, senses):
    processor, sense_processor = AutoProcessor.from_pretrained(run), AutoProcessor.from_pretrained(senses)
    sense_processor.inflections = processor.inflections
    expected = AutoModel.from_pretrained(senses)(**sense_processor(**QUERY, gloss=["a bird", "a firm", "a bird"]))
    assert_close(processor.contextual_encoder.sentences(["a bird", "a firm", "a bird"]), expected.gloss_embeds)
    assert_close(processor(**QUERY)["contextual_embeds"][:, -1], expected.use_embeds)
    mixed = processor(word=["bank", None], vector=[None, [0.1] * 8])["contextual_embeds"]
    assert mixed.flatten(1).any(1).tolist() == [True, False]


def test_the_model_reads_that_input(run):
    model, inputs = AutoModel.from_pretrained(run), AutoProcessor.from_pretrained(run)(**QUERY, definition=["a"] * 6)
    assert model(**inputs).loss != model(**{**inputs, "contextual_embeds": inputs["contextual_embeds"].flip(0)}).loss


def test_a_new_models_soft_token_starts_near_the_words_of_the_contexts_sense(senses, lm_recipe, tmp_path):
    options = ["--use_contextual", "true", "--contextual_model", senses, "--learning_rate", 0, "--max_steps", 1]
    assert main(list(map(str, ["train", lm_recipe, *options, "--output_dir", tmp_path]))) == 0
    model, processor = AutoModel.from_pretrained(tmp_path), AutoProcessor.from_pretrained(tmp_path)
    embed = model.get_input_embeddings().weight
    tokens = model.encoder.from_contextual(processor(**QUERY)["contextual_embeds"][:, -1])[:, -embed.shape[1] :]
    words = torch.stack([embed[ids].mean(0) for ids in processor.tokenize(column("definition"))])
    cosines = torch.cosine_similarity((tokens - tokens.mean(0))[:, None], words - words.mean(0), dim=2)
    assert cosines.diag().mean() > 0.5 > cosines.mean().abs()


def test_a_copy_of_a_plain_encoder_does_not_displace_it(run, encoder):
    with pytest.warns(UserWarning, match="carries its own sense encoder"):
        given = AutoProcessor.from_pretrained(run, contextual_model=encoder)
    assert_close(given(**QUERY)["contextual_embeds"], AutoProcessor.from_pretrained(run)(**QUERY)["contextual_embeds"])


def test_a_saved_copy_outlives_its_source(run, tmp_path):
    define = pipeline("definition-generation", model=str(shutil.copytree(run, tmp_path / "source")))
    shutil.rmtree(tmp_path / "source")
    define.save_pretrained(tmp_path / "copy")
    assert pipeline("definition-generation", model=str(tmp_path / "copy"))("bank") == define("bank")


def test_the_bundle_holds_one_sense_encoder_and_lends_it(run, senses, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="differs from the bundled sense encoder"):
        bundle(run, "tiny", half=False, destination=tmp_path)
    shutil.copytree(senses, tmp_path / "senses", ignore=shutil.ignore_patterns("*.py", "inflections.json"))
    monkeypatch.setattr("semgen_hf.hub.bundled.BUNDLE", tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    bundle(run, "tiny", half=False, destination=tmp_path)
    assert not any(map(Path.is_dir, (tmp_path / "tiny").iterdir()))
    found, expected = (AutoProcessor.from_pretrained(path)(**QUERY) for path in (semgen_hf.checkpoint("tiny"), run))
    assert_close(found["contextual_embeds"], expected["contextual_embeds"])
