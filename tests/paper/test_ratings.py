import json

import pytest
from conftest import ENTRIES, write_jsonl

from semgen_hf.data.tables.reading import read_table
from semgen_hf.data.tables.writing import write_table
from semgen_hf.paper.semgen.ratings import krippendorff_alpha


@pytest.fixture
def export(semgen, tmp_path, monkeypatch):
    """The system "alpha" writes the references. So does "beta" for "go", and a formula for the rest."""
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "alpha.jsonl", [e | {"Generated_Definition": e["definition"]} for e in ENTRIES])
    beta = [e | {"generated_definition": e["definition"] if e["word"] == "go" else "=1+1"} for e in ENTRIES[::-1]]
    write_jsonl(tmp_path / "b.jsonl", beta)
    return lambda *more: semgen("ratings", "export", "alpha.jsonl", "beta=b.jsonl", "--output", "sheets", *more)


def rows_of(path):
    return [row.cells for row in read_table(path)]


def fill(path, **cells):
    rows = [r | {"quality": 5 if r["text"] == r["reference"] else 1, "readability": 3} | cells for r in rows_of(path)]
    write_table(sorted(rows, key=lambda row: row["text"]), path)


def test_sheets_are_blinded_and_shuffled_for_each_rater(export):
    assert export("--raters", 2)[0] == 0
    first, second = (rows_of(f"sheets/rater-{number}.xlsx") for number in (1, 2))
    assert len(first) == 11 and first != second and sorted(map(str, first)) == sorted(map(str, second))
    assert "alpha" not in str(first) and "beta" not in str(first)
    leaders = {row["context"]: row["text"] for row in first[::-1] if row["word"] != "go"}
    assert 0 < list(leaders.values()).count("=1+1") < 5
    assert export()[0] == 2, "A filled sheet must not be overwritten."


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_ratings_return_to_their_systems(export, semgen, suffix):
    export("--raters", 2, "--format", suffix)
    sheets = [f"sheets/rater-{number}.{suffix}" for number in (1, 2)]
    fill(sheets[0])
    fill(sheets[1], readability=None)
    report = json.loads(semgen("ratings", "score", *sheets, "--key", "sheets/key.json", "--json")[1])
    assert [system["quality"]["value"] for system in report["systems"].values()] == pytest.approx([5, 10 / 6])
    assert report["agreement"] == {"quality": 1, "readability": None} and report["blank"] == 11
    assert "| alpha " in semgen("ratings", "score", *sheets, "--key", "sheets/key.json")[1]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"quality": 6}, "line 2: the quality is '6'"),
        ({"readability": "3.5"}, "whole number"),
        ({"id": "t0"}, "the key has no id 't0'"),
        ({"quality": None, "readability": None}, "no rating"),
    ],
)
def test_a_badly_filled_sheet_is_refused(export, semgen, cells, cause):
    export("--format", "csv", "--entries", 2)
    fill("sheets/rater-1.csv", **cells)
    status, _, errors = semgen("ratings", "score", "sheets/rater-1.csv", "--key", "sheets/key.json")
    assert status == 2 and cause in errors


def test_alpha_by_its_definition():
    # Observed: the ordered pairs within texts differ by (2 + 0) / 4. Expected: all twelve pairs by 54 / 12.
    assert krippendorff_alpha([[1, 2], [4, 4], [5]]) == pytest.approx(1 - (2 / 4) / (54 / 12))
