"""Ranking words by change, with the bundled sense encoder and `small`."""

import json
from collections import Counter
from itertools import cycle

import pytest
import torch
from conftest import CRANES, write_jsonl
from torch.nn import functional as F

import semgen_hf
from semgen_hf.concordance.change import change_between
from semgen_hf.concordance.comparison import comparison_of
from semgen_hf.concordance.lines import read_concordance
from semgen_hf.concordance.periods import in_order
from semgen_hf.inference.writer import Writer
from semgen_hf.language.language import Language

BREADS = ["She baked bread for supper.", "He ate bread and butter.", "They cut a loaf of bread."]
LINES = [
    *({"word": "bread", "context": context, "year": year} for context in BREADS for year in (1850, 1990)),
    *(line | {"year": 1850 if row < 3 else 1990} for row, line in enumerate(CRANES)),
]


@pytest.fixture(scope="module")
def writer():
    return Writer("small")


def test_the_change_is_half_the_mean_distance_over_pairs_and_half_that_of_the_centres():
    earlier, later = F.normalize(torch.randn(12, 5, generator=torch.Generator().manual_seed(0))).split([5, 7])
    pairs, centres = (1 - earlier @ later.T).mean(), 1 - torch.cosine_similarity(earlier.sum(0), later.sum(0), 0)
    assert change_between(earlier, later) == pytest.approx(float(pairs + centres) / 2)


@pytest.mark.slow
def test_a_changed_word_leads_with_its_senses_gained_and_lost(writer):
    crane, bread = semgen_hf.rank_change(LINES, writer)
    assert (crane["word"], bread["word"], crane["periods"]) == ("crane", "bread", {"1850": 3, "1990": 3})
    assert bread["high"] < crane["low"] < crane["change"] < crane["high"] and crane["spread"] < crane["low"]
    assert [sense["rows"] for sense in crane["lost"] + crane["gained"]] == [[6, 7, 8], [9, 10, 11]]
    assert crane["lost"][0]["definition"] != crane["gained"][0]["definition"]
    assert bread["gained"] == bread["lost"] == []
    assert crane["low"] > crane["chance"] and bread["change"] <= bread["chance"]


def dated(earlier, later, column="period"):
    """The lines, with the next of the labels for their side."""
    labels = {1850: cycle(earlier), 1990: cycle(later)}
    return [{"word": line["word"], "context": line["context"], column: next(labels[line["year"]])} for line in LINES]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lines", "names"),
    [
        (dated(range(1850, 1856), range(1990, 1996), "year"), ["1850-1855", "1990-1995"]),
        (dated(["1/2/1850", "3/4/1850"], ["5/6/1990"], "date"), ["1/2/1850 to 3/4/1850", "5/6/1990"]),
        (dated(["1850s"], ["1990s"], "decade"), ["1850s", "1990s"]),
        (dated(["before"], ["after"])[::-1], ["before", "after"]),
        (dated(["pre-1900"], ["post-1900"])[::-1], ["pre-1900", "post-1900"]),
        (dated(["Old"], ["New"]), ["Old", "New"]),
        (dated(["9th century"], ["10th century"]), ["9th century", "10th century"]),
    ],
)
def test_every_dated_line_counts_on_its_side_however_the_dates_are_written(writer, lines, names):
    expected, found = semgen_hf.rank_change(LINES, writer)[0], semgen_hf.rank_change(lines, writer)[0]
    assert list(found["periods"].items()) == [(name, 3) for name in names]
    assert found["change"] == pytest.approx(expected["change"], abs=1e-4)
    assert found["gained"][0]["typical"][0]["context"] == expected["gained"][0]["typical"][0]["context"]


@pytest.mark.slow
@pytest.mark.parametrize("label", ["n.d.", "unknown", "?", "-", "undated", "see note", "199?", "18??"])
def test_a_missing_date_is_reported_as_a_blank_is(writer, label):
    with pytest.warns(UserWarning, match="1 lines have no period"):
        found = semgen_hf.rank_change([*LINES, CRANES[0] | {"year": label}], writer)
    assert found[0]["periods"] == {"1850": 3, "1990": 3}


def test_ranges_of_years_choose_the_sides(writer):
    lines = dated(range(1850, 1856), range(1990, 1996), "year")
    found = semgen_hf.rank_change(lines, writer, periods=["1800-1899", "1900-1999"])
    assert found[0]["periods"] == {"1800-1899": 3, "1900-1999": 3}


@pytest.mark.slow
def test_the_files_say_all_that_the_terminal_does(semgen, tmp_path):
    (tmp_path / "in.csv").write_bytes(
        "\n".join(["word,context,year", *(f'{r["word"]},"{r["context"]} é",{r["year"]}' for r in LINES)]).encode(
            "cp1252"
        )
    )
    table, page = tmp_path / "out.jsonl", tmp_path / "out.html"
    errors = semgen("change", tmp_path / "in.csv", "--model", "small", "--output", table, "--html", page)[2]
    crane = json.loads(table.read_text(encoding="utf-8").splitlines()[0])
    assert (crane["earlier"], crane["later_lines"]) == ("1850", 3) and crane["gained"] and crane["lost"]
    for text in (errors, table.read_text(encoding="utf-8"), page.read_text(encoding="utf-8")):
        assert "Compared 1850 (6 lines) with 1990 (6 lines)" in text and "Windows-1252" in text


@pytest.mark.slow
@pytest.mark.parametrize(("early", "gained"), [(2, 1), (4, 0)])
def test_a_large_new_sense_may_have_a_few_early_lines(writer, early, gained):
    bird, machine = CRANES[0] | {"cluster": 0}, CRANES[3] | {"cluster": 1}
    lines = [bird] * (30 - early) + [machine | {"year": 1850}] * early + [machine] * 28 + [bird | {"year": 1990}] * 2
    lines = [line | {"context": f"{line['context']} {row}"} for row, line in enumerate(lines)]
    assert len(semgen_hf.rank_change(lines, writer)[0]["gained"]) == gained


@pytest.mark.slow
def test_the_periods_may_be_chosen_and_reversed(writer):
    lines = [*LINES, LINES[0] | {"year": 2020}]
    assert [list(found["periods"]) for found in semgen_hf.rank_change(lines, writer)][1] == ["1850", "1990-2020"]
    crane, bread = semgen_hf.rank_change(lines, writer, periods=(1990, 1850))
    assert crane["gained"][0]["rows"] == [6, 7, 8] and list(bread["periods"]) == ["1990", "1850"]


@pytest.mark.slow
def test_dwugs_folders_are_read_as_they_are(semgen, tmp_path):
    for word in ("bread", "crane"):
        rows = ["lemma\tpos\tdate\tgrouping\tcontext\tindexes_target_token"]
        for line in (line for line in LINES if line["word"] == word):
            start, period = line["context"].index(word), 1 + (line["year"] > 1900)
            rows.append(f"{word}_nn\tnn1\t{line['year']}\t{period}\t{line['context']}\t{start}:{start + 5}")
        (tmp_path / f"data/{word}_nn").mkdir(parents=True)
        (tmp_path / f"data/{word}_nn/uses.csv").write_text("\n".join(rows))
    status, output, _ = semgen("change", tmp_path, "--model", "small", "--json")
    assert status == 0
    assert [(change["word"], list(change["periods"])) for change in json.loads(output)] == [
        ("crane", ["1", "2"]),
        ("bread", ["1", "2"]),
    ]


@pytest.mark.slow
def test_what_is_left_out_is_named_and_the_report_keeps_text_as_text(semgen, tmp_path):
    lines = [line | {"context": line["context"] + " <x-tag>"} for line in LINES]
    lines += [{"word": "owl", "context": "An owl.", "year": 1850}, {"word": "bread", "context": "Some bread."}]
    file, page = write_jsonl(tmp_path / "in.jsonl", lines), tmp_path / "change.html"
    status, output, errors = semgen("change", file, "--model", "small", "--html", page)
    assert status == 1 and "'owl' is not ranked" in errors and "in.jsonl, line 14." in errors
    assert output.startswith("crane") and "gained:" in output and "lost:" in output
    html = page.read_text(encoding="utf-8")
    assert "&lt;x-tag&gt;" in html and "<x-tag>" not in html and "is not ranked" in html


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lines", "periods", "cause"),
    [
        ([{"word": "owl", "context": "An owl."}], None, "no periods"),
        (LINES[:1], None, "only the period 1850"),
        (LINES, (1850, 2000), "two of the periods 1850, 1990"),
        ([LINES[0], LINES[-1]], None, "No word can be ranked"),
        (LINES[:4], None, "needs 3 different sentences in each period, and has 2 in 1850"),
        (LINES[:2] * 9, None, "has 1 in 1850"),
        (dated(["Victorian"], ["Edwardian"]), None, "order of the periods Victorian, Edwardian is not clear"),
        (dated(["late antiquity"], ["early modern"]), None, "is not clear"),
        (dated(["90s"], ["00s"]), None, "Give 90s, 00s and any like them a year of four digits"),
        (dated(["1999"], ["05"]), None, "Give 05 and any like"),
        (dated(["500 BC"], ["300 BC"]), None, "is not clear"),
        (LINES, ("1800-1999", "1900-1999"), "do not overlap"),
    ],
)
def test_unusable_periods_name_their_cause(writer, lines, periods, cause):
    with pytest.raises(ValueError, match=cause):
        semgen_hf.rank_change(lines, writer, periods=periods)


def test_a_date_without_separators_is_ordered_by_its_year():
    assert in_order(["1851", "19990501", "18500101", "1990"]) == ["18500101", "1851", "1990", "19990501"]
    assert in_order(["19010305", "19010304"]) == ["19010304", "19010305"]


@pytest.mark.parametrize("periods", [("1850s", "1990s"), ("1850-59", "1990\u201399")])
def test_a_decade_or_a_short_range_chooses_a_side(periods):
    lines = read_concordance(dated([1851, 1859], [1990, 1995]), Language(), {}).lines
    assert set(Counter(comparison_of(lines, periods).side_of_row.values()).values()) == {len(lines) // 2}
    assert "later period was given first" in comparison_of(lines, periods[::-1]).description()
