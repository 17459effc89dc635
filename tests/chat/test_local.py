"""Chat models that run in this process."""

import json
import shutil

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, pipeline

from semgen_hf.chat.chat import Decoding, Prompt
from semgen_hf.chat.local import LocalChat
from semgen_hf.chat.reader import ChatJudgeConfig
from semgen_hf.inference.chats import chat_named
from semgen_hf.modeling.pretrained import announce_download

TEMPLATE = (
    "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}<|end|>{% endfor %}"
    "assistant:{% if enable_thinking is not false %} think{% endif %}"
)
EXAMPLES = (("the side of a river", "bank"),)
PROMPTS = [Prompt(text, EXAMPLES) for text in ("a small rodent that eats cheese", "a firm", "a bird of the night")]
SMALL_CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module", params=["llama", "gpt2", "gemma2"])
def folder(request, make_backbone, tmp_path_factory):
    settings = {"head_dim": 8, "sliding_window": 512} if request.param == "gemma2" else {}
    copy = shutil.copytree(make_backbone(request.param, **settings), tmp_path_factory.mktemp("chat") / "model")
    (copy / "chat_template.jinja").write_text(TEMPLATE)
    return str(copy)


def replies(chat, prompts, decoding):
    return chat.ask(prompts, decoding, lambda _, reply: reply)


def test_a_batch_with_a_shared_opening_gives_what_plain_generation_does_without_thinking(folder):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    chat = LocalChat(folder, None, torch.device("cpu"), "torch")
    chat.precision = "float32"
    for prompt, reply in zip(PROMPTS, replies(chat, PROMPTS, Decoding(5)), strict=True):
        inputs = tokenizer.apply_chat_template(prompt.messages(), enable_thinking=False, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=5, do_sample=False)[0, inputs["input_ids"].shape[1] :]
        assert reply.text == tokenizer.decode(tokens, skip_special_tokens=True).strip()
        likeliest = model(**inputs).logits[0, -1].log_softmax(0).max().item()
        assert max(reply.first_tokens.values()) == pytest.approx(likeliest, abs=1e-3)


def test_a_template_that_tells_the_date_always_tells_the_same(folder):
    chat, prompts = LocalChat(folder, None, torch.device("cpu"), "torch"), []
    model, tokenizer = chat.pretrained
    tokenizer.chat_template = "Today is {{ strftime_now('%d %B %Y') }}. " + TEMPLATE
    model.get_input_embeddings().register_forward_hook(lambda _, ids, __: prompts.append(tokenizer.decode(ids[0][0])))
    replies(chat, [Prompt("what day is it")], Decoding(1))
    assert prompts[0].startswith("Today is 01 July 2025. user:")


def test_the_worked_examples_are_read_only_once(folder):
    chat, lengths = LocalChat(folder, None, torch.device("cpu"), "torch"), []
    chat.pretrained[0].get_input_embeddings().register_forward_hook(lambda _, ids, __: lengths.append(ids[0].shape[1]))
    replies(chat, [Prompt(text, (("a river " * 20, "bank"),)) for text in ("a firm", "a bird")], Decoding(1))
    assert len(lengths) == 3 and lengths[0] > 40 > max(lengths[1:])


def test_a_second_run_does_not_even_load_the_model(folder):
    first, second = (LocalChat(folder, None, torch.device("cpu")) for _ in range(2))
    assert replies(first, PROMPTS, Decoding(2)) == replies(second, PROMPTS, Decoding(2))
    assert "pretrained" in vars(first) and "pretrained" not in vars(second)


def test_a_judge_and_a_writer_share_one_model_and_one_without_a_template_is_refused(folder, make_backbone):
    assert chat_named(folder) is chat_named(folder) is not None and chat_named("base") is None
    with pytest.raises(ValueError, match="no chat template"):
        chat_named(make_backbone("llama"))


def test_sampling_repeats_under_a_seed_and_only_then(folder):
    use = pipeline("usage-generation", model=folder, do_sample=True, max_new_tokens=8)
    texts = []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        texts.append(use("bank")[0]["generated_text"])
    assert texts[0] == texts[1] != texts[2]


def test_a_setting_that_a_chat_model_lacks_is_refused(folder, semgen):
    status, _, errors = semgen("define", "bank", "--model", folder, "--beams", "4")
    assert status == 2 and "num_beams" in errors


def test_the_size_of_a_model_in_several_files_is_announced(tmp_path, monkeypatch, capsys):
    (index := tmp_path / "index.json").write_text(json.dumps({"weight_map": {"a": "one", "b": "two", "c": "two"}}))
    monkeypatch.setattr("semgen_hf.modeling.pretrained.cached_file", lambda *args, **options: index)
    monkeypatch.setattr(
        "semgen_hf.modeling.pretrained.hf_hub_download", lambda *args, **options: type("File", (), {"file_size": 3e9})
    )
    announce_download("someone/a-model", None, {})
    assert "once: 6.0 GB" in capsys.readouterr().err


def test_the_large_judge_is_pinned_and_a_later_format_is_refused(tmp_path):
    assert len(ChatJudgeConfig.of("large").revision) == 40
    ChatJudgeConfig("a-model", format_version=2).save(tmp_path)
    with pytest.raises(ValueError, match="Upgrade"):
        ChatJudgeConfig.of(tmp_path)


@pytest.mark.slow
def test_a_real_chat_model_defines_in_the_command_and_in_the_pipeline(semgen):
    request = {"word": "violin", "context": "She played the violin.", "pos": "noun"}
    status, output, _ = semgen("define", "violin", request["context"], "--pos", "noun", "--model", SMALL_CHAT)
    [piped] = pipeline("definition-generation", model=SMALL_CHAT, dtype="float32")(request)
    for text in (output.strip(), piped["generated_text"]):
        assert status == 0 and "instrument" in text and not text.startswith("noun") and "\n" not in text
