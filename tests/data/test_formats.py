"""Every format and way of saving gives the clean table's rows, and what is written loses nothing."""

import csv
import datetime
import gzip
import io
import json
import unicodedata
import zipfile

import datasets
import numpy as np
import openpyxl
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semgen_hf.data import Entry, read_entries, read_vectors
from semgen_hf.data.tables.reading import read_table
from semgen_hf.data.tables.writing import write_table
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import MAX_CONTEXT_LENGTH, locate

pytestmark = pytest.mark.filterwarnings("ignore:.*read as Windows-1252")
seeded = settings(derandomize=True, deadline=None, max_examples=40)

ROWS = [
    {"word": "café", "context": 'It\'s a "good" café, I hear.', "definition": "a small restaurant"},
    {"word": "null", "context": "The deal is null; go.", "definition": "void"},
]
CLEAN = [Entry(**row) for row in ROWS]
FRAME = pandas.DataFrame(ROWS)
SAVERS = {
    "t.json": lambda path: FRAME.to_json(path, orient="records", indent=2),
    "columns.json": FRAME.to_json,
    "lists.json": lambda path: path.write_text(json.dumps(FRAME.to_dict("list"))),
    "wrapped.json": lambda path: path.write_text(json.dumps({"version": 1, "data": ROWS}, indent=1)),
    "lines.json": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.json.gz": lambda path: FRAME.to_json(path, orient="records"),
    "t.parquet": FRAME.to_parquet,
    "t.xlsx": lambda path: FRAME.to_excel(path, startrow=2),
    "t.csv.zip": FRAME.to_csv,
    "fenced.csv": lambda path: path.write_text(f"```csv\n{FRAME.to_csv(index=False)}```\n", encoding="utf-8"),
    "folder": lambda path: datasets.Dataset.from_list(ROWS).save_to_disk(path),
}


def cells(path, **options):
    return [row.cells for row in read_table(path, **options)]


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_entries(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert read_entries(tmp_path / name) == CLEAN


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.json.gz"])
def test_standard_input_may_be_a_pipe_of_any_format(tmp_path, monkeypatch, name):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    SAVERS[name](tmp_path / name)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(Pipe((tmp_path / name).read_bytes())))
    assert read_entries("-") == CLEAN


@seeded
@given(
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    habits=st.sets(st.sampled_from(["title", "gaps", "capitals", "padding", "decomposed", "curly", "gzip"])),
)
def test_any_mix_of_saving_habits_gives_the_clean_entries(tmp_path_factory, delimiter, encoding, ending, habits):
    def saved(cell):
        cell = (
            cell.replace("'", "\u2019").replace('"g', "\u201cg").replace('"', "\u201d") if "curly" in habits else cell
        )
        cell = unicodedata.normalize("NFD", cell) if "decomposed" in habits and encoding != "cp1252" else cell
        return f"\u00a0{cell}  " if "padding" in habits else cell

    lines = [["My words"]] * ("title" in habits) + [[saved(n.upper() if "capitals" in habits else n) for n in ROWS[0]]]
    for row in ROWS:
        lines += [list(map(saved, row.values())), *[[], [""] * 3] * ("gaps" in habits)]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=ending).writerows(lines)
    path, content = tmp_path_factory.mktemp("habits") / "table", text.getvalue().encode(encoding)
    path.write_bytes(gzip.compress(content) if "gzip" in habits else content)
    assert read_entries(path) == CLEAN


def test_windows_1252_is_a_guess_and_says_so(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"word\n" + b"owl\n" * 300_000 + b"caf\xe9\n")
    with pytest.warns(UserWarning, match="Windows-1252"):
        next(read_table(tmp_path / "t.csv"))


def test_columns_can_be_named(tmp_path):
    (tmp_path / "t.csv").write_text("Term,word,Gloss,Text\nowl,7,An owl flew.,a bird\n")
    named = {"word": "term", "context": "gloss", "definition": "TEXT"}
    assert read_entries(tmp_path / "t.csv", named) == [Entry("owl", "An owl flew.", "a bird")]
    with pytest.raises(ValueError, match=r"no column named line\. It has: Term, word"):
        read_entries(tmp_path / "t.csv", {"context": "line"})


ICE = Entry("ice cream", "we ate ice cream .", "a frozen sweet")
KAIKKI_SENSE = {"glosses": ["Food.", ICE.definition], "examples": [{"text": ICE.context}, {"text": "x", "ref": "1600"}]}
CORPORA = {
    "oxford": {"v.src": f"ice cream [SEP] {ICE.context}\n", "v.tgt": f"{ICE.definition}\n"},
    "ishiwatari": {
        "v.txt": f"ice_cream%oxford.0\tpos\toxford\t{ICE.definition}\t[]\t[]\n",
        "v.eg": "ice_cream%oxford.0\twe ate <TRG> .\n",
    },
    "gadetsky": {"v.json": json.dumps([[text.split() for text in (ICE.word, ICE.definition, ICE.context)]])},
    "codwoe": {
        "v.json": json.dumps([{"word": ICE.word, "gloss": ICE.definition, "example": ICE.context, "sgns": [1]}])
    },
    "kaikki": {"v.jsonl": json.dumps({"word": ICE.word, "pos": "noun", "senses": [KAIKKI_SENSE]})},
}
CORPORA["ishiwatari, by its examples"] = dict(reversed(CORPORA["ishiwatari"].items()))


@pytest.mark.parametrize("corpus", CORPORA)
def test_the_fields_files_are_read_as_they_are(tmp_path, corpus):
    for name, content in CORPORA[corpus].items():
        (tmp_path / name).write_text(content)
    assert read_entries(tmp_path / next(iter(CORPORA[corpus]))) == [ICE]


def test_norasets_file_has_no_header_and_no_context(tmp_path):
    (tmp_path / "v.txt").write_text("word\tn\twordnet\ta unit of language\nowl\tn.\tgcide\ta bird\n")
    assert read_entries(tmp_path / "v.txt") == [Entry("word", None, "a unit of language"), Entry("owl", None, "a bird")]


def test_paired_files_must_agree(tmp_path):
    (tmp_path / "v.src").write_text("owl [SEP] an owl\nelk [SEP] an elk\n")
    (tmp_path / "v.tgt").write_text("a bird\n")
    with pytest.raises(ValueError, match="differ in their number of lines"):
        read_entries(tmp_path / "v.src")


def test_dwug_offsets_choose_the_occurrence_and_the_lemma_loses_its_tag(tmp_path):
    (tmp_path / "uses.csv").write_text('lemma\tcontext\tindexes_target_token\nplane_nn\t "A plane, or  planes\t15:21\n')
    [row] = read_table(tmp_path / "uses.csv")
    word, context, span = map(row.fields().get, ("word", "context", "span"))
    query = locate(word, context, span, Inflections(), 150)
    assert (query.word, query.context[slice(*query.span)], row.cells["lemma"]) == ("plane", "planes", "plane_nn")


def test_a_workbook_keeps_words_as_text_and_other_cells_as_they_are(tmp_path):
    book, day = openpyxl.Workbook(), datetime.datetime(1990, 5, 1)
    book.active.append(["Notes on this list"])
    sheet = book.create_sheet()
    for row in (["Word", "Context", "Date"], [True, "=1+1 is true", day], [], [1984, None, 7, "stray"]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert cells(tmp_path / "t.xlsx") == [
        {"Word": "true", "Context": "=1+1 is true", "Date": day},
        {"Word": "1984", "Context": None, "Date": 7, "column_4": "stray"},
    ]


@seeded
@given(st.lists(st.text('=+@#"<&_x0A \t\r\n\x01é😀', max_size=9).map(lambda text: f"{text}a"), min_size=1, max_size=4))
@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.json", "t.jsonl.gz"])
def test_any_text_is_read_back_as_written(tmp_path_factory, name, texts):
    rows = [{"word": text, "number": i, "note": "_x000D_"} for i, text in enumerate(texts)]
    write_table(rows, path := tmp_path_factory.mktemp("written") / name)
    assert cells(path) == rows


def test_a_workbook_has_no_formula_and_cuts_no_text(tmp_path):
    write_table([{"word": "=1+1", "context": "ab " * 20_000, "id": 2**60}], tmp_path / "t.xlsx")
    header, row = openpyxl.load_workbook(tmp_path / "t.xlsx").active.iter_rows()
    assert [cell.value for cell in header] == ["word", "context", "context (part 2)", "id"]
    assert {cell.data_type for cell in row} == {"s"}
    assert (row[0].value, row[1].value + row[2].value, row[3].value) == ("=1+1", "ab " * 20_000, str(2**60))


def test_parquet_keeps_types_and_late_columns_and_makes_mixed_ones_text(tmp_path):
    rows = [{"word": "a", "day": datetime.date(2000, 1, 2), "score": None, "mixed": 1}] * 1500
    write_table([*rows, {"word": "b", "score": 0.5, "mixed": "x", "error": "late"}], tmp_path / "t.parquet")
    first, *_, last = cells(tmp_path / "t.parquet")
    assert first == rows[0] | {"mixed": "1", "error": None}
    assert last == {"word": "b", "day": None, "score": 0.5, "mixed": "x", "error": "late"}


def test_a_json_array_is_read_across_its_blocks(tmp_path):
    rows = [{"word": f"w{i}", "context": "[{" * 200 + "x" * (i * 37 % 900)} for i in range(400)]
    (tmp_path / "t.json").write_text(json.dumps(rows))
    assert cells(tmp_path / "t.json") == rows


def test_the_limits_on_a_line_and_a_context_are_named(tmp_path):
    (tmp_path / "t.csv").write_text("word\n" + "a" * 10_000_001)
    with pytest.raises(ValueError, match="line 2 is over the limit of 10,000,000"):
        cells(tmp_path / "t.csv")
    with pytest.raises(ValueError, match="over the limit of 1,000,000"):
        locate("a", "a" * (MAX_CONTEXT_LENGTH + 1), None, Inflections(), 150)


FILLER = st.lists(
    st.sampled_from(["the", "cafeteria", "décor,", "\u201cso\u201d", "\n", "\u00a0", "x" * 40]), max_size=30
)


@seeded
@given(FILLER, st.sampled_from(["café", "CAFÉ", "cafe\u0301", "Cafés"]), FILLER, st.integers(0, 80))
def test_the_target_is_found_and_kept_however_the_context_is_cut(before, form, after, window):
    start, context = len(" ".join([*before, ""])), " ".join([*before, form, *after])
    found = locate("café", context, None, Inflections(), window)
    assert found.context[slice(*found.span)] == unicodedata.normalize("NFC", form)
    assert max(found.span[0], len(found.context) - found.span[1]) <= window
    assert found == locate("café", context, (start, start + len(form)), Inflections(), window)


@pytest.mark.parametrize("name", ["v.kv", "v.kv.gz", "v.zip"])
def test_keyed_vectors_open_only_when_trusted(tmp_path, name):
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(2)
    vectors.add_vectors(["cat", "ice cream"], np.array([[1, 2], [3, 4]]))
    vectors.save(str(tmp_path / name.replace("zip", "kv")))
    if name == "v.zip":
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.write(tmp_path / "v.kv", "v.kv")
    with pytest.raises(ValueError, match="trust_pickle"):
        read_vectors(tmp_path / name)
    table = read_vectors(tmp_path / name, trust_pickle=True)
    assert (table.words, table.rows().tolist()) == (["cat", "ice cream"], [[1, 2], [3, 4]])
