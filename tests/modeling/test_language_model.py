"""The generator that decodes with a pretrained causal language model."""

import re
import shutil
from types import SimpleNamespace

import pytest
import torch
from conftest import ENTRIES, SIZE, column
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoProcessor, pipeline

from semgen_hf import SemGenLMConfig
from semgen_hf.modeling import pretrained
from semgen_hf.modeling.configuration_semgen_lm import HEADWORD, TARGET
from semgen_hf.modeling.modeling_dwe import DWELayer
from semgen_hf.paper.dwe.rotations import random_rotation
from semgen_hf.training.arguments import read_recipe
from semgen_hf.training.starting_point import initial_model

KINDS = ["llama", "gpt2", "mamba"]  # Rotary positions; learned positions and Conv1D; no keys and values at all
QUERY = {"word": column("word"), "context": column("context")}


@pytest.fixture(scope="module")
def make(make_backbone, lm_recipe, table):
    def make(kind="llama", randomise=True, **values):
        recipe = read_recipe(lm_recipe)
        values |= {"lora_modules": ["in_proj"]} if kind == "mamba" else {}
        torch.manual_seed(0)
        model, processor = initial_model(
            recipe, SemGenLMConfig(backbone_model=make_backbone(kind), **values), [], table, None
        )
        with torch.no_grad():
            for parameter in model.parameters():
                if parameter.requires_grad and randomise:
                    parameter.normal_(std=0.3)
        return model.eval(), processor

    return make


def test_the_prompt_is_the_context_with_its_target_marked_and_then_the_headword(make):
    _, processor = make()
    rows = {"word": ["bank", "Café", None], "context": ["Bank by the  bank.", None, None]}
    inputs = processor(**rows, span=[(13, 17), None, None], vector=[None, None, [1.0] * SIZE])

    def text(row, mask):
        return processor.decode(inputs["input_ids"][row][mask[row] & inputs["attention_mask"][row].bool()])

    assert [text(row, inputs["token_type_ids"] >= 0) for row in range(3)] == [" Bank by the bank.\n bank", " Café", ""]
    assert (text(0, inputs["token_type_ids"] == TARGET), text(0, inputs["token_type_ids"] == HEADWORD)) == (
        " bank",
    ) * 2
    first = processor(word="bank", context="Bank by the  bank.", span=(0, 4))
    assert first["token_type_ids"][0, 1] == TARGET != inputs["token_type_ids"][0, 1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_rows_loss_does_not_depend_on_its_batch(make, kind):
    model, processor = make(kind)
    rows = [entry | {"usage": None} if i % 2 else entry for i, entry in enumerate(ENTRIES * 2)]
    together = model(**processor(**{name: [row[name] for row in rows] for name in rows[0]}))
    for i in (0, 3, 10):
        alone = model(**processor(**rows[i] | {"usage": rows[i]["usage"] or ""}))
        assert_close((together.definition_nll[i], together.usage_nll[i]), (alone.definition_nll[0], alone.usage_nll[0]))
    assert together.usage_nll.gt(0).tolist() == [True, False] * 6


@pytest.mark.parametrize("settings", [{}, {"num_beams": 3, "num_return_sequences": 2}], ids=["greedy", "beams"])
@pytest.mark.parametrize("kind", KINDS)
def test_cached_decoding_equals_uncached_and_returns_no_prompt(make, kind, settings):
    model, processor = make(kind)
    inputs, settings = processor(**QUERY), settings | {"max_new_tokens": 5, "constrain": False}
    tokens = model.generate(**inputs, **settings)
    assert tokens.shape[1] == 6 and len(tokens.unique(dim=0)) > 1
    assert_close(tokens, model.generate(**inputs, **settings, use_cache=False))


def test_the_prompt_is_read_once_for_all_beams_and_then_one_token_a_step(make):
    (model, processor), shapes = make(), []
    model.backbone.base_model.register_forward_hook(lambda *call: shapes.append(call[2].last_hidden_state.shape[:2]))
    model.generate(**processor(**QUERY), num_beams=2, min_new_tokens=3, max_new_tokens=3)
    assert shapes[0][0] == 6 and shapes[1:] == [(12, 1)] * 2


@pytest.mark.parametrize("kind", KINDS)
def test_decoding_sees_what_training_saw(make, kind):
    model, processor = make(kind)
    inputs = processor(**QUERY)
    labels = torch.tensor([[40, model.config.headword_token_id, 50]]).expand(6, -1)
    given = torch.cat([torch.full((6, 1), model.config.decoder_start_token_id), labels[:, :-1]], 1)
    forced = model(**inputs, usage_labels=labels).logits
    assert_close(model(**inputs, decoder_input_ids=given, task="usage").logits, forced, atol=1e-3, rtol=1e-3)
    assert not model(**inputs, labels=labels).logits.allclose(forced, atol=1e-2)


def test_every_input_changes_the_output_unless_it_is_dropped(make):
    def logits(model, **change):
        query = {"word": "bank", "context": "the bank", "vector": [1.0, *[0.0] * (SIZE - 1)], "definition": "a"}
        return model(**processor(**query | change)).loss

    changes = {
        "vector_dropout": {"vector": [0.5] * SIZE},
        "context_dropout": {"context": "a river bank"},
        "spelling_dropout": {"word": "go", "context": "we go"},
    }
    for dropout, change in changes.items():
        model, processor = make(**{dropout: 1.0})
        assert not logits(model).allclose(logits(model, **change))
        assert_close(logits(model.train()), logits(model, **change))


def test_a_row_that_loses_its_text_keeps_its_contextual_embedding(make):
    model, processor = make(use_contextual=True, text_dropout=1.0)
    vector = [1.0, *[0.0] * (SIZE - 1)]
    bank, go = (processor(word, f"the {word}", vector=vector, definition="a") for word in ("bank", "go"))
    reworded = {**go, "contextual_embeds": bank["contextual_embeds"]}
    assert not model(**bank).loss.allclose(model(**reworded).loss)
    assert_close(model.train()(**bank).loss, model(**reworded).loss)
    assert not model(**bank).loss.allclose(model(**go).loss)


def test_the_soft_tokens_start_near_the_backbones_embedding_of_the_word(make, table):
    model, processor = make(randomise=False)
    ids = torch.tensor(processor.tokenize(["bank", "mouse", "check", "the"]))[:, 0]
    soft = model.encoder.soft_tokens(torch.stack([table.vector(word) for word in ("bank", "mouse", "check", "the")]))
    assert (soft[:, 0] @ model.get_input_embeddings()(ids).T).argmax(1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("auto", [AutoModel, AutoModelForSeq2SeqLM])
def test_a_checkpoint_holds_the_adapter_and_loads_the_backbone_by_name(make, tmp_path, kind, auto):
    model, _ = make(kind)
    model.save_pretrained(tmp_path)
    trainable = {name for name, parameter in model.named_parameters() if parameter.requires_grad}
    assert load_file(tmp_path / "model.safetensors").keys() == trainable
    assert not (tmp_path / "adapter_config.json").exists()

    loaded = auto.from_pretrained(tmp_path)
    assert_close(loaded.state_dict(), model.state_dict())
    assert {name for name, parameter in loaded.named_parameters() if parameter.requires_grad} == trainable


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_merged_adapter_scores_the_same_and_refuses_to_be_saved(make, tmp_path, kind):
    model, processor = make(kind)
    batch = processor(**QUERY, definition=column("definition"))
    before = model(**batch).definition_nll
    model.merge_adapter()
    assert_close(model(**batch).definition_nll, before, atol=0, rtol=1e-3)
    with pytest.raises(ValueError, match="would be lost"):
        model.save_pretrained(tmp_path)


def test_a_missing_backbone_is_an_error_and_a_moved_one_can_be_named(make, make_backbone, tmp_path):
    model, _ = make()
    model.config.backbone_model = str(tmp_path / "gone")
    model.save_pretrained(tmp_path / "model")
    with pytest.raises(OSError, match=r"Cannot load .*gone"):
        AutoModel.from_pretrained(tmp_path / "model")
    copy = shutil.copytree(make_backbone("llama"), tmp_path / "copy")
    assert_close(
        AutoModel.from_pretrained(tmp_path / "model", backbone_model=str(copy)).state_dict(), model.state_dict()
    )


def test_bfloat16_loads_and_generates(trained_lm):
    model = AutoModel.from_pretrained(trained_lm, dtype=torch.bfloat16)
    processor = AutoProcessor.from_pretrained(trained_lm)
    assert {parameter.dtype for parameter in model.parameters()} == {torch.bfloat16}
    texts = processor.batch_decode(model.generate(**processor(**QUERY)), skip_special_tokens=True)
    assert texts == column("definition")


def test_the_recipe_teaches_both_tasks_and_leaves_the_backbone_alone(trained_lm, make_backbone):
    rows = [{"word": entry["word"], "context": entry["context"]} for entry in ENTRIES]
    for task in ("definition", "usage"):
        generator = pipeline(f"{task}-generation", model=trained_lm)
        assert [result[0]["generated_text"] for result in generator(rows)] == column(task)
    original = AutoModelForCausalLM.from_pretrained(make_backbone("llama"))
    assert_close(generator.model.get_input_embeddings().weight, original.get_input_embeddings().weight)


def test_training_resumes_to_the_same_weights(semgen, lm_recipe, tmp_path):
    options = ["--max_steps", 4, "--per_device_train_batch_size", 2, "--context_dropout", 0.5]
    assert semgen("train", lm_recipe, "--output_dir", tmp_path / "whole", *options)[0] == 0
    shutil.copytree(tmp_path / "whole/checkpoint-2", tmp_path / "killed/checkpoint-2")
    assert semgen("train", lm_recipe, "--output_dir", tmp_path / "killed", *options)[0] == 0
    assert_close(*(load_file(tmp_path / run / "checkpoint-4/model.safetensors") for run in ("whole", "killed")))


def test_a_setting_of_the_other_architecture_is_refused(semgen, lm_recipe, tmp_path):
    status, _, error = semgen("train", lm_recipe, "--output_dir", tmp_path, "--use_gate", "false")
    assert status == 2 and "semgen_lm has no use_gate" in error


@pytest.mark.parametrize("settings", [{}, {"num_beams": 3}], ids=str)
def test_a_usage_has_its_headword_and_a_definition_has_it_in_no_case(make, settings):
    model, processor = make()
    inputs = processor(word=["mouse", "Zyzzyva"])
    usages = processor.batch_decode(model.generate(**inputs, task="usage", max_new_tokens=16, **settings))
    assert re.search(r"\b(mouse|mice)\b", usages[0], re.IGNORECASE) and "zyzzyva" in usages[1].lower()

    for form in ("Mouse", "mice"):
        pull = {"sequence_bias": [[processor.tokenize([form])[0][: n + 1], 50.0 * (n + 1)] for n in range(4)]}
        for constrain in (False, True):
            tokens = model.generate(**inputs, max_new_tokens=8, constrain=constrain, **pull | settings)
            assert (form in processor.decode(tokens[0])) != constrain


PER_LAYER = {"head_dim": 8, "hidden_size_per_layer_input": 4, "vocab_size_per_layer_input": 500}
FAMILIES = {
    "granite": {"logits_scaling": 8.0, "embedding_multiplier": 12.0},
    "cohere": {"logit_scale": 0.0625},
    "gemma2": {"final_logit_softcapping": 0.5, "head_dim": 8, "sliding_window": 4},
    "gemma3_text": {"head_dim": 8, "missing_tokens": 1},
    "gemma3n_text": PER_LAYER | {"num_kv_shared_layers": 0, "laurel_rank": 4},
    "gemma4_text": PER_LAYER | {"global_head_dim": 8},
}


@pytest.mark.parametrize("kind", ["llama", "gpt2", *FAMILIES])
def test_the_logits_are_the_backbones_own(make_backbone, lm_recipe, table, kind):
    folder = make_backbone(kind, **FAMILIES.get(kind, {}))
    model, processor = initial_model(read_recipe(lm_recipe), SemGenLMConfig(backbone_model=folder), [], table, None)
    backbone, model = AutoModelForCausalLM.from_pretrained(folder), model.eval()
    with torch.no_grad():  # The soft tokens and the task's become token 0, so that the backbone alone can read them.
        zero = backbone.get_input_embeddings()(torch.tensor([0]))
        model.encoder.from_vector.weight.zero_()
        model.encoder.from_vector.bias.copy_(zero.repeat(1, 2)[0])
        model.embed_task.weight.copy_(zero)
    batch = processor(word="bank", context="We fished from the bank.", definition="the side of a river")
    text = batch["labels"][:, :-1]
    ids = torch.cat([torch.zeros(1, 3).long(), batch["input_ids"], torch.zeros(1, 1).long(), text], 1)
    backbone_logits = backbone(ids).logits[:, -text.shape[1] - 1 :, : model.config.headword_token_id]

    scored = model(**batch).logits
    assert scored.shape[-1] == len(processor.tokenizer) and scored[..., -1].isfinite().all()
    assert_close(scored[..., : backbone_logits.shape[-1]], backbone_logits, atol=1e-4, rtol=1e-4)
    options = {"max_new_tokens": 4, "output_logits": True, "return_dict_in_generate": True, "min_new_tokens": 4}
    written = model.generate(**processor(word="bank", context="We fished from the bank."), **options)
    forced = model(**batch | {"labels": written.sequences[:, 1:]}).logits
    assert_close(torch.stack(written.logits, 1), forced, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["eager", "sdpa"])
def test_the_attention_implementation_reaches_the_backbone(trained_lm, name):
    model = AutoModel.from_pretrained(trained_lm, attn_implementation=name)
    assert model.backbone.config._attn_implementation == name
    model(**AutoProcessor.from_pretrained(trained_lm)(**ENTRIES[0]), output_attentions=True)
    assert model.backbone.config._attn_implementation == name


@pytest.mark.parametrize("targets", [["q_proj", "v_proj"], "all-linear"], ids=str)
def test_peft_adapts_the_trained_model_and_loses_nothing(trained_lm, tmp_path, targets):
    model, processor = AutoModel.from_pretrained(trained_lm), AutoProcessor.from_pretrained(trained_lm)
    batch = processor(word="owl", definition="a bird")
    before = model(**batch).loss
    adapted = get_peft_model(model, LoraConfig(target_modules=targets))
    loss = adapted(**batch).loss
    assert_close(loss, before)

    loss.backward()
    torch.optim.Adam([parameter for parameter in adapted.parameters() if parameter.requires_grad], lr=0.01).step()
    adapted.save_pretrained(tmp_path)
    loaded = PeftModel.from_pretrained(AutoModel.from_pretrained(trained_lm), tmp_path)
    assert_close(loaded(**batch).loss, adapted(**batch).loss)
    assert loaded(**batch).loss < before
    [result] = pipeline("definition-generation", model=loaded, processor=processor)("owl")
    assert result["score"] > 0
    with pytest.raises(ValueError, match="would be lost"):
        loaded.merge_and_unload().save_pretrained(tmp_path / "merged")


def test_a_dwe_layer_leaves_a_trained_model_as_it_was_or_is_refused(trained_lm, tmp_path):
    model, batch = AutoModel.from_pretrained(trained_lm), AutoProcessor.from_pretrained(trained_lm)(**ENTRIES[0])
    before, areas = model(**batch).logits, {"bird": [0, 1], "unseen": list(range(2, SIZE))}
    model.set_dwe(DWELayer(areas, random_rotation(SIZE)))
    model.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    assert_close(loaded(**batch).logits, before, atol=1e-3, rtol=1e-3)
    loaded.set_dwe(DWELayer(areas, random_rotation(SIZE), drop="unseen"))
    assert not loaded(**batch).logits.allclose(before, atol=0.01)
    with pytest.raises(ValueError, match="would scramble"):
        loaded.set_dwe(DWELayer(areas, random_rotation(SIZE, seed=1)))


@pytest.mark.parametrize(
    ("size", "is_cached", "said"),
    [(3.42e9, False, "Downloading big/model, once: 3.4 GB.\n"), (3.42e9, True, ""), (9e7, False, "")],
)
def test_a_large_download_is_announced_once(monkeypatch, capsys, size, is_cached, said):
    monkeypatch.setattr(pretrained, "try_to_load_from_cache", lambda *_, **__: is_cached and "file")
    monkeypatch.setattr(pretrained, "cached_file", lambda *_, **__: "no index")
    monkeypatch.setattr(pretrained, "hf_hub_download", lambda *_, **__: SimpleNamespace(file_size=size))
    pretrained.announce_download("big/model", None, {})
    assert capsys.readouterr().err == said
