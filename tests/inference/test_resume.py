"""A run from file to file that is interrupted."""

import errno
import json

import pytest
from conftest import ENTRIES, write_jsonl

from semgen_hf.modeling.pipelines import SemanticsGenerationPipeline
from semgen_hf.modeling.search import Search

ROWS = [{"id": i, "word": entry["word"], "context": entry["context"]} for i, entry in enumerate(ENTRIES * 2)]
ROWS[1]["word"] = ""


@pytest.fixture
def define(semgen, trained, tmp_path, monkeypatch):
    """Runs the command four rows at a time. It gives the status, the error text and how many rows were generated."""
    monkeypatch.setattr(SemanticsGenerationPipeline, "rows_at_once", 4)
    write_jsonl(tmp_path / "in.jsonl", ROWS)
    start = Search.__init__

    def run(*options, output="out.csv", stop=None):
        rows = []

        def counted(self, model, processor, queries, **fixed):
            if stop and len(rows) > 4:
                raise stop
            rows.extend(queries)
            start(self, model, processor, queries, **fixed)

        monkeypatch.setattr(Search, "__init__", counted)
        files = ["--input", tmp_path / "in.jsonl", "--output", tmp_path / output]
        status, _, error = semgen("define", *files, "--model", trained, *options)
        return status, error, len(rows)

    return run


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")], ids=repr)
def test_a_resumed_run_does_only_the_rest_and_writes_the_whole_file(define, tmp_path, stop):
    assert define(output="whole.csv")[::2] == (1, 11)
    (tmp_path / "out.csv").write_text("older")
    status, error, _ = define(stop=stop)
    assert status > 1 and "--resume" in error and (tmp_path / "out.csv").read_text() == "older"

    with (tmp_path / ".out.csv.progress").open("a") as journal:
        journal.write('[123, {"generated')  # As a kill in the middle of a write leaves it
    assert define("--resume")[::2] == (1, 4)
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in.jsonl", "out.csv", "whole.csv"]


def test_a_full_disk_at_the_last_write_loses_no_work(define, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        status, error, _ = define(output="out.jsonl")
    assert status == 2 and "No space left" in error and not (tmp_path / "out.jsonl").exists()
    assert define("--resume", output="out.jsonl")[::2] == (1, 0)
    assert [json.loads(line)["id"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == list(range(12))


def test_other_settings_or_another_input_do_not_resume_and_spoil_nothing(define, tmp_path):
    define(stop=KeyboardInterrupt())
    assert "had the settings" in define("--resume", "--beams", 1)[1]
    write_jsonl(tmp_path / "in.jsonl", ROWS[::-1])
    assert "The input has changed at" in define("--resume")[1]
    write_jsonl(tmp_path / "in.jsonl", ROWS)
    assert define("--resume")[::2] == (1, 4)


def test_without_resume_or_without_a_journal_a_run_starts_anew(define):
    define(stop=KeyboardInterrupt())
    assert define()[2] == define("--resume")[2] == 11


def test_a_second_name_of_the_input_is_no_output(define, tmp_path):
    (tmp_path / "link.jsonl").hardlink_to(tmp_path / "in.jsonl")
    assert "is the input file" in define(output="link.jsonl")[1]
