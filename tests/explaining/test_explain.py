"""Explaining a vector, with the bundled `small` and `dwe`. The first run downloads the contextual encoder."""

import json

import numpy as np
import pytest
import torch
from conftest import write_text_vectors
from torch.testing import assert_close

import semgen_hf
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.vectors.one_vector import query_from, read_vector
from semgen_hf.evaluation.faithfulness import Case, compare, donors, find_cases
from semgen_hf.explaining.alignment import PoorAlignmentWarning, align
from semgen_hf.explaining.arithmetic import evaluate_sum
from semgen_hf.modeling.word_table import WordTable

AREAS = ["artifact", "location", "animal", "adjective", "adverb", "unseen"]
UNITS = WordTable(["king", "man", "woman", "well-off", "ice", "cream"], torch.eye(6))


@pytest.fixture(scope="module")
def explainer():
    return semgen_hf.Explainer("small")


@pytest.fixture(scope="module")
def turkey(explainer):
    return explainer("turkey")


def texts(result):
    return [(part["definition"], part["usage"]) for part in (result, *result["areas"].values())]


@pytest.mark.slow
def test_only_the_strong_areas_get_text_and_all_get_neighbours(turkey):
    assert [name for name, area in turkey["areas"].items() if area["definition"]] == ["location", "animal"]
    assert all((area["strength"] >= 0.5) == bool(area["usage"]) for area in turkey["areas"].values())
    assert "chicken" in turkey["areas"]["animal"]["neighbors"] and "hungary" in turkey["areas"]["location"]["neighbors"]
    assert all(len(area["neighbors"]) == 8 and "turkey" not in area["neighbors"] for area in turkey["areas"].values())


def test_the_spelling_changes_nothing(explainer, turkey):
    assert texts(explainer(explainer.table.vector("turkey").tolist())) == texts(turkey)


def test_a_dropped_area_is_empty_and_leaves_the_others_alone(explainer, turkey):
    areas = explainer("turkey", drop="location")["areas"]
    assert areas["location"] == {"strength": 0, "neighbors": [], "definition": None, "usage": None}
    assert areas["animal"]["neighbors"] == turkey["areas"]["animal"]["neighbors"]


@pytest.mark.parametrize("word", ["turkey", "hammer", "quickly"])
def test_an_areas_strength_rises_with_its_weight(explainer, word):
    editor, vector = explainer.of_vectors().editor, explainer.table.vector(word)
    strengths = [editor.edit(vector, editor.weights((), (), {"animal": w}))[1]["animal"] for w in (0, 0.5, 1, 1.5, 2)]
    assert strengths == sorted(set(strengths)) and strengths[-1] > 0.5


@pytest.mark.parametrize(
    ("query", "edits", "cause"),
    [
        ("qqqzzz", {}, "no vector for 'qqqzzz'"),
        ("king -", {}, "lacks a word"),
        ("king-man", {}, "Write 'king - man' to subtract"),
        ("king-man + woman", {}, "may be a minus or a hyphen"),
        ("(king + man) / 2", {}, "has a bracket or a slash"),
        ("king - king", {}, "zero"),
        (" ", {}, "empty"),
        ([1.0, 2.0], {}, "Give 300 numbers"),
        ("cat", {"drop": "plant"}, "no area 'plant'"),
        ("cat", {"drop": "animal", "boost": "animal"}, "both dropped and boosted"),
        ("cat", {"drop": AREAS}, "Every area is dropped"),
        ("cat", {"weights": {"animal": float("nan")}}, "Give numbers from 0"),
    ],
)
def test_bad_input_names_its_cause(explainer, query, edits, cause):
    with pytest.raises(ValueError, match=cause):
        explainer(query, **edits)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("king - man + woman", [1, -1, 1, 0, 0, 0]),
        ("King-man+woman", [1, -1, 1, 0, 0, 0]),
        ("-man + 0.5 * well-off", [0, -1, 0, 0.5, 0, 0]),
        ("well-off+man", [0, 1, 0, 1, 0, 0]),
        ("0.5 king + .5 man", [0.5, 0.5, 0, 0, 0, 0]),
        ("king-0.5*man", [1, -0.5, 0, 0, 0, 0]),
        ("ice cream", [0, 0, 0, 0, 0.5, 0.5]),
    ],
)
def test_sums(expression, expected):
    assert evaluate_sum(expression, UNITS)[0].tolist() == expected


@pytest.mark.parametrize(
    "text", ["[1, -2.5, 3]", "1 -2.5\n3e0\n", "1;-2,5;3", "array([ 1. , -2.5, 3. ], dtype=float32)"]
)
def test_a_vector_as_people_paste_it(text, tmp_path):
    (tmp_path / "v.txt").write_text(text, encoding="utf-8-sig")
    assert query_from(text) == read_vector(tmp_path / "v.txt") == [1, -2.5, 3]


def test_a_negative_in_brackets_is_not_read_as_positive(tmp_path):
    (tmp_path / "v.csv").write_text("1,(2.5),3")
    with pytest.raises(ValueError, match="not a list of numbers"):
        read_vector(tmp_path / "v.csv")
    assert query_from("(1, -2.5, 3)") == [1, -2.5, 3]


def test_a_number_or_a_sum_of_numbers_is_no_vector():
    assert [query_from(text) for text in ("1984", "nan", "1 + 2 + 3")] == ["1984", "nan", "1 + 2 + 3"]


@pytest.mark.slow
def test_the_command_takes_a_saved_vector_and_prints_json(semgen, explainer, turkey, tmp_path):
    np.save(tmp_path / "v.npy", explainer.table.vector("turkey").numpy())
    status, output, _ = semgen("explain", "--vector", tmp_path / "v.npy", "--model", "small", "--json")
    areas = json.loads(output)["areas"]
    assert status == 0 and list(areas) == AREAS and texts(json.loads(output)) == texts(turkey)
    assert all(list(area) == ["strength", "neighbors", "definition", "usage"] for area in areas.values())
    assert semgen("explain", "--vector", tmp_path / "v.npy", "--html", tmp_path / "v.npy")[0] == 2


def test_alignment_undoes_a_linear_map_for_words_that_it_never_saw():
    random = torch.Generator().manual_seed(0)
    words, vectors = [f"w{i}" for i in range(400)], torch.randn(400, 10, generator=random)
    theirs = vectors @ torch.randn(10, 16, generator=random)
    alignment = align(WordTable(words, theirs), WordTable(words[:300], vectors[:300]))
    assert alignment.quality["top_1"] == 100 and alignment.quality["trusted"]
    assert_close(torch.cosine_similarity(alignment(theirs[300:]), vectors[300:]), torch.ones(100), atol=0.02, rtol=0)


def test_noise_with_more_dimensions_than_words_is_not_trusted():
    random, words = torch.Generator().manual_seed(0), [f"w{i}" for i in range(200)]
    tables = [WordTable(words, torch.randn(200, size, generator=random)) for size in (400, 10)]
    with pytest.warns(PoorAlignmentWarning):
        assert align(*tables).quality["top_10"] < 30
    with pytest.raises(ValueError, match="share 0 word"):
        align(UNITS, tables[1])


@pytest.mark.slow
def test_the_command_explains_a_word_that_only_the_users_space_has(semgen, explainer, tmp_path):
    rows = [*range(2000), explainer.table.find("sparrow")]
    theirs = explainer.table.rows(rows) @ torch.randn(300, 320, generator=torch.Generator().manual_seed(0))
    file = write_text_vectors(
        tmp_path / "own.txt", [*explainer.table.words[:2000], "zorblat"], theirs.round(decimals=2)
    )
    status, output, errors = semgen("explain", "zorblat", "--vectors", file, "--model", "small", "--json")
    assert status == 0 and "Of 200 held out" in errors and "warning" not in errors
    assert json.loads(output)["areas"]["animal"]["strength"] > 0.8


def test_faithfulness_cases_are_senses_of_words_in_two_areas_with_rivals_of_other_words(
    wordnet_folder, table, monkeypatch
):
    areas = {"noun.object": "place", "noun.animal": "place", "noun.group": "firm"}
    monkeypatch.setattr("semgen_hf.evaluation.faithfulness.area_of", lambda file, _: areas.get(file))
    wordnet = WordNet(wordnet_folder)
    assert find_cases(wordnet, table, ["place", "firm"], "test") == []
    assert find_cases(wordnet, table, ["place", "firm"], "train")[0] == Case(
        "bank", "place", "the side of a river", ("a small furry animal",)
    )


def test_faithfulness_is_full_for_the_senses_themselves_and_none_for_their_rivals(encoder):
    cases = [Case("bank", "place", "a shore", ("a firm",)), Case("mouse", "place", "a hole", ("a rodent",))]
    assert donors(cases) == [1, 0]
    for written, share in ((["a shore", "a hole"], 100), (["a firm", "a rodent"], 0)):
        assert compare(cases, written, encoder)["Own area"]["Picked % (2 senses)"]["value"] == share


@pytest.mark.slow
def test_a_sum_is_strong_only_in_the_areas_of_what_it_means(explainer):
    sums = {"king - man + woman": [], "paris - france + italy": ["location"], "puppy - dog + cat": ["animal"]}
    for query, strong in sums.items():
        assert [name for name in AREAS[:-1] if explainer(query)["areas"][name]["strength"] >= 0.5] == strong
