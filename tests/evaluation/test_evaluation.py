import json
import math

import evaluate
import pytest
import torch
from conftest import ENTRIES, INFLECTIONS, column, write_jsonl
from rouge_score.tokenizers import DefaultTokenizer
from transformers import GPT2Config, GPT2LMHeadModel

import semgen_hf
from semgen_hf.data import Entry
from semgen_hf.data.bootstrap import mean_with_interval
from semgen_hf.evaluation import (
    ContainsHeadword,
    CopiesContext,
    DistinctBigrams,
    Fluency,
    Loops,
    Meaning,
    RougeL,
    SentenceBleu,
)
from semgen_hf.evaluation.controls import damaged_inputs, nearest_glosses
from semgen_hf.evaluation.metrics import words_of
from semgen_hf.modeling.inflections import Inflections


@pytest.mark.parametrize(
    ("prediction", "reference", "bleu", "rouge"),
    [
        ("A small dog", "a small dog", 100, 100),
        ("", "a pet", 0, 0),
        (".", "a pet .", 0, 0),
        ("a pet a pet a pet", "a pet", 100 * (3 / 7 * 2 / 6 * 1 / 5 * 1 / 4) ** 0.25, 50),
        ("a dog", "a small dog", 100 * math.exp(1 - 3 / 2) * (3 / 3 * 1 / 2) ** 0.25, 80),
        ("dogs", "dog", 100 * (1 / 2) ** 0.25, 0),
    ],
)
def test_bleu_and_rouge_have_their_hand_computed_values(prediction, reference, bleu, rouge):
    scores = evaluate.combine([SentenceBleu(), RougeL()]).compute(predictions=[prediction], references=[reference])
    assert scores == pytest.approx({"bleu": bleu, "rouge_l": rouge})


def test_batches_add_up_to_the_mean_over_rows():
    metric = RougeL()
    metric.add_batch(predictions=["a b", "c"], references=["a b", "d"])
    metric.add(prediction="e", reference="e")
    assert metric.compute() == pytest.approx({"rouge_l": 200 / 3})


def test_the_counting_metrics():
    def rows(metric, predictions, **columns):
        return metric.compute(predictions=predictions, per_row=True, **columns)[metric.key]

    assert rows(ContainsHeadword(Inflections(INFLECTIONS)), ["like Mice", "a mousetrap"], words=["mouse"] * 2) == [
        100,
        0,
    ]
    assert rows(
        CopiesContext(), ["We paid the bill!", "they paid the man", ""], contexts=["so we paid the bill"] * 3
    ) == [100, 0, 0]
    texts = ["very very big", "a b a b", "of a man or of a man", "a man and a dog"]
    assert rows(Loops(), texts) == [100, 100, 100, 0]
    assert DistinctBigrams().compute(predictions=["a b c", "a b d"]) == {"distinct_bigrams": 75}


def test_meaning_gives_no_credit_for_the_headword(encoder):
    predictions = ["a steep slope", "a bank steep slope bank", "some other thing entirely", "bank"]
    same, padded, other, bare = Meaning(encoder).compute(
        predictions=predictions, references=["a steep slope"] * 4, words=["bank"] * 4, per_row=True
    )["meaning"]
    assert same == padded == pytest.approx(1) and other < 0.99 and bare == 0


def test_fluency_is_the_language_models_perplexity(processor, tmp_path):
    torch.manual_seed(0)
    tokenizer = processor.tokenizer
    model = GPT2LMHeadModel(GPT2Config(vocab_size=len(tokenizer), n_embd=8, n_layer=1, n_head=1, initializer_range=1.0))
    model.eval().save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    rows = [tokenizer(f"</s> {text}", return_tensors="pt")["input_ids"] for text in ("a bank", "the mouse ran by")]
    nll = sum(model(ids, labels=ids).loss.item() * (ids.shape[1] - 1) for ids in rows)
    expected = math.exp(nll / sum(ids.shape[1] - 1 for ids in rows))
    result = Fluency(str(tmp_path)).compute(predictions=["A bank.", "the mouse ran by"])
    assert result["fluency_perplexity"] == pytest.approx(expected, rel=1e-4)


def test_the_interval_is_the_textbook_one_and_copies_of_a_row_do_not_narrow_it():
    scores, groups = [0, 1] * 200, [str(i) for i in range(400)]
    single = mean_with_interval(scores, groups)
    assert single["high"] - single["low"] == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.1)
    assert mean_with_interval(scores * 4, groups * 4) == single


def test_controls_swap_one_input_and_keep_the_others(processor, table):
    queries = [processor.query(entry["word"], entry["context"]) for entry in ENTRIES[1:]]
    controls = damaged_inputs(queries, table, seed=0)
    for query, context, vector in zip(
        queries, controls["shuffled contexts"], controls["shuffled vectors"], strict=True
    ):
        assert context.word == vector.word == query.word
        assert context.context != query.context == vector.context
        assert not vector.vector.equal(table.vector(query.word))


def test_the_nearest_gloss_follows_word_and_context(table):
    training = [
        Entry("bank", "bank money", "a firm"),
        Entry("bank", "bank river", "a slope"),
        Entry("go", None, "move"),
    ]
    assert nearest_glosses([Entry("bank", "the river bank"), Entry("go", "we go")], training, table) == [
        "a slope",
        "move",
    ]


@pytest.mark.slow
def test_evaluate_reports_subsets_controls_overlap_and_signature(semgen, trained, encoder, data_file, tmp_path):
    data = write_jsonl(
        tmp_path / "test.jsonl", [*ENTRIES, {"word": "owl", "definition": "bird"}, {"word": "go", "definition": "game"}]
    )
    command = ["evaluate", "--model", trained, "--data", data, "--scoring-models", encoder]
    report = json.loads(semgen(*command, "--json")[1])
    model = report["systems"]["model"]

    assert report["rows"] == {"full": 8, "seen": 7, "unseen": 1, "new definitions": 2} | dict.fromkeys(
        ["best-scored half", "other half"], 4
    )
    assert report["definitions_in_training"] == 75 and report["outputs"][:6] == column("definition")
    assert (model["full"]["rouge_l"]["value"], model["unseen"]["rouge_l"]["value"]) == (75, 0)
    assert model["full"]["rouge_l"]["low"] < 75 < model["full"]["rouge_l"]["high"]
    assert report["systems"]["shuffled contexts"]["full"]["meaning"]["value"] < model["full"]["meaning"]["value"]
    assert "consensus=True" in report["signature"] and report["perplexity"] > 1

    text = semgen(*command, "--train-data", data_file, "--beams", 1)[1]
    assert "| nearest gloss" in text and "num_beams=1" in text and "training data: 75.0%" in text


def test_evaluate_scores_usages_on_the_open_benchmark(semgen, trained, wordnet_folder):
    options = ["--task", "usage", "--wordnet", wordnet_folder, "--json", "--scoring-models"]
    report = json.loads(semgen("evaluate", "--model", trained, "--data", "wordnet", *options)[1])
    scores = {name: system["full"] for name, system in report["systems"].items()}
    assert report["rows"]["full"] == 2 and {"constant answer", "unconstrained"} < scores.keys()
    assert scores["model"]["contains_headword"]["value"] == scores["references"]["rouge_l"]["value"] == 100


SAME_AND_OTHER = [
    ("маленькое животное", "большое животное"),
    ("कि का", "की का"),  # The first words differ only in a vowel sign.
    ("小狗", "小猫"),
    ("été chaud", "ôté chaud"),
]


@pytest.mark.parametrize(("text", "other"), SAME_AND_OTHER)
def test_overlap_is_scored_in_any_script(text, other):
    rouge, bleu = (
        kind().compute(predictions=[text, other], references=[text] * 2, per_row=True)[kind.key]
        for kind in (RougeL, SentenceBleu)
    )
    assert rouge == [100, 50] and bleu[0] == 100 > bleu[1] > 0


def test_english_is_split_as_rouge_score_splits_it():
    text = "(Of a dog's) well_known, e-mail; 3.5% U.S."
    assert words_of(text) == DefaultTokenizer().tokenize(text)


def test_every_metric_loads_by_evaluate_and_combines_offline(encoder, make_backbone, monkeypatch, tmp_path):
    monkeypatch.setattr("evaluate.config.HF_EVALUATE_OFFLINE", True)
    names = ["bleu", "rouge_l", "contains_headword", "copies_context", "loops", "distinct_bigrams"]
    models = {"meaning": encoder, "fluency": make_backbone("gpt2")}
    loaded = [evaluate.load(semgen_hf.metric(name), model=model) for name, model in models.items()]
    loaded.append(evaluate.load(semgen_hf.metric("bertscore"), model=encoder, layer=1))
    combined = evaluate.combine([*map(semgen_hf.metric, names), *loaded])
    kinds = {type(module).__name__ for module in combined.evaluation_modules}
    assert kinds | {"SameSense"} == set(semgen_hf.evaluation.__all__)
    columns = {"predictions": ["a bank"], "references": ["a bank"], "words": ["mouse"], "contexts": ["a mouse"]}
    scores = combined.compute(**columns)
    assert len(scores) == 9 and (scores["rouge_l"], scores["meaning"]) == pytest.approx((100, 1))
    combined.add_batch(**columns)
    assert combined.compute() == scores


def test_meaning_takes_its_headwords_or_does_without(encoder):
    meaning, row = Meaning(encoder), {"predictions": ["a bank mouse"], "references": ["a mouse"]}
    assert meaning.compute(**row)["meaning"] < 0.999 < meaning.compute(**row, words=["bank"])["meaning"]
    meaning.add_batch(**row, words=["bank"])
    meaning.add(prediction="a bank mouse", reference="a mouse", words="bank")
    assert meaning.compute()["meaning"] > 0.999
