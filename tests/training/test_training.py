import json
import math
import shutil
from pathlib import Path

import pytest
import torch
from conftest import ENTRIES, UNEVEN, column, trainer_for, write_jsonl
from numpy.testing import assert_equal
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoProcessor

from semgen_hf.data import Entry
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.training import build_dataset
from semgen_hf.training.arguments import BUNDLED_RECIPES, read_recipe
from semgen_hf.training.starting_point import initial_config, initial_model


def weights(folder):
    return AutoModel.from_pretrained(folder).state_dict()


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["definition", "parallel", "hir_du", "hir_ud"])
def test_accumulation_gives_the_gradient_of_one_large_batch(make_model, processor, tmp_path, variant):
    model = make_model(variant=variant)
    plain_step = {"max_steps": 1, "optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0.0}
    trainer = trainer_for(
        model, processor, tmp_path, per_device_train_batch_size=2, gradient_accumulation_steps=3, **plain_step
    )
    trainer.train()

    expected = make_model(variant=variant).train()
    expected(**trainer.data_collator(list(trainer.train_dataset))).loss.backward()
    torch.optim.SGD(expected.parameters(), lr=1.0).step()
    assert_close(model.state_dict(), expected.state_dict(), atol=1e-4, rtol=1e-4)


def test_perplexity_is_over_all_tokens_whatever_the_batch_size(make_model, processor, tmp_path):
    model = make_model(variant="parallel")
    metrics = trainer_for(model, processor, tmp_path, per_device_eval_batch_size=4).evaluate()
    for task in ("definition", "usage"):
        fields = {name: [getattr(entry, name) for entry in UNEVEN] for name in ("word", "context", task)}
        expected = math.exp(model(**processor(**fields)).loss.item())
        assert metrics[f"eval_{task}_perplexity"] == pytest.approx(expected, rel=1e-3)


def test_predictions_keep_their_order_and_have_the_tasks_references(trained, tmp_path):
    processor = AutoProcessor.from_pretrained(trained)
    options = {
        "predict_with_generate": True,
        "train_sampling_strategy": "group_by_length",
        "per_device_eval_batch_size": 4,
    }
    trainer = trainer_for(
        AutoModel.from_pretrained(trained), processor, tmp_path, [Entry(**e) for e in ENTRIES], **options
    )
    output = trainer.predict(trainer.eval_dataset, task="usage")
    for tokens in (output.predictions, output.label_ids.clip(min=0)):
        assert processor.batch_decode(tokens, skip_special_tokens=True) == [u.lower() for u in column("usage")]


def test_features_are_computed_once(processor, tmp_path, monkeypatch):
    calls, encode = [], ContextualEncoder.__call__
    monkeypatch.setattr(ContextualEncoder, "__call__", lambda *args: calls.append(len(args[1])) or encode(*args))
    first = build_dataset(UNEVEN + UNEVEN, processor, tmp_path)
    assert_equal(list(build_dataset(UNEVEN, processor, tmp_path)), list(first)[:6])
    assert calls == [6]
    build_dataset(UNEVEN[:2], processor, tmp_path)
    assert calls == [6, 2]


def test_features_can_be_computed_under_autocast(processor):
    expected = processor.contextual_encoder(["a bank"], [(2, 6)])
    with torch.autocast("cpu"):
        assert_close(processor.contextual_encoder(["a bank"], [(2, 6)]), expected, atol=0.05, rtol=0.05)


def test_token_embeddings_start_from_the_word_vectors_and_only_the_encoders_move(trained, table):
    [token] = AutoProcessor.from_pretrained(trained).tokenizer("bank")["input_ids"]
    scaled = table.vector("bank") * AutoConfig.from_pretrained(trained).vector_scale
    assert_close(weights(trained)["embed_tokens.weight"][token], scaled)
    assert not weights(trained)["encoder.embed_tokens.weight"][token].allclose(scaled)


@pytest.mark.slow
def test_a_run_killed_while_saving_resumes_to_the_same_weights(semgen, recipe, tmp_path):
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    options = ["--dropout", 0.3, "--per_device_train_batch_size", 2]
    assert semgen("train", recipe, "--output_dir", whole, *options)[0] == 0
    for name in ("checkpoint-2", "checkpoint-4"):
        shutil.copytree(whole / name, killed / name)
    (killed / "checkpoint-4/trainer_state.json").write_text('{"best')
    (killed / "checkpoint-4/model.safetensors").write_text("half")
    untouched = (killed / "checkpoint-2/model.safetensors").stat().st_mtime_ns

    assert semgen("train", recipe, "--output_dir", killed, *options)[0] == 0
    assert_close(weights(killed / "checkpoint-4"), weights(whole / "checkpoint-4"))
    assert (killed / "checkpoint-2/model.safetensors").stat().st_mtime_ns == untouched
    status, _, error = semgen("train", recipe, "--output_dir", killed, "--variant", "hir_du")
    assert status == 2 and "cannot resume" in error


@pytest.mark.slow
def test_a_backbone_trains_in_bfloat16_and_its_adapter_keeps_full_precision(semgen, lm_recipe, tmp_path):
    assert semgen("train", lm_recipe, "--output_dir", tmp_path, "--bf16", "true", "--use_cpu", "true")[0] == 0
    saved = weights(tmp_path)
    assert {weight.dtype for weight in saved.values()} == {torch.float32}
    assert any(weight.ne(weight.bfloat16()).any() for name, weight in saved.items() if "lora_B" in name)


@pytest.mark.slow
def test_the_best_model_by_validation_perplexity_is_kept(semgen, recipe, tmp_path):
    unlike = write_jsonl(tmp_path / "valid.jsonl", [{"word": "bank", "definition": "qqq zzz", "usage": "xx bank jj"}])
    status, output, _ = semgen("train", recipe, "--output_dir", tmp_path, "--validation_file", unlike, "--max_steps", 8)
    history = json.loads((tmp_path / "trainer_state.json").read_text())["log_history"]
    perplexities = [log["eval_perplexity"] for log in history if "eval_perplexity" in log][:4]
    assert status == 0 and perplexities[-1] > min(perplexities)
    assert json.loads(output)["eval_perplexity"] == pytest.approx(min(perplexities))


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["parallel", "hir_du", "hir_ud"])
def test_a_definition_model_grows_into_a_multi_task_one_unchanged(semgen, recipe, tmp_path, variant):
    def perplexity(*options):
        return json.loads(semgen("train", recipe, *options)[1])["eval_definition_perplexity"]

    single = perplexity("--output_dir", tmp_path / "a", "--variant", "definition")
    start = ["--model_name_or_path", tmp_path / "a", "--learning_rate", 0]
    assert perplexity("--output_dir", tmp_path / "b", "--variant", variant, *start) == pytest.approx(single)


@pytest.mark.parametrize("options", [["--variant", "parallel"], ["--variant", "usage", "--baseline", "s_i"]])
def test_a_new_model_starts_from_each_tasks_token_frequencies(recipe, table, options):
    settings = read_recipe(recipe, options)
    settings.config = {key: value for key, value in settings.config.items() if key in ("variant", "baseline")}
    entries = [Entry("bank", definition="river river river money", usage="money bank money money river")] * 5
    torch.manual_seed(0)
    model, processor = initial_model(settings, initial_config(settings), entries, table, None)
    for task in model.config.tasks:
        output = model.eval()(**processor(word="bank"), task=task, decoder_input_ids=torch.tensor([[1]]))
        likeliest = processor.decode(output.logits[0, 0].argmax()).strip()
        assert likeliest == {"definition": "river", "usage": "money"}[task]


def test_wordnet_is_the_default_data_and_words_can_be_the_tokens(semgen, recipe, tmp_path):
    options = ["--train_file", "", "--validation_file", "", "--vocabulary", "word", "--use_contextual", "false"]
    assert semgen("train", recipe, "--output_dir", tmp_path, *options)[0] == 0
    processor = AutoProcessor.from_pretrained(tmp_path)
    assert processor.decode(processor.tokenizer("great height zebra")["input_ids"]) == "great height<unk>"
    assert processor.contextual_encoder is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--lerning_rate", "1"], "Unknown settings: --lerning_rate"),
        (["--max_steps", "many"], "invalid int value"),
        (["--use_gate", "perhaps"], "use_gate cannot be 'perhaps'"),
        (["--word_vectors", ""], "names no word vectors"),
        (["--train_file", "", "--wordnet", "/no/such/folder"], "apt install wordnet-base"),
    ],
)
def test_bad_settings_are_named(semgen, recipe, tmp_path, options, message):
    status, _, error = semgen("train", recipe, "--output_dir", tmp_path, *options)
    assert status == 2 and message in error and error.count("\n") == 1


@pytest.mark.parametrize("file", sorted(BUNDLED_RECIPES.glob("*.yaml")), ids=lambda file: file.name)
def test_bundled_recipes_are_found_by_name_and_take_overrides(file):
    recipe = read_recipe(file.stem, ["--learning_rate", "3e-4", "--vector_dropout", "0.5"])
    assert (recipe.training.learning_rate, recipe.config["vector_dropout"]) == (3e-4, 0.5)
    assert Path(recipe.training.output_dir).name == file.stem


def test_training_stops_when_validation_perplexity_no_longer_falls(semgen, recipe, tmp_path):
    options = ["--max_steps", 40, "--learning_rate", 0, "--early_stopping_patience", 2]
    assert semgen("train", recipe, "--output_dir", tmp_path, *options)[0] == 0
    assert json.loads((tmp_path / "trainer_state.json").read_text())["global_step"] == 6


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [["--per_device_train_batch_size", 2], ["--max_steps", 40, "--learning_rate", 0, "--early_stopping_patience", 1]],
    ids=["ends within an epoch", "stops early"],
)
def test_a_finished_run_takes_no_more_steps(semgen, recipe, tmp_path, options):
    def run():
        metrics = json.loads(semgen("train", recipe, "--output_dir", tmp_path, *options)[1])
        steps = json.loads((tmp_path / "trainer_state.json").read_text())["global_step"]
        return steps, metrics["eval_perplexity"], weights(tmp_path)

    first = run()
    assert first[0] == 4
    assert_close(run(), first)


@pytest.mark.slow
def test_a_finished_run_goes_on_if_it_is_given_more_steps(semgen, recipe, tmp_path):
    for more in ([], ["--max_steps", 6, "--early_stopping_patience", 5]):
        assert semgen("train", recipe, "--output_dir", tmp_path, *more)[0] == 0
    assert json.loads((tmp_path / "trainer_state.json").read_text())["global_step"] == 6


@pytest.mark.slow
def test_other_rows_do_not_resume_or_touch_the_records(semgen, recipe, tmp_path):
    rows = write_jsonl(tmp_path / "rows.jsonl", ENTRIES)
    command = ["train", recipe, "--output_dir", tmp_path / "run", "--train_file", rows]
    assert semgen(*command)[0] == 0
    files = {file: file.read_bytes() for file in (tmp_path / "run").glob("*.*")}
    write_jsonl(rows, [ENTRIES[0] | {"definition": "a shore"}, *ENTRIES[1:]])
    status, _, error = semgen(*command, "--max_steps", 8)
    assert status == 2 and "trained on other rows" in error and files == {file: file.read_bytes() for file in files}


@pytest.mark.filterwarnings("default")
def test_a_mixture_beside_a_train_file_is_not_ignored_in_silence(semgen, recipe, tmp_path):
    assert "warning: mixture" in semgen("train", recipe, "--output_dir", tmp_path, "--mixture", "{wordnet: 3}")[2]
