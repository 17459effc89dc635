"""A lexicographer's entries: the cut, the parts of an entry, corrections and exports."""

import csv
import json
from xml.etree import ElementTree

import pytest
import torch
from conftest import CRANES, write_jsonl
from sklearn.metrics import adjusted_rand_score
from torch.nn import functional as F

import semgen_hf
from semgen_hf.concordance.clustering import NEAR_ENOUGH, UNPLACED, Granularity, cluster_uses
from semgen_hf.concordance.examples import example_score
from semgen_hf.inference.writer import Writer
from semgen_hf.language.language import Language

BIRD, MACHINE, STRETCH = "a tall wading bird", "a machine that lifts heavy loads", "stretch the neck to see better"
VERBS = ["She craned her neck to see over the wall.", "The children were craning their necks to watch the parade."]
TEI = "{http://www.tei-c.org/ns/1.0}"
XML = "{http://www.w3.org/XML/1998/namespace}"


def nested_blobs():
    """Two senses, each of two nearer subsenses."""
    subsenses = torch.arange(40) // 10
    noise = torch.randn(40, 64, generator=torch.Generator().manual_seed(0))
    return F.normalize(6 * torch.eye(64)[subsenses // 2] + 3 * torch.eye(64)[4 + subsenses] + 0.2 * noise), subsenses


@pytest.fixture(scope="module")
def writer():
    return Writer("small")


@pytest.fixture
def glossary(tmp_path):
    rows = [f"crane,noun,{BIRD}", f"crane,noun,{MACHINE}", f"crane,verb,{STRETCH}"]
    rows += ["raise the bar,verb,raise standards and expectations", "bar,noun,a place that serves drinks"]
    (tmp_path / "glossary.csv").write_text("\n".join(["word,pos,definition", *rows]))
    return tmp_path / "glossary.csv"


@pytest.fixture
def entry_of(writer, glossary):
    return lambda lines, **options: semgen_hf.group_senses(lines, writer, dictionary=glossary, judge="none", **options)


def test_the_user_chooses_the_number_of_senses_or_their_fineness():
    embeds, subsenses = nested_blobs()
    assert adjusted_rand_score(subsenses // 2, cluster_uses(embeds)) == 1
    assert adjusted_rand_score(subsenses, cluster_uses(embeds, Granularity.of(senses=4))) == 1
    assert adjusted_rand_score(subsenses, cluster_uses(embeds, Granularity.of(fineness=1))) == 1
    for count in (1, 3, 7, 40):
        assert len(cluster_uses(embeds, Granularity.of(senses=count)).unique()) == count


@pytest.mark.parametrize("options", [{"senses": 0}, {"fineness": 1.5}, {"senses": 2, "fineness": 0.5}])
def test_an_impossible_cut_is_refused(options):
    with pytest.raises(ValueError, match="Give"):
        Granularity.of(**options)


@pytest.mark.parametrize("granularity", [Granularity(), Granularity(count=1)])
def test_parts_of_speech_never_share_a_group(granularity):
    embeds, _ = nested_blobs()
    groups = cluster_uses(embeds, granularity, parts := torch.arange(40) % 2)
    assert all(len(parts[groups == group].unique()) == 1 for group in groups.unique())


def test_a_stray_line_far_from_every_sense_is_left_unplaced():
    embeds = torch.cat([nested_blobs()[0]] * 2 + [torch.eye(64)[-1:]])
    assert cluster_uses(embeds, near_enough=NEAR_ENOUGH).eq(UNPLACED).nonzero().flatten().tolist() == [80]


@pytest.mark.parametrize(
    "worse",
    [
        "the crane stood in the shallow water of the marsh and",
        "The crane stood.",
        "The crane (see fig. 12; cf. Grus_grus) stood in the shallow water.",
        "The crane of Mr Quennell stood in the oligotrophic tarn near Ambleside.",
    ],
)
def test_a_whole_plain_sentence_is_the_better_example(worse):
    good = "The crane stood in the shallow water and waited for fish."
    assert example_score(worse, (4, 9), Language()) < example_score(good, (4, 9), Language()) == 0


def test_each_group_gets_its_listed_sense_its_part_of_speech_and_one_of_its_lines(entry_of):
    lines = [*CRANES, *({"word": "crane", "context": text} for text in VERBS)]
    with pytest.warns(UserWarning, match="no period"):
        senses = entry_of(lines)
    assert {(s["definition"], s["pos"], tuple(s["rows"])) for s in senses} == {
        (BIRD, "NOUN", (0, 1, 2)),
        (MACHINE, "NOUN", (3, 4, 5)),
        (STRETCH, "VERB", (6, 7)),
    }
    for sense in senses:
        assert sense["known"]["definition"] == sense["definition"] and sense["source"] == "glossary.csv"
        assert sense["usage_row"] in sense["rows"] and sense["usage"] == lines[sense["usage_row"]]["context"]


def test_an_idiom_is_a_subentry(entry_of):
    texts = ["We drank beer at the bar.", "Her results raised the bar for every other student in the school."]
    sense, idiom = entry_of([{"word": "bar", "context": text} for text in texts])
    assert (sense["kind"], sense["rows"]) == ("sense", [0])
    assert (idiom["kind"], idiom["phrase"], idiom["rows"]) == ("idiom", "raise the bar", [1])


def test_a_sense_shows_the_branches_within_it(entry_of):
    [sense] = entry_of(CRANES, senses=1)
    assert sorted(subsense["rows"] for subsense in sense["subsenses"]) == [[0, 1, 2], [3, 4, 5]]


def test_lines_without_a_sense_join_the_given_ones_or_form_a_new_one(entry_of):
    lines = [
        line | {"sense": "b" if row == 0 else None, "sense_definition": "my bird"} for row, line in enumerate(CRANES)
    ]
    found = {sense["number"]: (sense["definition"], sense["rows"]) for sense in entry_of(lines)}
    assert found == {"b": ("my bird", [0, 1, 2]), "1": (MACHINE, [3, 4, 5])}
    assert {sense["definition"] for sense in entry_of(lines, regroup=True)} == {BIRD, MACHINE}


def test_a_corrected_output_is_taken_as_it_was_left(semgen, glossary, tmp_path):
    def run(source, target):
        options = ["--model", "small", "--dictionary", glossary, "--judge", "none", "--output", tmp_path / target]
        assert semgen("senses", source, *options)[0] == 0
        return list(csv.DictReader((tmp_path / target).read_text(encoding="utf-8").splitlines()))

    rows = run(write_jsonl(tmp_path / "in.jsonl", CRANES), "first.csv")
    rows[2]["sense"] = rows[3]["sense"]  # The line keeps its old sense's definition, as it would in a spreadsheet.
    rows[4]["sense_definition"], rows[5]["sense"] = "a hoist", ""
    second = run(write_jsonl(tmp_path / "corrected.jsonl", rows), "second.csv")
    assert [row["sense_definition"] for row in second] == [BIRD] * 2 + ["a hoist"] * 4
    assert [row["sense"] for row in second] == [rows[0]["sense"]] * 2 + [rows[3]["sense"]] * 4
    assert list(second[0]) == list(rows[0])


@pytest.mark.parametrize("edited", [0, 1])
def test_an_edit_in_either_row_wins_and_a_moved_line_does_not_rename_its_new_sense(entry_of, edited):
    drafted = zip(CRANES, "aabbbb", [BIRD, BIRD, "a third sense", MACHINE, MACHINE, MACHINE], strict=True)
    lines = [
        line | {"sense": name, "sense_definition": text, "drafted_definition": text} for line, name, text in drafted
    ]
    del lines[edited]["sense_definition"]
    lines[edited]["Sense Definition"] = "my bird"
    assert {sense["number"]: sense["definition"] for sense in entry_of(lines)} == {"a": "my bird", "b": MACHINE}


def test_an_example_that_is_cut_from_a_very_long_sentence_says_so(entry_of):
    [idiom] = entry_of([{"word": "bar", "context": "Her results raised the bar for " + "them and " * 99 + "too."}])
    assert idiom["usage"].startswith("Her results") and idiom["usage"].endswith("\u2026")


def test_the_table_of_entries_is_a_dictionary(semgen, entry_of, tmp_path):
    semgen_hf.write_entries(entry_of(CRANES), file := tmp_path / "entries.xlsx")
    output = semgen(
        "lookup", "crane", "A crane nested by the lake.", "--dictionary", file, "--judge", "none", "--json"
    )[1]
    assert json.loads(output)["definition"] == BIRD


def test_tei_has_an_entry_for_each_part_of_speech_and_keeps_a_users_text_as_text(entry_of, tmp_path):
    hostile = "<b>stretch</b> & \x01 look"
    lines = [{"word": "crane", "context": line["context"]} for line in CRANES]
    lines += [{"word": "crane", "context": VERBS[0], "sense": 9, "sense_definition": "look & <see>"}]
    lines += [{"word": "bar", "context": "Her results raised the bar for every other student in the school."}]
    senses = entry_of(lines)
    senses[0]["usage"] = hostile
    semgen_hf.write_entries(senses, tmp_path / "entries.xml")
    root = ElementTree.parse(tmp_path / "entries.xml").getroot()
    heads = [(entry.findtext(f"{TEI}form/{TEI}orth"), entry.get("type")) for entry in root.iter(f"{TEI}entry")]
    assert heads == [*[("crane", "mainEntry")] * 2, ("bar", "mainEntry"), ("raise the bar", "relatedEntry")]
    ids = [element.get(f"{XML}id") for tag in ("entry", "sense") for element in root.iter(TEI + tag)]
    assert all(ids) and len(set(ids)) == len(ids)
    assert all(entry.get(f"{XML}lang") == "en" for entry in root.iter(f"{TEI}entry"))
    assert root.findtext(f".//{TEI}quote") == hostile.replace("\x01", " ")
