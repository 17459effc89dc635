"""Finding a word's uses in running text."""

import gzip
import json

import pytest

from semgen_hf.concordance.lines import read_concordance
from semgen_hf.concordance.running_text import find_uses
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.language.language import Language

ENGLISH = Language(bundled_inflections())


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus/2000s").mkdir(parents=True)
    (tmp_path / "corpus/fic_1901.txt").write_text("It was dark. Two Mice and a\nmouse ate the cheese.\n\nA mousetrap.")
    (tmp_path / "corpus/2000s/web.txt.gz").write_bytes(gzip.compress(b"<p>Click the mouse's left button.</p>"))
    (tmp_path / "corpus/.DS_Store").write_bytes(b"\0\1mouse")
    return tmp_path / "corpus"


def found(*arguments):
    lines = read_concordance(find_uses(*arguments[:2], ENGLISH, *arguments[2:]), ENGLISH, {}).lines
    return [(line.word, line.query.context[slice(*line.query.span)], line.period, line.query.context) for line in lines]


@pytest.mark.parametrize("word", ["mouse", "mice"])
def test_every_form_is_found_in_its_sentence_with_the_files_year(corpus, word):
    assert found([corpus], [word]) == [
        ("mouse", "mouse", "2000", "Click the mouse's left button."),
        ("mouse", "Mice", "1901", "Two Mice and a mouse ate the cheese."),
        ("mouse", "mouse", "1901", "Two Mice and a mouse ate the cheese."),
    ]


def test_a_pattern_names_the_period(corpus):
    assert [period for _, _, period, _ in found([corpus], ["mouse"], r"(fic|web)")] == ["web", "fic", "fic"]
    with pytest.warns(UserWarning, match="1 of 2 files name no period"):
        assert [period for _, _, period, _ in found([corpus], ["mouse"], r"_(\d\d)")] == [None, "19", "19"]


def test_phrases_are_found_and_negations_are_not(tmp_path):
    (tmp_path / "a.txt").write_bytes("She won\u2019t go. He won, and gave\r\nup the ice-creams.".encode("utf-16"))
    targets = [target for _, target, _, _ in found([tmp_path], ["win", "give up", "ice cream"])]
    assert targets == ["won", "gave up", "ice-creams"]


def test_what_is_skipped_or_not_found_is_named(corpus):
    (corpus / "scan.pdf").write_text("mouse")
    with pytest.warns(UserWarning) as caught:
        assert len(found([corpus], ["mouse", "owl"])) == 3
    assert "scan.pdf" in str(caught[0].message) and "'owl'" in str(caught[1].message)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--word", "owl"], "No form of 'owl'"),
        (["--word", " "], "is empty"),
        (["--word", "mouse", "--period-pattern", "("], "no regular expression"),
        (["--word", "mouse", "--period-pattern", "era"], "matches no file"),
        (["--word", "mouse", "--context-column", "text"], "has no columns"),
        (["missing.txt", "--word", "mouse"], "no file missing.txt"),
    ],
)
def test_unusable_input_names_its_cause(semgen, corpus, options, cause):
    status, _, errors = semgen("senses", corpus, *options)
    assert status == 2 and cause in errors


def test_the_command_writes_each_use_with_its_file(semgen, corpus, tmp_path):
    status, output, _ = semgen(
        "senses", "--word", "mouse", corpus, "--model", "small", "--output", tmp_path / "o.jsonl"
    )
    rows = [json.loads(line) for line in (tmp_path / "o.jsonl").read_bytes().splitlines()]
    assert status == 0 and "1901: 2" in output
    assert rows[1]["file"].endswith("fic_1901.txt") and rows[1]["sense"] == rows[2]["sense"]


def test_only_a_documents_prose_is_searched(tmp_path):
    page = '<script>\n\nvar mouse;</script><a href="/mouse">Home</a><p id=mouse>A <b>m</b>ouse ran. <code>mouse</code>'
    (tmp_path / "a.html").write_text(page)
    (tmp_path / "b.md").write_text("[Home](/mouse)\n\n    mouse = 1\n\nThe mouse *hid*.")
    (tmp_path / "c.vtt").write_text("WEBVTT\n\nNOTE mouse\n\n00:01.000 --> 00:02.000\nWREN: Two mi\u00adce.")
    assert [context for *_, context in found([tmp_path], ["mouse"])] == ["A mouse ran.", "The mouse hid.", "Two mice."]


def test_a_corpus_is_read_in_parts_and_each_use_knows_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr("semgen_hf.data.documents.reading.CORPUS_PART", 20)
    monkeypatch.setattr("semgen_hf.data.documents.reading.MAX_LENGTH", 100)
    (tmp_path / "a.txt").write_bytes(b"It was dark in the barn.\r\n\r\n" * 9 + b"A mouse ran.")
    assert [row.place.rpartition(", ")[2] for row in find_uses([tmp_path], ["mouse"], ENGLISH)] == ["from line 19"]


@pytest.mark.parametrize("output", ["corpus/2000s/web.txt.gz", "linked.html"])
def test_no_output_replaces_a_file_at_any_depth_of_an_input_folder(semgen, corpus, output):
    (corpus.parent / "linked.html").write_text("<p>A mouse.")
    (corpus / "2000s/link.html").symlink_to(corpus.parent / "linked.html")
    before = (corpus.parent / output).read_bytes()
    status, _, errors = semgen("senses", "--word", "mouse", corpus, "--html", corpus.parent / output)
    assert status == 2 and "already an input" in errors and (corpus.parent / output).read_bytes() == before
