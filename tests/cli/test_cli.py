import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ENTRIES, column, write_jsonl

from semgen_hf.cli import main

pytestmark = pytest.mark.filterwarnings("default")


def test_help_does_not_import_torch():
    command = [Path(sys.executable).with_name("semgen"), "--help"]
    process = subprocess.run(command, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, capture_output=True, text=True)
    assert "define" in process.stdout and "argparse" in process.stderr
    assert "torch" not in process.stderr


@pytest.mark.slow
def test_define_and_use_print_only_the_text(semgen, trained):
    row = ["bank", "The bank lent us money.", "--model", trained]
    assert semgen("define", *row) == (0, "a firm that keeps money\n", "")
    assert semgen("use", *row) == (0, "she works in a bank.\n", "")
    assert json.loads(semgen("use", *row, "--json")[1]).keys() == {
        "word",
        "context",
        "generated_usage",
        "score",
        "unknown_word",
    }


@pytest.mark.slow
def test_bfloat16_gives_the_same_text(semgen, trained, trained_lm):
    for model in (trained, trained_lm):
        assert (
            semgen("define", "mouse", "Two mice ate the cheese.", "--model", model, "--bf16")[1]
            == "a small furry animal\n"
        )


def test_top_gives_ranked_candidates(semgen, trained):
    row = ["define", "bank", "The bank lent us money.", "--model", trained, "--top", 3]
    result = json.loads(semgen(*row, "--json")[1])
    assert result["candidates"][0] == {"generated_text": result["generated_definition"], "score": result["score"]}
    lines = [f"{found['score']:.2f}  {found['generated_text']}" for found in result["candidates"]]
    assert semgen(*row)[1].splitlines() == lines and len(lines) == 3


def test_sampled_candidates_are_distinct_and_ranked_too(semgen, trained):
    lines = semgen("define", "go", "--model", trained, "--top", 8, "--temperature", 1.5)[1].splitlines()
    scores = [line.split()[0] for line in lines]
    assert 1 < len(lines) == len(set(lines)) and scores == sorted(scores, reverse=True)


def test_sampling_follows_the_seed(semgen, trained):
    texts = [semgen("define", "go", "--model", trained, "--temperature", 5, "--seed", seed)[1] for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


def test_an_absent_target_warns_and_goes_on(semgen, trained):
    status, output, error = semgen("define", "bank", "Nothing here.", "--model", trained)
    assert (status, output) == semgen("define", "bank", "--model", trained)[:2]
    assert error.startswith("semgen: warning: 'bank' is not in its context")


def test_a_file_keeps_its_rows_order_and_columns_and_bad_rows_fail_alone(semgen, trained, tmp_path):
    rows = [entry | {"id": i} for i, entry in enumerate(ENTRIES * 7)]
    rows[1] |= {"span": [50, 54]}
    rows[40] |= {"word": ""}
    path = write_jsonl(tmp_path / "in.jsonl", rows)
    path.write_text(path.read_text() + "not json\n")
    status, output, error = semgen("define", "--input", path, "--model", trained)
    *results, broken = map(json.loads, output.splitlines())

    assert status == 1 and error.count("\n") == 3
    assert all(row.items() <= result.items() for row, result in zip(rows, results, strict=True))
    assert [result["id"] for result in results if "error" in result] == [1, 40]
    assert all(result["generated_definition"] == result["definition"] for result in results if "error" not in result)
    assert "span (50, 54)" in results[1]["error"] and broken["input"] == "not json"


def test_a_word_too_long_to_write_fails_alone(semgen, trained, tmp_path):
    path = write_jsonl(tmp_path / "in.jsonl", [{"word": "qz" * 40}, {"word": "mouse"}])
    status, output, _ = semgen("use", "--input", path, "--model", trained)
    first, second = map(json.loads, output.splitlines())
    assert status == 1 and "max_new_tokens" in first["error"] and "error" not in second


def test_csv_in_csv_out(semgen, trained, tmp_path):
    lines = ["Word,Sentence,score", *(f"{entry['word']},{entry['context']},007" for entry in ENTRIES)]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    assert semgen("define", "--input", tmp_path / "in.csv", "--output", tmp_path / "out.csv", "--model", trained)[
        :2
    ] == (0, "")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert list(rows[0]) == ["Word", "Sentence", "input_score", "generated_definition", "score", "unknown_word"]
    assert [row["generated_definition"] for row in rows] == column("definition")
    assert rows[0]["input_score"] == "007"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["define"], "either a WORD or --input"),
        (["define", "go", "--top", "3", "--beams", "2"], "at least 3 beams"),
        (["define", "go", "--device", "cuda:99"], "finds no device cuda:99"),
        (["define", "go", "--device", "gpu"], "no device 'gpu'"),
        (["define", ""], "word is empty"),
        (["define", "go", "we go", "--span", "3", "9"], "out of range"),
        (["define", "--input", "missing.csv"], "no file missing.csv"),
        (["define", "--input", "a.csv", "--output", "a.csv"], "is already an input"),
        (["define", "--input", "a.csv", "--output", "a.doc"], "Cannot tell the format"),
        (["define", "go", "--model", "./no/such/model"], "Cannot find the model"),
    ],
)
def test_unusable_input_is_one_line_and_status_2(semgen, trained, words, message):
    status, output, error = semgen(words[0], "--model", trained, *words[1:])
    assert (status, output) == (2, "")
    assert message in error and error.count("\n") == 1


def test_a_model_of_the_wrong_kind_or_task_is_named(semgen, make_model, encoder, tmp_path):
    make_model().save_pretrained(tmp_path)
    assert "no 'usage' task" in semgen("use", "go", "--model", tmp_path)[2]
    assert "of type 'bert'" in semgen("use", "go", "--model", encoder)[2]


def test_redirected_output_is_utf_8_whatever_the_code_page(trained, monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["define", "łódź", "--model", trained, "--json"]) == 0
    assert json.loads(sys.stdout.buffer.getvalue())["word"] == "łódź"


def test_the_output_keeps_a_cells_markup(semgen, trained, tmp_path):
    row = {"word": "<b>mouse</b>", "context": "<p>Two&nbsp;{{c1::mice}} ate the cheese.</p>"}
    result = json.loads(semgen("define", "--input", write_jsonl(tmp_path / "in.jsonl", [row]), "--model", trained)[1])
    assert row.items() <= result.items() and result["generated_definition"] == "a small furry animal"
