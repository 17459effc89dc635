"""Grouping a concordance, with the bundled `small`. The first run downloads the contextual encoder."""

import csv
import json

import pytest
import torch
from conftest import CRANES, nearest_senses, write_jsonl
from sklearn.metrics import adjusted_rand_score
from torch.nn import functional as F

import semgen_hf
from semgen_hf.concordance import clustering
from semgen_hf.concordance.clustering import cluster_uses, is_doubtful
from semgen_hf.concordance.lines import read_concordance
from semgen_hf.concordance.periods import in_order, periods_of
from semgen_hf.data.entry import text_key
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.inference.writer import Writer
from semgen_hf.language.language import Language

WRITTEN = {"dictionary": "none", "judge": "none"}


@pytest.fixture(scope="module")
def writer():
    return Writer("small")


def blobs(*sizes):
    """Uses that share their word's direction, and a sense's."""
    senses = torch.repeat_interleave(torch.tensor(sizes))
    noise = torch.randn(len(senses), 64, generator=torch.Generator().manual_seed(0))
    return F.normalize(0.5 + 6 * torch.eye(64)[senses] + 0.4 * noise), senses


@pytest.mark.parametrize("sizes", [(1,), (2,), (30,), (3, 3), (40, 4), (10, 12, 9, 15)], ids=str)
def test_the_number_of_senses_is_found(sizes):
    embeds, senses = blobs(*sizes)
    assert adjusted_rand_score(senses, cluster_uses(embeds)) == 1


def test_lines_beyond_the_sample_join_their_sense(monkeypatch):
    monkeypatch.setattr(clustering, "MAX_LINKED", 20)
    embeds, senses = blobs(60, 40)
    assert adjusted_rand_score(senses, cluster_uses(embeds)) == 1


@pytest.mark.parametrize(("sizes", "groups"), [((100, 1), 1), ((10, 1), 2), ((600, 5), 2)], ids=str)
def test_stray_lines_make_no_sense_of_their_own(sizes, groups):
    assert len(cluster_uses(blobs(*sizes)[0]).unique()) == groups


def test_tight_senses_are_told_apart_though_they_are_near():
    embeds, senses = blobs(5, 5)
    near = F.normalize(embeds + 0.08)
    assert 1 - near[:5].mean(0) @ near[5:].mean(0) < clustering.CUT
    assert adjusted_rand_score(senses, cluster_uses(near)) == 1


def test_a_line_between_two_senses_is_doubtful():
    embeds, senses = blobs(10, 10)
    embeds[0] = F.normalize(embeds.mean(0), dim=0)
    assert is_doubtful(embeds, senses).nonzero().flatten().tolist() == [0]
    assert not is_doubtful(embeds, 0 * senses).any()


@pytest.mark.slow
def test_senses_are_grouped_labelled_and_counted_by_period(writer):
    birds, machines = sorted(semgen_hf.group_senses(CRANES, writer), key=lambda sense: sense["rows"])
    assert (birds["rows"], birds["periods"]) == ([0, 1, 2], {"1850": 2, "1990": 1})
    assert (machines["rows"], machines["periods"]) == ([3, 4, 5], {"1850": 0, "1990": 3})
    labels = [birds["definition"], machines["definition"]]
    assert nearest_senses(labels, ["a wading bird", "a machine for lifting"]) == [0, 1] and "crane" in birds["usage"]
    assert all(line["context"][slice(*line["span"])].lower().startswith("crane") for line in birds["typical"])


def test_words_are_kept_apart_and_repeated_lines_are_one_sense(writer):
    lines = [{"word": word, "context": "The cat sat on the mat."} for word in ("cat", "mat", "Cat", "cat")]
    senses = semgen_hf.group_senses(lines, writer, **WRITTEN)
    assert [(s["word"], s["rows"], len(s["typical"])) for s in senses] == [("cat", [0, 2, 3], 1), ("mat", [1], 1)]


def test_given_clusters_are_kept_and_minus_one_is_skipped(writer):
    lines = [line | {"cluster": cluster} for line, cluster in zip(CRANES, [7, "-1", 0, "7.0", -1.0, None], strict=True)]
    assert [(s["cluster"], s["rows"]) for s in semgen_hf.group_senses(lines, writer, **WRITTEN)] == [
        ("7", [0, 3]),
        ("0", [2]),
    ]


def test_clusters_may_stand_in_a_file_of_their_own(tmp_path):
    (tmp_path / "clusters.csv").write_text("identifier\tcluster\nu1\t4\nu0\t-1\nu2\t5\n")
    lines = [line | {"identifier": f"u{i}"} for i, line in enumerate(CRANES[:4])]
    with pytest.warns(UserWarning, match="1 of 4 lines are not in"):
        concordance = read_concordance(lines, Language(), {}, tmp_path / "clusters.csv")
    assert [(line.row, line.cluster) for line in concordance.lines] == [(1, "4"), (2, "5")]


def test_many_dates_become_decades_and_periods_are_in_order():
    dates = [f"3 May {year}" for year in range(1901, 1960, 4)] + ["1999-01-31", "unknown", None]
    assert periods_of(dates)[-4:] == ["1950-1959", "1990-1999", "unknown", None]
    assert periods_of(["1836", "2004"]) == ["1836", "2004"]
    assert in_order(["10", None, "2", "10"]) == ["2", "10"]
    assert in_order(["1/2/2001", "9/9/1999"]) == ["9/9/1999", "1/2/2001"]


def test_dotted_dates_are_gathered_and_a_spreadsheets_day_numbers_get_a_warning():
    assert periods_of([f"10.03.{year}" for year in range(1901, 1999, 4)])[0] == "1900-1909"
    days = [str(day) for day in range(11000, 11020)]
    with pytest.warns(UserWarning, match="four-digit year"):
        assert periods_of(days) == days


@pytest.mark.slow
def test_a_bad_row_fails_alone_and_every_row_is_written(semgen, tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [{"word": "crane", "context": "Nothing here."}, *CRANES])
    status, output, errors = semgen("senses", file, "--model", "small", "--json", "--output", tmp_path / "out.csv")
    assert status == 1 and "line 1: There is no context that shows 'crane'" in errors
    assert sorted(sense["rows"] for sense in json.loads(output)) == [[1, 2, 3], [4, 5, 6]]
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert [row["sense"] for row in rows] == ["", *"111222"] and rows[0]["error"] and rows[6]["year"] == "1990"


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("word,context\n", [], "No line can be used"),
        ("word\ncrane\n", [], "no column named context"),
        ("word,context,cluster\ncrane,A crane.,-1\n", [], "other than -1"),
        ("word,context\ncrane,A crane.\n", ["--period-column", "era"], "no column named era"),
        ("word,context\ncrane,A crane.\n", ["in.csv"], "Add --word"),
        ("word,context\ncrane,A crane.\n", ["--html", "in.csv"], "already an input"),
    ],
)
def test_unusable_input_names_its_cause(semgen, tmp_path, monkeypatch, content, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(content)
    status, _, errors = semgen("senses", "in.csv", *options)
    assert status == 2 and cause in errors


def test_forms_of_one_lemma_are_one_word():
    shown = {"mice": "mice", "Mouse": "mouse", "ran": "ran", "runs": "runs", "ground": "grounds", "grind": "grinds"}
    rows = [{"word": word, "context": f"The {form} again."} for word, form in (shown | {"geese": "geese"}).items()]
    words = [line.word for line in read_concordance(rows, Language(bundled_inflections()), {}).lines]
    assert words == ["Mouse", "Mouse", "run", "run", "ground", "grind", "geese"]


@pytest.mark.parametrize("texts", [["a bird"], ["a bird", "A bird.", "a machine"]], ids=len)
def test_two_senses_never_get_the_same_label(writer, monkeypatch, texts):
    candidates = [{"generated_text": text, "score": -place} for place, text in enumerate(texts)]
    monkeypatch.setattr(writer, "candidates", lambda inputs: [candidates] * len(inputs))
    senses = semgen_hf.group_senses(
        [line | {"cluster": row // 2} for row, line in enumerate(CRANES)], writer, **WRITTEN
    )
    assert len({text_key(sense["definition"]) for sense in senses}) == 3
    assert any(sense["definition"].startswith(texts[-1]) for sense in senses)


@pytest.mark.slow
def test_a_dictionary_names_each_group_or_marks_it_as_new(semgen, tmp_path):
    (tmp_path / "birds.csv").write_text("id,word,definition\n7,crane,a tall wading bird with long legs\n")
    options = ["--model", "small", "--dictionary", tmp_path / "birds.csv", "--output", tmp_path / "out.jsonl"]
    status, output, _ = semgen("senses", write_jsonl(tmp_path / "in.jsonl", CRANES), *options)
    assert status == 0 and "birds.csv, 7" in output and "New: no listed sense fits" in output
    rows = map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())
    assert [(row["known_id"], row["is_new"]) for row in rows] == [("7", False)] * 3 + [(None, True)] * 3


def test_a_line_is_quoted_with_its_markup_and_read_without():
    rows = [{"word": "bank", "context": "Bank  by the <b>bank</b>."}, {"word": "café", "context": "A caf&eacute;."}]
    marked, spelled = read_concordance(rows, Language(), {}).lines
    assert marked.query.context == "Bank by the bank."
    assert (marked.quoted().context, marked.quoted().span) == ("Bank by the <b>bank</b>.", (15, 19))
    assert spelled.quoted().context == "A café."
