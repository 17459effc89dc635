"""The judge, on tiny backbones."""

import json
import zipfile

import pytest
import torch
from conftest import stores_of, write_jsonl, write_semcor
from safetensors.torch import load_file
from transformers import (
    AutoModel,
    AutoProcessor,
    AutoTokenizer,
    T5Config,
    T5ForConditionalGeneration,
    TrainingArguments,
)

from semgen_hf import JudgeConfig, JudgeModel
from semgen_hf.data.corpora.held_out import HeldOut
from semgen_hf.data.corpora.masc import read_masc
from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.evaluation.labelled_uses import LabelledUse, hash_of
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.processing_judge import JudgeProcessor
from semgen_hf.modeling.queries import Query
from semgen_hf.recipes import judge
from semgen_hf.training.judge import collate, optimizer_for
from semgen_hf.training.judge_questions import QuestionWriter
from semgen_hf.training.labelled_questions import word_questions

SENSES = [{"definition": "side", "pos": "noun", "labels": ["countable", "dated"]}, {"definition": "firm"}]
QUESTIONS = [
    {"context": context, "span": [0, 4], "senses": senses, "right": right, "source": "test"}
    for context, senses, right in [
        ("bank of a river", SENSES, [0]),
        ("bank with money", SENSES, [1]),
        ("bank of keys", SENSES[:1], []),
        ("bank or so", SENSES, [0, 1]),
    ]
]


@pytest.fixture(scope="module", params=["encoder", "text-to-text"])
def backbone(request, encoder, tmp_path_factory):
    if request.param == "encoder":
        return encoder
    folder, tokenizer = tmp_path_factory.mktemp("t5"), AutoTokenizer.from_pretrained(encoder)
    torch.manual_seed(0)
    sizes = {"d_model": 16, "d_kv": 4, "d_ff": 24, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 0}
    model = T5ForConditionalGeneration(T5Config(vocab_size=len(tokenizer), **sizes))
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight))  # As in flan-t5
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def test_a_question_marks_its_word_and_each_answers_tokens(encoder):
    processor = JudgeProcessor(AutoTokenizer.from_pretrained(encoder))
    text, _ = processor.question("a bank", (2, 6), SENSES)
    assert text == 'a *bank*\nWhat does "bank" mean here?\nA: (noun, dated) side\nB: firm\nC: none of these'
    inputs = processor(["a bank"], [(2, 6)], [SENSES])
    answers = [inputs["input_ids"][inputs["answer_ids"] == number] for number in (0, 2)]
    assert processor.tokenizer.batch_decode(answers, skip_special_tokens=True) == ["c none of these", "b firm"]


@pytest.mark.slow
def test_it_learns_its_questions_and_saves_only_its_adapter(backbone, tmp_path, capsys):
    for split in ("train", "validation"):
        write_jsonl(tmp_path / f"{split}.jsonl", QUESTIONS)
    options = {"questions": tmp_path, "backbone_model": backbone, "output_dir": tmp_path / "run", "max_steps": 80}
    options |= {"learning_rate": 0.01, "lr_scheduler_type": "linear", "lr_scheduler_kwargs": "{}", "use_cpu": True}
    judge.main([f"--{name}={value}" for name, value in options.items()])
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["eval_test_accuracy"] == 100
    assert all("lora" in name or "answer_head" in name for name in load_file(tmp_path / "run/model.safetensors"))

    model, processor = (auto.from_pretrained(tmp_path / "run") for auto in (AutoModel, AutoProcessor))
    logits = model(**collate(processor, QUESTIONS)).logits
    assert logits.argmax(1)[:3].tolist() == [1, 2, 0] and logits[2, 2] == -torch.inf
    torch.testing.assert_close(model(**collate(processor, QUESTIONS[2:3])).logits[0], logits[2, :2], atol=1e-3, rtol=0)


def test_a_resumed_run_scores_as_its_saved_judge_does(backbone, tmp_path, capsys):
    for split in ("train", "validation"):
        write_jsonl(tmp_path / f"{split}.jsonl", QUESTIONS)
    options = {"questions": tmp_path, "backbone_model": backbone, "output_dir": tmp_path / "run", "save_steps": 1}
    for steps in (1, 2):
        judge.main([f"--{name}={value}" for name, value in (options | {"max_steps": steps, "use_cpu": True}).items()])
    reported = json.loads(capsys.readouterr().out.splitlines()[-1])["eval_test_loss"]
    model, processor = (auto.from_pretrained(tmp_path / "run") for auto in (AutoModel, AutoProcessor))
    assert model(**collate(processor, QUESTIONS)).loss.item() == pytest.approx(reported, rel=1e-3)


def test_training_questions_show_nothing_that_is_held_out(wordnet_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("semgen_hf.training.judge_questions.EASY_SHARE", 1)
    monkeypatch.setattr("semgen_hf.training.judge_questions.NONE_SHARE", 0)
    semcor = write_semcor(tmp_path, {"train": ["a steep bank%1:17:00::"], "test": ["a muddy bank%1:17:00::"]})
    senses = [{"glosses": [text], "examples": [{"text": "A mouse here."}]} for text in ("A device.", "A shy person.")]
    pages = [{"word": "mouse", "pos": "noun", "senses": [*senses, {"glosses": ["The bill for a meal."]}]}]
    data = OpenData(WordNet(wordnet_folder), semcor, write_jsonl(tmp_path / "words.jsonl", pages))
    questions = QuestionWriter(data, None, SenseEncoder.load()).questions("train")
    assert {question["source"] for question in questions} == {"wordnet", "semcor", "wiktionary"}
    assert "muddy" not in json.dumps(questions) and "bill for a meal" not in json.dumps(questions)
    [tagged] = [question for question in questions if question["source"] == "semcor"]
    assert [tagged["senses"][place]["definition"] for place in tagged["right"]] == ["the side of a river"]


def test_a_written_use_is_asked_about_without_held_out_senses_and_not_at_all_if_its_own_is_one():
    texts = ["the side of a river", "a firm that keeps money", "a row of keys"]
    finder = SenseFinder(stores_of([Sense("bank", text, "WordNet") for text in texts]), SenseEncoder.load())
    (held_out := HeldOut()).add_definition(texts[2])
    uses = [
        LabelledUse(Query("bank", "That bank again.", (5, 9)), frozenset([hash_of(text)]), "test")
        for text in (texts[0], texts[2], "a tilt of an aircraft")
    ]
    listed, unlisted = word_questions(uses, finder, held_out, seed=0)
    assert [listed["senses"][place]["definition"] for place in listed["right"]] == texts[:1]
    assert unlisted["right"] == [] and "keys" not in json.dumps([listed, unlisted])


def test_an_adapter_learns_in_proportion_to_its_layers_weights(encoder, tmp_path):
    model = JudgeModel(JudgeConfig(backbone_model=encoder, frozen_share=0))
    small, large, *_ = (layer for layer in model.modules() if hasattr(layer, "lora_B"))
    large.weight.data = 10 * small.weight.data
    groups = optimizer_for(model, TrainingArguments(tmp_path, use_cpu=True)).param_groups
    rates = {group["params"][0]: group["lr"] for group in groups}
    assert rates[large.lora_B["default"].weight] == pytest.approx(10 * rates[small.lora_B["default"].weight])


def test_masc_gives_each_mapped_word_in_its_sentence(tmp_path):
    tokens = [("Hi", "NO", ""), ("A", "SENTENCE", "y"), ("bank", "SPACE", "x"), (".", "NO", "")]
    words = "".join(f'<word text="{text}" break_level="{gap}_BREAK" sense="{sense}"/>' for text, gap, sense in tokens)
    with zipfile.ZipFile(tmp_path / "masc.zip", "w") as archive:
        archive.writestr("manual_map.txt", "x\tbank%1:17:00::,bank%1:17:01::\n")
        archive.writestr("masc/blog/one.xml", f"<doc>{words}</doc>")
    [word] = read_masc(tmp_path / "masc.zip")
    assert (word.document, word.context, word.span, len(word.keys)) == ("one", "A bank.", (2, 6), 2)
