"""Explaining vectors that a program holds, a DWE of another space, and a model's hidden states, with `small`."""

import json

import numpy as np
import pytest
import torch
from conftest import write_text_vectors
from gensim.models import KeyedVectors

import semgen_hf
from semgen_hf.data.entry import Entry
from semgen_hf.data.vectors.in_memory import table_of
from semgen_hf.explaining.mapped_states import MappedStates
from semgen_hf.inference.writer import Writer

WORDS, MATRIX = ["owl", "elk"], torch.tensor([[1.0, 2.0], [3.0, 4.0]])
BIRDS = ["sparrow", "robin", "finch", "wren", "heron", "owl", "eagle", "hawk", "pigeon", "swan", "crow", "falcon"]
BIRDS += ["duck", "goose", "gull", "parrot", "dove", "raven", "stork", "vulture", "woodpecker", "warbler", "thrush"]
BIRDS += ["pelican", "quail", "pheasant", "partridge", "magpie", "lark", "ostrich", "penguin", "starling"]


@pytest.fixture(scope="module")
def writer():
    return Writer("small")


def keyed_vectors():
    keyed = KeyedVectors(2)
    keyed.add_vectors(WORDS, MATRIX.numpy())
    return keyed


@pytest.mark.parametrize(
    "given",
    [
        [{"owl": [1, 2], "elk": np.array([3.0, 4.0])}],
        [MATRIX.numpy(), WORDS],
        [(np.array(WORDS), MATRIX.half())],
        [(MATRIX, WORDS)],
        [torch.nn.Embedding.from_pretrained(torch.cat([torch.zeros(1, 2), MATRIX])), {"elk": 2, "owl": 1}],
        [keyed_vectors()],
    ],
)
def test_vectors_as_a_program_holds_them(given):
    table = table_of(*given)
    assert table.words == WORDS and table.rows().equal(MATRIX)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([MATRIX], "needs `words`"),
        ([MATRIX, ["owl"]], "1 words"),
        ([MATRIX, ["owl", "owl"]], "repeated"),
        ([MATRIX, {"owl": 2}], "row that the vectors lack"),
        ([{"owl": [1], "elk": [1, 2]}], "of one length"),
        ([{"owl": [float("nan")]}], "NaN"),
        ([7], "holds no word vectors"),
    ],
)
def test_unusable_vectors_name_their_fault(given, cause):
    with pytest.raises(ValueError, match=cause):
        table_of(*given)


@pytest.mark.slow
@pytest.mark.parametrize("prefix", ["", "/x/"])
def test_an_own_dwe_of_any_size_gives_strengths_and_neighbours_and_text_if_it_aligns(semgen, writer, tmp_path, prefix):
    table = writer.word_table
    words = list(dict.fromkeys([*BIRDS, *(word for word in table.words[:2500] if word.isalpha())]))
    theirs = (
        table.rows([table.index[word] for word in words]) @ torch.linalg.svd(table.rows(slice(9000)), False)[2][:200].T
    )
    file = write_text_vectors(tmp_path / "own.txt", [prefix + word for word in words], theirs.round(decimals=2))
    labels = [(word, "bird") for word in BIRDS] + [(word, "other") for word in words[-40:]]
    (tmp_path / "labels.csv").write_text("word,attribute\n" + "".join(f"{prefix}{w},{label}\n" for w, label in labels))
    options = "--labels", tmp_path / "labels.csv", "--steps", 60, "--output", tmp_path / "dwe"
    assert semgen("disentangle", file, *options)[0] == 0
    status, output, errors = semgen(
        "explain", f"{prefix}robin", "--dwe", tmp_path / "dwe", "--model", "small", "--json"
    )
    result = json.loads(output)
    bird = result["areas"]["bird"]
    assert status == 0 and list(result["areas"]) == ["bird", "other", "unseen"] and bird["strength"] > 0.5
    assert {word.removeprefix(prefix) for word in bird["neighbors"]} & set(BIRDS)
    assert bool(result["definition"]) == bool(bird["definition"]) == (not prefix) == ("No text can be" not in errors)


def test_the_bundled_table_can_be_disentangled_by_its_name(semgen, writer, tmp_path):
    status, output, _ = semgen(
        "disentangle", "small", "--model", "dwe", "--areas", "animal", "--output", tmp_path, "--json"
    )
    assert status == 0 and json.loads(output)["export"]["words"] == len(writer.word_table.words)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The alignment is too poor")
@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_a_models_layers_are_mapped_once_and_follow_the_context(
    kind, semgen, writer, encoder, make_backbone, wordnet_folder, tmp_path, monkeypatch
):
    name, words = encoder if kind == "bert" else make_backbone(kind), writer.word_table.words[1000:1100]
    rows = [Entry(word, f"we saw the {word}", f"a kind of {word}") for word in words if word.isalpha()]
    monkeypatch.setattr("semgen_hf.explaining.mapped_states.OpenData.benchmark", lambda *_: rows)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    options = "--from-model", name, "--model", "small", "--wordnet", wordnet_folder, "--json"
    status, output, _ = semgen("explain", "bank", "--context", "We fished from the bank.", "--layer", "all", *options)
    results = json.loads(output)
    assert status == 0 and [result["layer"] for result in results] == [0, 1, 2]
    assert results[0]["alignment"]["held_out_words"]

    monkeypatch.delattr(MappedStates, "_fit")
    explainer = semgen_hf.Explainer(writer, from_model=name)
    assert explainer("bank", context="We fished from the bank.", layer=-1)["neighbors"] == results[2]["neighbors"]
    assert explainer("bank", context="Money is in a bank.", layer=2)["neighbors"] != results[2]["neighbors"]
    with pytest.raises(ValueError, match="from 0 to 2"):
        explainer("bank", layer=3)

    asked = []
    monkeypatch.setattr(writer, "usages", lambda queries: asked.append(queries[0]) or [None] * len(queries))
    for edits in ({}, {"drop": "location"}):
        explainer(rows[0].word, context=rows[0].context, **edits)
    encoded = writer.definer.processor.encode([writer.definer.processor.query(rows[0].word, rows[0].context)])[
        "contextual_embeds"
    ][0, -1]
    assert asked[0].sense @ encoded > 0.3 and asked[1].sense is None  # A sense would bring back what was dropped.
