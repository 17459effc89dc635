"""The fit of a generator's confidence. It downloads a sentence encoder."""

import json
import shutil

import numpy as np
import pytest
from conftest import ENTRIES, write_jsonl
from transformers import pipeline

from semgen_hf.evaluation.calibration import fit_weights
from semgen_hf.evaluation.metrics import Restates
from semgen_hf.recipes import calibrate


def test_soft_labels_give_back_the_weights_that_made_them():
    clues = np.random.default_rng(0).normal(size=500)
    rows, chances = [{"bias": 1.0, "clue": clue} for clue in clues], 1 / (1 + np.exp(1 - 2 * clues))
    assert fit_weights(rows, chances) == pytest.approx({"bias": -1, "clue": 2}, abs=0.02)


@pytest.mark.slow
def test_the_recipe_makes_a_model_sure_of_what_it_knows_and_unsure_of_an_invented_word(trained, tmp_path, capsys):
    folder = shutil.copytree(trained, tmp_path / "model")
    assert "confidence" not in pipeline("definition-generation", model=str(folder))(ENTRIES[0])[0]
    calibrate.main([str(folder), "--data", str(write_jsonl(tmp_path / "rows.jsonl", ENTRIES * 4))])
    assert json.loads(capsys.readouterr().out).keys() == {"plain", "consensus"}
    with pytest.raises(ValueError, match="both yes and no"):
        calibrate.main([str(folder), "--data", str(tmp_path / "rows.jsonl"), "--judged", str(tmp_path / "rows.jsonl")])
    define = pipeline("definition-generation", model=str(folder))
    for settings in ({}, {"num_beams": 1}):
        known, invented = define([ENTRIES[2], {"word": "zorp", "context": "Two zorp ate the cheese."}], **settings)
        assert known[0]["confidence"] > 0.5 > invented[0]["confidence"]


@pytest.mark.parametrize(
    ("text", "share"), [("the act of disengaging", 100), ("a disengagement", 100), ("disengaging from a war", 0)]
)
def test_a_bare_derivation_restates_its_word(text, share):
    assert Restates().compute(predictions=[text], words=["disengagement"]) == {"restates": share}
