import json
import math

import pytest
import torch
from conftest import ENTRIES, column
from transformers import Seq2SeqTrainingArguments

from semgen_hf.data import Entry
from semgen_hf.training import build_dataset, reward
from semgen_hf.training.reward import RewardTrainer, rewards


def test_the_reference_earns_most_and_faults_cost(processor):
    texts = ["a small furry animal", "a furry animal", "a furry furry animal", "a small furry mouse"]
    exact, near, stuttering, circular = rewards(["mouse"] * 4, texts, texts[:1] * 4, processor).tolist()
    assert exact == pytest.approx(1.5) and exact > near > stuttering + 0.1 and circular == 0


@pytest.mark.slow
def test_the_model_moves_towards_what_is_rewarded(make_model, processor, tmp_path, monkeypatch):
    rows = build_dataset([Entry(**entry) for entry in ENTRIES], processor, tmp_path)
    args = Seq2SeqTrainingArguments(tmp_path, use_cpu=True, max_steps=20, learning_rate=0.03, save_strategy="no")

    def letters_written(price):
        monkeypatch.setattr(reward, "rewards", lambda _, texts, *rest: price * torch.tensor(list(map(len, texts))))
        model = make_model(variant="parallel")
        RewardTrainer(model, args, train_dataset=rows, processing_class=processor, weight=100).train()
        tokens = model.eval().generate(**processor(word=column("word")), max_new_tokens=20)
        return sum(map(len, processor.batch_decode(tokens, skip_special_tokens=True)))

    assert letters_written(0.1) > 2 * letters_written(-0.1)


@pytest.mark.slow
def test_a_recipe_rewards_a_model_with_a_backbone_too(semgen, lm_recipe, tmp_path):
    status, out, _ = semgen("train", lm_recipe, "--output_dir", tmp_path / "a", "--reward_weight", 5)
    plain = semgen("train", lm_recipe, "--output_dir", tmp_path / "b")[1]
    rewarded, usual = (json.loads(text.splitlines()[-1])["eval_perplexity"] for text in (out, plain))
    assert status == 0 and math.isfinite(rewarded) and rewarded != usual


def test_a_model_that_writes_no_definitions_is_refused(semgen, recipe, tmp_path):
    status, _, error = semgen("train", recipe, "--output_dir", tmp_path, "--variant", "usage", "--reward_weight", 1)
    assert status == 2 and "this model writes none" in error
