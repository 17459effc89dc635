"""Several references for a row, BERTScore, the judge's metric, and the probes' doubts."""

import json

import evaluate
import pytest
from conftest import ENTRIES, write_jsonl

import semgen_hf
from semgen_hf.evaluation import BertScore, RougeL
from semgen_hf.evaluation.probes import probe_report


@pytest.mark.parametrize("name", ["bleu", "rouge_l"])
def test_a_row_is_scored_against_the_best_of_its_references(name):
    metric = evaluate.load(semgen_hf.metric(name))
    alone = metric.compute(predictions=["a cat"], references=["a small cat"])[name]
    several = {"predictions": ["a big dog", "a cat"], "references": [["a tool", "a big dog"], ["a small cat"]]}
    assert metric.compute(**several, per_row=True)[name] == [100, alone]
    metric.add(prediction="a big dog", reference=["a tool", "a big dog"])
    assert metric.compute()[name] == 100
    with pytest.raises(ValueError, match="no reference"):
        metric.compute(predictions=["a dog", "a cat"], references=[["a dog"], []])


def test_the_command_scores_against_all_of_a_words_definitions_and_says_so(semgen, trained, tmp_path):
    river, money = ENTRIES[:2]
    swapped = [river | {"definition": money["definition"]}, money | {"definition": river["definition"]}]
    options = ["--data", write_jsonl(tmp_path / "rows.jsonl", swapped), "--model", trained, "--no-controls", "--json"]
    own, best = (
        json.loads(semgen("evaluate", *options, "--references", choice, "--scoring-models")[1])
        for choice in ("own", "all")
    )
    assert own["systems"]["model"]["full"]["rouge_l"]["value"] < 50 and "references:own" in own["signature"]
    assert (
        best["systems"]["model"]["full"]["rouge_l"]["value"] == 100 and "references:best-of-word" in best["signature"]
    )


def test_bertscore_is_one_for_the_reference_itself_and_zero_for_no_text(encoder):
    texts = ["a bank", "a mouse", ""]
    same, other, empty = BertScore(encoder, layer=1).compute(
        predictions=texts, references=["a bank"] * 3, per_row=True
    )["bertscore"]
    assert same == pytest.approx(1, abs=1e-3) and other < 0.99 and empty == 0


@pytest.mark.slow
def test_the_judge_accepts_other_words_for_the_sense_and_not_the_same_words_for_another():
    texts = ["a large bird of marshes with long legs", "a tall machine with long legs", ""]
    scores = evaluate.load(semgen_hf.metric("same_sense")).compute(
        predictions=texts, references=["a tall wading bird"] * 3, words=["crane"] * 3, per_row=True
    )
    assert scores["same_sense"] == [100, 0, 0]


def test_folds_are_pooled_and_a_weak_area_is_named():
    def table(own):
        return {"food": {"food": own, "tool": 70.0}, "tool": {"food": 50.0, "tool": 90.0}}

    report = probe_report([(table(40.0), {"food": 10, "tool": 10}), (table(60.0), {"food": 30, "tool": 30})])
    assert report["probes"]["food"]["food"] == 55 and report["probe_words"] == {"food": 40, "tool": 40}
    assert report["probe_intervals"]["tool"]["tool"] == pytest.approx((81.5, 94.8), abs=0.1)
    assert [doubt.partition(":")[0] for doubt in report["doubts"]] == [
        "The area food is no better than chance",
        "The area food predicts tool better than its own attribute",
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_rows_with_one_reference_and_with_several_may_be_mixed(order):
    predictions, references = ["a small dog", "a cat"][::order], [["a horse", "a small dog"], "a cat"][::order]
    metric = RougeL()
    assert metric.compute(predictions=predictions, references=references) == {"rouge_l": 100}
    for prediction, reference in zip(predictions, references, strict=True):
        metric.add(prediction=prediction, reference=reference)
    assert metric.compute() == {"rouge_l": 100}
