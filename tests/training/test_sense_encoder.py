"""The sense encoder, its data and its recipe."""

import json

import pytest
import torch
from conftest import INFLECTIONS, write_jsonl, write_semcor
from torch.testing import assert_close
from transformers import AutoModel, AutoProcessor, AutoTokenizer

from semgen_hf import SenseEncoderModel, SenseEncoderProcessor
from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.sense_uses import SenseUses, by_word
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.recipes.sense_encoder import main

USES = {"word": ["mouse", "bank"], "context": ["Two mice ate all of the cheese.", "A bank."]}
RIVER, FIRM = "bank (noun object): the side of a river", "bank, depository (noun group): a firm that keeps money"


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
    monkeypatch.setattr("semgen_hf.modeling.modeling_senses.MAX_TOKENS_IN_PASS", 1)
    assert_close(model(**processor(**USES)).use_embeds, both.use_embeds)
    assert_close(model(**processor(gloss=RIVER)).gloss_embeds, both.gloss_embeds[1:])


def test_a_context_is_read_once_for_all_its_uses(untrained):
    model, processor = untrained
    words, contexts = ["mouse", "bank", "cheese"], [USES["context"][0], "A bank.", USES["context"][0]]
    inputs = processor(words, contexts)
    alone = [model(**processor(*use)).use_embeds for use in zip(words, contexts, strict=True)]
    assert len(inputs["input_ids"]) == 2
    assert_close(model(**inputs).use_embeds, torch.cat(alone))


def test_each_side_has_its_own_adapter(untrained, encoder):
    model, inputs = SenseEncoderModel.from_encoder(encoder), untrained[1](**USES, gloss=FIRM)
    before = model(**inputs)
    for name, weight in model.named_parameters():
        if ".up.gloss." in name:
            torch.nn.init.normal_(weight)
    after = model(**inputs)
    assert torch.equal(after.use_embeds, before.use_embeds)
    assert not torch.allclose(after.gloss_embeds, before.gloss_embeds, atol=1e-3)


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
        {"glosses": ["A key for columns."], "examples": [{"text": "Press tab."}]},
    ]
    wiktionary = write_jsonl(tmp_path / "pages.jsonl", [{"word": "tab", "pos": "noun", "senses": senses}])
    documents = {"train": ["an old bank%1:14:00::", "a new bank%1:14:00::"], "test": ["a wet bank%1:17:00::"]}
    data = OpenData(WordNet(wordnet_folder), write_semcor(tmp_path, documents), wiktionary)
    uses = {use.context: use for group in by_word(SenseUses(data).training(2)) for use in group}
    assert {use.word for use in uses.values()} == {"bank", "tab"}
    assert {context for context in uses if "tab" in context} == {"Pull the tab.", "Press tab."}
    assert list(uses["Press tab."].choices) == ["tab: a small flap", "tab: a key for columns"]
    assert "a wet bank" not in uses and uses["an old bank"].choices == {RIVER: 0, FIRM: 1}


@pytest.mark.slow
def test_the_recipe_learns_its_senses_in_stages_and_resumes(encoder, wordnet_folder, tmp_path):
    options = f"--encoder_model {encoder} --wordnet {wordnet_folder} --output_dir {tmp_path} --use_cpu"
    options += " --learning_rate 0.01 --warmup_steps 0 --save_steps 20 --lr_scheduler_type constant --stages 20"
    main(options.split())
    first = (tmp_path / "stage-1/checkpoint-20/model.safetensors").stat().st_mtime_ns
    before = AutoModel.from_pretrained(tmp_path).encoder.state_dict()
    main([*options.split(), "40"])
    assert (tmp_path / "stage-1/checkpoint-20/model.safetensors").stat().st_mtime_ns == first
    assert json.loads((tmp_path / "stage-2/checkpoint-40/trainer_state.json").read_bytes())["global_step"] == 40
    model, processor = AutoModel.from_pretrained(tmp_path), AutoProcessor.from_pretrained(tmp_path)
    moved = [name for name, weight in model.encoder.state_dict().items() if not torch.equal(weight, before[name])]
    assert moved and all(".gloss." in name for name in moved)
    inputs = processor(["bank"] * 2, ["the bank lent us money", "we fished from the bank"], gloss=[FIRM, RIVER])
    assert model(**inputs).logits.softmax(1).diagonal().min() > 0.8
