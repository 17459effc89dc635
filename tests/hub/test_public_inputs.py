"""The script that makes the bundled models' inputs."""

import json

import pytest
import torch
from conftest import write_text_vectors

from semgen_hf.data import read_vectors
from semgen_hf.data.corpora.wiktionary import read_wiktionary
from semgen_hf.modeling.word_table import WORD_TABLE_NAME, WordTable
from semgen_hf.recipes.public_inputs import main


def test_glove_is_cut_to_the_bundled_words_in_their_order(tmp_path, monkeypatch):
    WordTable(["owl", "elk"], torch.zeros(2, 1)).save(tmp_path / WORD_TABLE_NAME)
    monkeypatch.setattr("semgen_hf.hub.bundling.BUNDLE", tmp_path)
    original = write_text_vectors(tmp_path / "all.txt", ["elk", "Owl", "owl"], torch.tensor([[0.1], [2.0], [3.0]]))
    main(["glove", str(original), str(tmp_path / "part.bin")])
    part = read_vectors(tmp_path / "part.bin")
    assert (part.words, part.rows().tolist()) == (["owl", "elk"], torch.tensor([[3.0], [0.1]]).half().tolist())
    with pytest.raises(ValueError, match="lacks 1 bundled words, such as 'elk'"):
        main(["glove", str(write_text_vectors(original, ["owl"], torch.ones(1, 1))), str(tmp_path / "part.bin")])


def test_open_dictionary_becomes_a_file_that_training_reads(tmp_path):
    senses = [{"sense": "(rare) To hoot.", "examples": ["It owled."]}, {"sense": "(obsolete) To pry.", "examples": []}]
    entry = {"word": "owl", "etymologies": [{"partsOfSpeech": [{"partOfSpeech": "Verb", "senses": senses}]}]}
    (tmp_path / "o").mkdir()
    (tmp_path / "o/ow.json").write_text(json.dumps({"owl": entry}))
    main(["wiktionary", str(tmp_path), str(tmp_path / "en.jsonl.gz")])
    assert list(read_wiktionary(tmp_path / "en.jsonl.gz")) == [("owl", "hoot", ["It owled."])]
