"""Plain text-to-text models behind our pipelines and scorer. The first run downloads flan-t5-small."""

import json
import math

import pytest
from conftest import write_jsonl
from transformers import pipeline

pytestmark = pytest.mark.slow

MODEL = "google/flan-t5-small"
PROMPT = "{context} What does {word} mean?"
ROWS = [
    {"word": "mouse", "context": "Two mice ate the {cheese} that we had left out.", "definition": "a small rodent"},
    {"word": "check", "context": "We paid the check.", "definition": "the bill for a meal"},
]


@pytest.fixture(scope="module")
def define():
    return pipeline("definition-generation", model=MODEL, prompt=PROMPT, max_new_tokens=6)


def test_the_pipeline_gives_what_the_model_gives_for_the_filled_prompt(define):
    tokenizer = define.processor.tokenizer
    for row, [result] in zip(ROWS, define(ROWS), strict=True):
        inputs = tokenizer(PROMPT.format(**row), return_tensors="pt")
        tokens = define.model.generate(**inputs, max_new_tokens=6)
        assert result["generated_text"] == tokenizer.decode(tokens[0], skip_special_tokens=True)
        loss = define.model(**inputs, labels=tokens[:, 1:]).loss.item()
        assert result["score"] == pytest.approx(math.exp(-loss), abs=1e-4)


def test_a_vector_is_refused(define):
    with pytest.raises(ValueError, match="takes no vector"):
        define({"vector": [0.0] * 300})


@pytest.mark.parametrize("prompt", ["Define it.", "{word} {pos}", "{word} {", "{0} {word}"])
def test_a_bad_prompt_is_refused(define, prompt):
    with pytest.raises(ValueError, match=r"must have \{word}"):
        pipeline("definition-generation", model=define.model, prompt=prompt)


def test_our_own_models_take_no_prompt(semgen, trained):
    status, _, error = semgen("define", "go", "--model", trained, "--prompt", PROMPT)
    assert status == 2 and "builds its own" in error


def test_evaluate_scores_it_under_the_same_protocol(semgen, tmp_path):
    data = write_jsonl(tmp_path / "rows.jsonl", ROWS)
    options = ["--model", MODEL, "--prompt", PROMPT, "--train-data", data, "--json", "--scoring-models"]
    status, output, _ = semgen("evaluate", "--data", data, *options)
    report = json.loads(output)
    assert status == 0 and PROMPT in report["signature"] and report["perplexity"] > 1
    assert list(report["systems"]) == ["model", "constant answer", "nearest gloss", "shuffled contexts", "no context"]


def test_consensus_needs_no_word_table_and_no_encoder(define):
    results = define(ROWS[0], consensus=True, num_beams=2, num_return_sequences=2)
    assert len(results) == 2 and 1 >= results[0]["score"] >= results[1]["score"] > 0
