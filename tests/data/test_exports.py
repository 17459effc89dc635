"""Files as other programs export them give the right rows, or a message that names what was left out."""

import bz2
import datetime
import lzma
import re
import sqlite3
from contextlib import closing

import openpyxl
import pytest

from semgen_hf.data import read_entries, read_vectors
from semgen_hf.data.tables.reading import read_table
from semgen_hf.data.tables.row import ColumnOptions
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import locate

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
BOTH = ["An [otter] swam.", "We hit the [target]."]
OTTER, TARGET = "An otter swam.", "We hit the target."


def targets(path, **columns):
    queries = [
        locate(*map(row.fields().get, ("word", "context", "span")), Inflections(), 150)
        for row in read_table(path, columns, used=())
        if row.checked()
    ]
    return [f"{q.context[: q.span[0]]}[{q.context[slice(*q.span)]}]{q.context[q.span[1] :]}" for q in queries]


def saved(folder, text):
    (folder / "table.txt").write_text(text, encoding="utf-8")
    return folder / "table.txt"


def workbook(folder, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


EXPORTS = {
    "anki": f"#separator:tab\n#html:true\notter\tAn <b>otter</b> swam.\ntarget\t{TARGET}\n",
    "anki, with its own columns first": "#separator:Semicolon\r\n#guid column:1\r\n#deck column:2\r\n#tags column:5\r\n"
    f'"a;1";Mine;otter;{OTTER};x\r\nb2;Mine;target;{TARGET};\r\n',
    "anki, named": f"#separator:comma\n#columns:Sentence,Word\n{OTTER},otter\n{TARGET},target\n",
    "anki, front and back": f"#columns:Front\tBack\notter\t{OTTER}\ntarget\t{TARGET}\n",
    "anki, cloze": "#html:true\nAn {{c1::otter}} swam.\t\nWe hit the {{c1::target::aim}}.\textra\n",
    "anki, below a title": f"My deck\n\n#separator:tab\notter\t{OTTER}\ntarget\t{TARGET}\n",
    "json in a fence": f'```json\n[\n{{"word": "otter", "context": "{OTTER}"}},\n'
    f'{{"word": "target", "context": "{TARGET}"}}\n]\n```\n',
    "kindle": f"word,stem,usage\notter,otter,{OTTER}\ntarget,target,{TARGET}\n",
    "example sentence": f"Word,Example sentence\notter,{OTTER}\ntarget,{TARGET}\n",
    "a title like a header": f"Query,all\nLemma,otter\nword,context\notter,{OTTER}\ntarget,{TARGET}\n",
    "spaces around quotes": f'word,context\notter, "{OTTER}" \n"target"  ,"We hit\nthe target." \n',
    "r": f'"","word","context","span"\n"1","otter","{OTTER}",NA\n"2","target","{TARGET}",NA\n',
    "times": f"word,context,span\notter,{OTTER},3:08:00 AM\ntarget,{TARGET},11:17:00\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_rows(tmp_path, name):
    assert targets(saved(tmp_path, EXPORTS[name])) == BOTH


@pytest.mark.parametrize(
    "text",
    [
        '"corpus","mine"\n"query","[lemma=""seal""]"\n"Reference","Left","KWIC","Right"\n'
        '"doc#0","<s> A seal broke the","seal","again </s>"\n',
        "File\tLeft Context\tHit\tRight Context\na.txt\tA seal broke the \tseal\t again\n",
    ],
    ids=["sketch engine", "antconc"],
)
def test_a_concordancers_hit_is_the_target(tmp_path, text):
    assert targets(saved(tmp_path, text)) == ["A seal broke the [seal] again"]


def test_several_ranges_are_a_phrases_parts_or_a_words_uses(tmp_path):
    text = "word\texample\tindices_target_token\ngo on\tgo right on\t0:2;9:11\ngo\tgo, go, go\t4:6;8:10\n"
    assert targets(saved(tmp_path, text)) == ["[go right on]", "go, [go], go"]


def test_a_kindles_own_database_is_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "vocab.db")) as database:
        database.executescript(f"""
            CREATE TABLE WORDS (id, word, stem, lang AS ('en')); CREATE TABLE BOOK_INFO (id, title);
            CREATE TABLE LOOKUPS (word_key, book_key, usage, timestamp);
            INSERT INTO WORDS VALUES ('en:target', 'target', 'target'), ('en:otter', 'otter', 'otter');
            INSERT INTO LOOKUPS VALUES ('en:target', 'gone', '{TARGET}', 2), ('en:otter', 'gone', '{OTTER}', 1);
        """)
    assert targets(tmp_path / "vocab.db") == BOTH


def test_na_is_a_missing_context_and_yet_a_word(tmp_path):
    assert targets(saved(tmp_path, "word,context,span\nNA,NA,NA\notter,NA,NA\n")) == ["[NA]", "[otter]"]


@pytest.mark.parametrize("header", ["", "word\n", "Word\n\n"])
def test_a_list_of_words_loses_none(tmp_path, header):
    words = ["otter", "sea lion", "word", "lemma", "hit", "seal"]
    assert targets(saved(tmp_path, header + "\n".join(words) + ",")) == [f"[{word}]" for word in words]
    assert targets(workbook(tmp_path, List=[[word] for word in header.split() + words])) == [f"[{w}]" for w in words]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target\notter\n", r"line 1 \('target'\) is taken for the header. If it is a word"),
        (f"target,{TARGET}\notter,{OTTER}\n", "line 1 .* is taken for the header.*--word-column 1"),
        ("otter,an otter\nlemma,a lemma\nelk,an elk\n", "line 2 .* the lines above it are skipped"),
        (
            f"word,Line of text\notter,{OTTER}\n",
            "the context.*--context-column 'Line of text'",
        ),
        (f"word,context,sentence\notter,fiction,{OTTER}\n", "'sentence' looks like the context"),
        (f"word,usage\notter,{OTTER}\n", "--context-column usage"),
    ],
)
def test_a_doubtful_reading_is_named_with_its_remedy(tmp_path, text, message):
    with pytest.warns(UserWarning) as caught:
        list(read_table(saved(tmp_path, text), ColumnOptions(word=None), used=()))
    assert re.search(message, str(caught[0].message))


def test_a_usage_to_train_on_is_not_taken_for_a_lost_context(tmp_path):
    assert read_entries(saved(tmp_path, f"word,usage\notter,{OTTER}\n"))[0].usage == OTTER


def test_a_table_without_a_header_takes_its_columns_by_number(tmp_path):
    assert targets(saved(tmp_path, f"{OTTER},otter\n{TARGET},target\n"), word="2", context="1") == BOTH


def test_references_lose_their_markup(tmp_path):
    [entry] = read_entries(saved(tmp_path, "word,gloss\n<b>otter</b>,a <i>sleek</i>&nbsp;swimmer\n"))
    assert (entry.word, entry.definition) == ("otter", "a sleek swimmer")


def test_a_legend_is_passed_over_and_sheets_with_one_header_are_all_read(tmp_path):
    legend, header = [["Column", "Meaning"], ["word", "the headword"], ["context", "a sentence"]], ["word", "context"]
    sheets = {"Key": legend, "A": [header, ["otter", OTTER]], "B": [["More"], header, ["target", TARGET]]}
    assert targets(workbook(tmp_path, **sheets)) == BOTH


def test_another_sheet_with_rows_is_named_and_can_be_chosen(tmp_path):
    path = workbook(tmp_path, A=[["word", "context"], ["otter", OTTER]], Extra=[["elk"], ["owl"]])
    with pytest.warns(UserWarning, match=r"'Extra' is not read. To read it, give .*book\.xlsx:Extra"):
        assert targets(path) == BOTH[:1]
    assert targets(f"{path}:Extra") == ["[elk]", "[owl]"]
    with pytest.raises(ValueError, match=r"no sheet named 'B'\. It has: A, Extra"):
        targets(f"{path}:B")


def test_a_span_that_excel_turned_into_a_time_is_a_span_again(tmp_path):
    long = "An otter swam past another otter."
    times = [[OTTER, datetime.time(3, 8)], [long, datetime.timedelta(hours=27, minutes=32)]]
    assert targets(workbook(tmp_path, A=[["context", "span"], *times])) == [
        BOTH[0],
        "An otter swam past another [otter].",
    ]
    with pytest.raises(ValueError, match="for a time, unless its column is formatted as text"):
        targets(workbook(tmp_path, A=[["context", "span"], [OTTER, 0.46875]]))


@pytest.mark.parametrize("module", [bz2, lzma])
def test_vectors_may_be_bzip2_or_xz_and_damage_is_named(tmp_path, module):
    content = module.compress(b"otter 1 2\nelk 3 4\n")
    (tmp_path / "v").write_bytes(content)
    assert read_vectors(tmp_path / "v").words == ["otter", "elk"]
    for damaged in (content[:-9], content[:20] + bytes(9) + content[29:]):
        (tmp_path / "v").write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged or cut short"):
            read_vectors(tmp_path / "v")


def test_a_number_too_many_is_no_part_of_a_word(tmp_path):
    with pytest.raises(ValueError, match="line 2"):
        read_vectors(saved(tmp_path, "elk 1e-01 2e-01\notter 1.0e+00 2.0e+00 3.0e+00\n"))
    with pytest.warns(UserWarning, match="the word 'otter 1'"):
        read_vectors(saved(tmp_path, "elk 1 2\notter 1 2 3\n"))


@pytest.mark.slow
def test_prefixed_keys_are_shown_where_no_word_is_found(semgen, tmp_path, wordnet_folder):
    vectors = saved(tmp_path, "/en/otter 1 2\n/en/elk 3 4\n")
    for command in (
        ["disentangle", vectors, "--output", tmp_path / "out", "--wordnet", wordnet_folder],
        ["explain", "otter", "--vectors", vectors, "--model", "small"],
    ):
        status, _, error = semgen(*command)
        assert status == 2 and "'/en/otter', '/en/elk'" in error


def test_a_sample_that_ends_within_a_character_does_not_change_the_encoding(tmp_path, monkeypatch):
    monkeypatch.setattr("semgen_hf.data.text.SAMPLE_BYTES", 16)
    assert targets(saved(tmp_path, "word\nécru\nfrisée\n")) == ["[écru]", "[frisée]"]


@pytest.mark.parametrize(
    ("text", "message"),
    [('// exported\n[\n{"word": "otter"}\n]\n', "a comment"), (f"#separator:tab\notter;{OTTER}\n", "#separator")],
)
def test_a_broken_export_is_no_list_of_words(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        targets(saved(tmp_path, text))


@pytest.mark.filterwarnings("error")
def test_utf_8_is_not_taken_for_windows_1252(tmp_path):
    assert targets(saved(tmp_path, "word,attribute\n辽城段兢,bird\n")) == ["[辽城段兢]"]


def test_a_cloze_note_gives_an_entry_its_word(tmp_path):
    (tmp_path / "deck.txt").write_text("#separator:tab\n#columns:Text\tDefinition\nThe {{c1::heron}} flew.\ta bird\n")
    assert [(entry.word, entry.definition) for entry in read_entries(tmp_path / "deck.txt")] == [("heron", "a bird")]
