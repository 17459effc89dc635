"""A run from file to file that is interrupted."""

import errno
import json
from types import SimpleNamespace

import pytest
from conftest import ENTRIES, write_jsonl

from semgen_hf.data.tables.reading import read_table
from semgen_hf.data.tables.row import Row
from semgen_hf.inference.rows import generate_rows
from semgen_hf.modeling.model_definer import ModelDefiner
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.search import Search

ROWS = [{"id": i, "word": entry["word"], "context": entry["context"]} for i, entry in enumerate(ENTRIES * 2)]
ROWS[1]["word"] = ""


@pytest.fixture
def define(semgen, trained, tmp_path, monkeypatch):
    """Runs the command four rows at a time. It gives the status, the error text and how many rows were generated."""
    monkeypatch.setattr(ModelDefiner, "rows_at_once", 4)
    write_jsonl(tmp_path / "in.jsonl", ROWS)
    start = Search.__init__

    def run(*options, output="out.csv", stop=None):
        rows = []

        def counted(self, model, processor, queries, *more, **fixed):
            if stop and len(rows) > 4:
                raise stop
            rows.extend(queries)
            start(self, model, processor, queries, *more, **fixed)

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
    assert status > 1 and "the same command continues" in error and (tmp_path / "out.csv").read_text() == "older"

    with next(tmp_path.glob(".out.csv.*.progress")).open("a") as journal:
        journal.write('[123, {"generated')  # As a kill in the middle of a write leaves it
    assert define()[::2] == (1, 4)
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in.jsonl", "out.csv", "whole.csv"]


def test_a_full_disk_at_the_last_write_loses_no_work(define, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        status, error, _ = define(output="out.jsonl")
    assert status == 2 and "out.jsonl: No space left" in error and not (tmp_path / "out.jsonl").exists()
    assert define("--resume", output="out.jsonl")[::2] == (1, 0)
    assert [json.loads(line)["id"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == list(range(12))


def test_a_run_with_other_settings_starts_anew_and_spoils_no_progress(define, tmp_path):
    define(stop=KeyboardInterrupt())
    assert "had other options" in define("--resume", "--beams", 1)[1]
    _, error, rows = define("--beams", 1, stop=KeyboardInterrupt())
    assert "starts anew" in error and rows == 7
    assert define("--resume")[::2] == (1, 4) and not list(tmp_path.glob(".*"))


def test_a_changed_input_keeps_the_results_up_to_its_first_change(define, tmp_path):
    define(stop=KeyboardInterrupt())
    write_jsonl(tmp_path / "in.jsonl", ROWS[:3] + ROWS[:2:-1])
    assert define()[2] == 9 and define(output="whole.csv")[2] == 11
    resumed, whole = ([row.cells for row in read_table(tmp_path / name)] for name in ("out.csv", "whole.csv"))
    assert [row | {"score": 0} for row in resumed] == [row | {"score": 0} for row in whole]


def test_a_changed_dictionary_does_not_resume(define, tmp_path):
    (glossary := tmp_path / "glossary.csv").write_text("word,definition\ngo,move\n")
    define("--dictionary", glossary, stop=KeyboardInterrupt())
    glossary.write_text("word,definition\ngo,travel\n")
    assert define("--dictionary", glossary)[2] == 11


def test_a_second_name_of_the_input_is_no_output(define, tmp_path):
    (tmp_path / "link.jsonl").hardlink_to(tmp_path / "in.jsonl")
    assert "is already an input" in define(output="link.jsonl")[1]


def test_no_output_replaces_a_dictionary_or_a_models_file(define, trained, recipe, semgen, tmp_path):
    (tmp_path / "out.csv").write_text("word,gloss\ngo,move\n")
    assert "is already an input" in define("--dictionary", tmp_path / "out.csv")[1]
    assert "is already an input" in define(output=f"{trained}/config.json")[1]
    assert "would overwrite" in semgen("train", recipe, "--model_name_or_path", trained, "--output_dir", trained)[2]


def test_writing_keeps_a_symbolic_link_and_the_files_mode(define, tmp_path):
    (tmp_path / "private.csv").touch(0o600)
    (tmp_path / "out.csv").symlink_to(tmp_path / "private.csv")
    define()
    assert (tmp_path / "out.csv").is_symlink() and "generated_definition" in (tmp_path / "private.csv").read_text()
    assert (tmp_path / "private.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("settings", [{}, {"do_sample": True}], ids=str)
@pytest.mark.parametrize("seconds", [0.001, 0.5, 4.0])
def test_rows_reach_the_journal_within_30_seconds_and_a_fast_model_gets_whole_batches(monkeypatch, seconds, settings):
    sizes = []

    class Generator:
        rows_at_once, task, gives_confidence = 256, "definition", False

        def decoding_settings(self):
            return settings

        def query(self, request):
            return Query(request["word"])

        def __call__(self, queries):
            sizes.append(len(queries))
            return [[{"generated_text": "x", "score": 1.0}]] * len(queries)

    monkeypatch.setattr("semgen_hf.inference.rows.time", SimpleNamespace(monotonic=lambda: seconds * sum(sizes)))
    assert len(list(generate_rows(Generator(), [Row("", {"word": "go"})] * 999, is_saved=True))) == 999
    if settings:  # For the seed's sake, the size cannot follow the clock.
        assert set(sizes[:-1]) == {16}
    else:
        assert max(sizes) * seconds < 30 and (max(sizes) == 256) == (seconds < 0.01)
