import csv
import gzip
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semgen_hf.data import Entry, read_entries
from semgen_hf.data.tables.reading import read_table
from semgen_hf.data.tables.writing import extend_row, write_table

EXPECTED = [Entry("nan", "Curry, with nan.", "flat bread"), Entry("café", None, "a small restaurant")]
CSV = 'word,context,definition\nnan,"Curry, with nan.",flat bread\ncafé,,a small restaurant\n'


def cells(path, content):
    path.write_text(content, encoding="utf-8")
    return [row.cells for row in read_table(path)]


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode(),
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.encode("utf-16"),
        gzip.compress(CSV.encode(), mtime=0),
        f"My list\n\n{CSV},,\n\n".encode(),
        " Lemma ; Example ;GLOSS\nnan;Curry, with nan.;flat bread\ncafé; ;a small restaurant".encode(),
        'headword\tsentence\tgloss\nnan\t"Curry, with nan."\tflat bread\ncafé\t\ta small restaurant\n'.encode(),
        b'{"word": "nan", "context": "Curry, with nan.", "definition": "flat bread"}\n\n'
        b'{"word": "caf\\u00e9", "definition": "a small restaurant"}',
    ],
    ids=["csv", "excel", "utf-16", "gzip", "title", "semicolons", "tsv", "jsonl"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "table").write_bytes(content)
    assert read_entries(tmp_path / "table") == EXPECTED


def test_a_stray_quote_in_a_tsv_is_text(tmp_path):
    rows = cells(tmp_path / "t.tsv", 'word\tcontext\ngo\t"Go now\ngo\tor go later" he said\ngo\t"a ""go"" sign"\n')
    assert [row["context"] for row in rows] == ['"Go now', 'or go later" he said', 'a "go" sign']


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('ab ,;"\n', max_size=8).map(lambda text: f"x{text}"), min_size=2, max_size=6))
@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.jsonl"])
def test_what_is_written_is_read_back(tmp_path_factory, name, texts):
    rows = [{"word": word, "context": context} for word, context in pairwise(texts)]
    path = tmp_path_factory.mktemp("tables") / name
    write_table(rows, path)
    assert [row.cells for row in read_table(path)] == rows


@pytest.mark.parametrize("span", ["4:9", "[4, 9]", "(4,9)", "4 9", "4.0, 9.0"])
def test_a_span_in_a_cell_is_two_numbers(tmp_path, span):
    (tmp_path / "t.csv").write_text(f'word,span\nmouse,"{span}"\n')
    assert next(read_table(tmp_path / "t.csv")).fields()["span"] == [4, 9]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"owl,a bird\n", "no header with a column named word"),
        (b"word,gloss,gloss\n", "two columns named 'gloss'"),
        (b'word,gloss\nowl,"a bird\nelk,a deer\n', "line 2: broken quoting"),
        (b"word,gloss\nowl,a bird, wise\n", "line 2: The row has 3 cells"),
        (b"word,gloss\n,a bird\n", "line 2: the word is empty"),
        (b"word,context\nowl,an owl\n", "no definitions"),
        (b"", "is empty"),
        (b"\x89PNG" + bytes([0, 0, 1, 1] * 3 + [1] * 100) + bytes(9), "is not text"),
        (b"\xd0\xcf\x11\xe0 and so on", "old or password-protected Excel"),
        (b"PAR1 and no more", "damaged or cut short"),
        (b'[{"word": "owl", "gloss": "a bird"}, {"word": "el', "item 2 is not valid JSON"),
        (b'[{"word": "owl", "gloss": "a bird"},', "cut short"),
        (b'[{"term": "owl", "gloss": "a bird"}]', "no column named word. It has: term, gloss"),
        (b'[{"word": "owl", "gloss": ' + b"[" * 101 + b"]" * 101 + b"}]", "nested more than 100 deep"),
        (b'{"word": "owl", "gloss": "a"}\n{"word": ' + b"[" * 9999, "nested more than 100 deep"),
        (b'{"word": 7, "gloss": "seven"}\n', "word is not text"),
        (b'{"word": "owl", "gloss": "a bird"}\n{"word"\n', "line 2: The line is not a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_table_names_the_cause(tmp_path, content, message):
    (tmp_path / "table").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_entries(tmp_path / "table")


def test_spreadsheet_output_has_every_column_and_no_formula(tmp_path):
    write_table([{"a": "=1+1", "b": "-3.5"}, {"a": "@x", "c": [1, 2], "b": None}], tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows == [["a", "b", "c"], ["'=1+1", "-3.5", ""], ["'@x", "", "[1, 2]"]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def rows():
        yield {"a": 1}
        raise OSError("disk full")

    (tmp_path / "out.jsonl").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_table(rows(), tmp_path / "out.jsonl")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_column_with_one_of_our_names_is_kept():
    row = extend_row({"score": 1, "input_score": 2}, {"score": 3}, reserved=["score"])
    assert row == {"input_input_score": 1, "input_score": 2, "score": 3}


def test_a_stray_byte_past_the_sample_fails_its_own_row(tmp_path, monkeypatch):
    monkeypatch.setattr("semgen_hf.data.text.SAMPLE_BYTES", 24)
    (tmp_path / "t.csv").write_bytes(b"word,gloss\ncaf\xc3\xa9,a place\ncaf\xe9,a place\n")
    with pytest.raises(ValueError, match="line 3 is not valid UTF-8"):
        read_entries(tmp_path / "t.csv")
