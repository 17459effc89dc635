"""The sense encoder, its data and its recipe."""

import json

import pytest
import torch
from conftest import INFLECTIONS, write_jsonl
from torch.testing import assert_close
from transformers import AutoModel, AutoProcessor, AutoTokenizer

from semgen_hf import SenseEncoderModel, SenseEncoderProcessor
from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.sense_uses import SenseUses
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.recipes.sense_encoder import main

USES = {"word": ["mouse", "bank"], "context": ["Two mice ate all of the cheese.", "A bank."]}
RIVER, FIRM = "bank: the side of a river", "bank, depository: a firm that keeps money"


@pytest.fixture(scope="module")
def untrained(encoder):
    processor = SenseEncoderProcessor(AutoTokenizer.from_pretrained(encoder), Inflections(INFLECTIONS))
    return SenseEncoderModel.from_encoder(encoder), processor


def test_it_starts_as_the_encoders_top_layer_at_the_target(untrained, encoder):
    model, processor = untrained
    output, frozen = model(**processor(**USES, gloss=[FIRM, RIVER])), ContextualEncoder(encoder)
    assert_close(output.use_embeds, torch.nn.functional.normalize(frozen(USES["context"], [(4, 8), (2, 6)])[:, -1]))
    assert_close(output.gloss_embeds, frozen.sentences([FIRM, RIVER]))


def test_either_side_is_embedded_alone_whatever_its_batch(untrained, monkeypatch):
    model, processor = untrained
    both = model(**processor(**USES, gloss=[FIRM, RIVER]))
    monkeypatch.setattr("semgen_hf.modeling.modeling_senses.TEXTS_AT_ONCE", 1)
    assert_close(model(**processor(**USES)).use_embeds, both.use_embeds)
    assert_close(model(**processor(gloss=RIVER)).gloss_embeds, both.gloss_embeds[1:])


def test_the_auto_classes_load_what_was_saved(untrained, tmp_path):
    model, processor = untrained
    for part in untrained:
        part.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)(**AutoProcessor.from_pretrained(tmp_path)(**USES, gloss=FIRM))
    assert_close(loaded.logits, model(**processor(**USES, gloss=FIRM)).logits)


def test_training_keeps_clear_of_what_is_held_out(wordnet_folder, tmp_path):
    senses = [
        {"glosses": ["The bill for a meal."], "examples": [{"text": "Pay the tab."}]},
        {
            "glosses": ["A small flap."],
            "examples": [{"text": "Pull the tab."}, {"text": "The net was full of fish, tab."}],
        },
    ]
    wiktionary = write_jsonl(tmp_path / "pages.jsonl", [{"word": "tab", "pos": "noun", "senses": senses}])
    groups = {g.word: g for g in SenseUses(OpenData(WordNet(wordnet_folder), None, wiktionary)).training(1)}
    assert groups.keys().isdisjoint(["check", "net", "mesh"])
    assert groups["tab"].glosses == ["tab: a small flap"]
    assert [use.context for use in groups["tab"].uses] == ["Pull the tab."]
    assert [use.context for use in groups["bill"].uses] == ["the bill came"]
    assert sorted(use.gloss for use in groups["bank"].uses) == sorted([FIRM, RIVER])


def test_the_recipe_learns_its_senses_and_resumes(encoder, wordnet_folder, tmp_path):
    options = f"--encoder_model {encoder} --wordnet {wordnet_folder} --output_dir {tmp_path} --use_cpu"
    options += " --learning_rate 0.01 --warmup_steps 0 --save_steps 40 --logging_steps 40 --lr_scheduler_type constant"
    main([*options.split(), "--max_steps", "40"])
    first = (tmp_path / "checkpoint-40/model.safetensors").stat().st_mtime_ns
    main([*options.split(), "--max_steps", "80"])
    assert (tmp_path / "checkpoint-40/model.safetensors").stat().st_mtime_ns == first
    assert json.loads((tmp_path / "checkpoint-80/trainer_state.json").read_bytes())["global_step"] == 80
    model, processor = AutoModel.from_pretrained(tmp_path), AutoProcessor.from_pretrained(tmp_path)
    inputs = processor(["bank"] * 2, ["the bank lent us money", "we fished from the bank"], gloss=[FIRM, RIVER])
    assert model(**inputs).logits.softmax(1).diagonal().min() > 0.8
