import json

import pytest
from conftest import ENTRIES

from semgen_hf.data import Entry
from semgen_hf.inference.loading import load_generator
from semgen_hf.training import search_choices
from semgen_hf.training.arguments import read_recipe
from semgen_hf.training.search_choices import with_search_choices

WRONG = ENTRIES[0]["definition"]


def test_a_row_gets_the_models_choice_unless_a_query_cannot_give_its_input(recipe, trained, tmp_path, monkeypatch):
    settings = read_recipe(recipe, ["--model_name_or_path", trained, "--output_dir", str(tmp_path)])
    word, context, definition, usage = (ENTRIES[1][name] for name in ("word", "context", "definition", "usage"))
    kept = [Entry(word, None, WRONG, area="animal"), Entry(word, None, WRONG, is_hinted=True), Entry(word, usage=usage)]
    entries, taught = ([*kept, Entry(word, context, text, usage)] for text in (WRONG, definition))
    assert with_search_choices(entries, settings) == taught

    monkeypatch.delattr(search_choices, "load_generator")  # A resumed run must not search again.
    assert with_search_choices(entries, settings) == taught


@pytest.mark.slow
def test_a_model_learns_its_own_choices_in_place_of_the_files_definitions(semgen, recipe, trained, tmp_path):
    (file := tmp_path / "wrong.jsonl").write_text("\n".join(json.dumps(row | {"definition": WRONG}) for row in ENTRIES))

    def definitions_after_training(name, *options):
        steps = ["--max_steps", 40, "--eval_steps", 40, "--save_steps", 40, "--learning_rate", 0.01]
        paths = ["--model_name_or_path", trained, "--train_file", file, "--output_dir", tmp_path / name]
        assert semgen("train", recipe, *steps, *paths, *options)[0] == 0
        define = load_generator(str(tmp_path / name), num_beams=1)
        found = define([{"word": row["word"], "context": row["context"]} for row in ENTRIES[1:]])
        return [best["generated_text"] for best, *_ in found]

    assert set(definitions_after_training("plain")) == {WRONG}
    assert definitions_after_training("taught", "--learn_search") == [row["definition"] for row in ENTRIES[1:]]


def test_a_new_model_has_no_search_to_learn(semgen, recipe, tmp_path):
    status, _, error = semgen("train", recipe, "--output_dir", tmp_path, "--learn_search")
    assert status == 2 and "--model_name_or_path" in error
