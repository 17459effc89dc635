"""Pre-training, the paper's recipes, and the command that runs them."""

import json

import pytest
import torch
from conftest import ENTRIES, TINY, column
from transformers import AutoModel, AutoProcessor

from semgen_hf.cli import main
from semgen_hf.data.corpora.open_data import OpenData, is_sentence
from semgen_hf.data.corpora.prose import read_sentences
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import Entry
from semgen_hf.modeling.modeling_semgen import SemGenDecoder
from semgen_hf.paper.semgen.comparison import Comparison
from semgen_hf.paper.semgen.reproduce import PAPER_RECIPES
from semgen_hf.paper.semgen.splits import full_oxford_splits, full_usage_splits, oxford_splits
from semgen_hf.paper.semgen.systems import CONTROLS, TITLES
from semgen_hf.paper.semgen.tables import paper_tables
from semgen_hf.paper.semgen.token_weights import token_weights
from semgen_hf.training.arguments import read_recipe
from semgen_hf.training.starting_point import initial_config

pytestmark = pytest.mark.slow

SYSTEMS = ["s_g_ch", "s_i_adaptive", "semgen", "semgen_pretrained", "no_gate", "state_zeros", "vector_only", "parallel"]


@pytest.fixture(scope="module")
def prose(tmp_path_factory):
    file = tmp_path_factory.mktemp("prose") / "text.txt"
    file.write_text("\n".join(column("definition") * 20))
    return file


@pytest.fixture(scope="module")
def command(recipe, data_file, prose, tmp_path_factory):
    settings = json.loads(recipe.read_text()) | {"pretrain_file": prose, "test_file": data_file}
    del settings["variant"]
    words = [str(word) for key, value in settings.items() for word in (f"--{key}", value)]
    return ["reproduce", "--output_dir", str(tmp_path_factory.mktemp("paper")), *words, "--scoring_models"]


@pytest.fixture(scope="module")
def results(command, tmp_path_factory):
    assert main([*command, "--systems", *SYSTEMS]) == 0
    return tmp_path_factory.getbasetemp() / command[2]


def test_every_system_has_its_own_recipe_and_takes_the_shared_options():
    assert PAPER_RECIPES.keys() == TITLES.keys() - set(CONTROLS)
    shared = ["train_file", "validation_file", "word_vectors", "contextual_model", "pretrain_file"]
    recipes = [read_recipe(file, [f"--{name}=x" for name in shared]) for file in PAPER_RECIPES.values()]
    assert len({(initial_config(r).to_json_string(), r.args.epochs_of_pretraining) for r in recipes}) == len(recipes)
    assert sum(recipe.args.epochs_of_pretraining for recipe in recipes) == 1


def test_a_recipe_extends_another_but_not_itself(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: paper/s_g\nlearning_rate: 0.5")
    recipe = read_recipe(tmp_path / "a.yaml")
    assert (recipe.config["baseline"], recipe.args.vocabulary, recipe.training.learning_rate) == ("s_g", "word", 0.5)
    (tmp_path / "a.yaml").write_text("extends: a.yaml")
    with pytest.raises(ValueError, match="extends itself"):
        read_recipe(tmp_path / "a.yaml")


def test_one_command_writes_the_tables_and_figures(results):
    tables = (results / "tables.md").read_text(encoding="utf-8")
    assert all(f"| {TITLES[name]} " in tables for name in (*SYSTEMS, *CONTROLS)) and "| Seed " not in tables
    assert "| Loops % | Words |" in " ".join(tables.split())
    for name in (*CONTROLS, "no_gate", "vector_only"):
        assert f"| Semantics-Generator | {TITLES[name]} | definition |" in " ".join(tables.split())
    assert sorted(file.name for file in results.glob("*.png")) == [f"figure-{number}.png" for number in range(3, 8)]
    assert [folder.parent.name for folder in results.glob("*/pretrained")] == ["semgen_pretrained"]


def test_loops_are_given_by_the_length_of_the_output(tmp_path):
    comparison = Comparison(tmp_path, [Entry("owl", "an owl", "a bird")] * 4, [], protocol=[])
    scores = {"bleu": [0] * 4, "rouge_l": [0] * 4, "length": [0, 6, 7, 48], "loops": [0, 100, 0, 100]}
    comparison.save("semgen", {"definition": ["text"] * 4}, {"definition": scores})
    tables = " ".join(paper_tables(comparison).split())
    assert "| System | 0-6 | 7-9 | 10-13 | 14-19 | 20+ |" in tables
    assert "| Semantics-Generator | 50.0 (2) | 0.0 (1) | | | 100.0 (1) |" in tables


def test_token_weights_do_not_count_the_contexts_that_lack_their_word_again(trained, recwarn):
    model, processor = AutoModel.from_pretrained(trained), AutoProcessor.from_pretrained(trained)
    assert token_weights(model, processor, [Entry("bank", "no such word")], ["a river"])["word"] == "bank"
    assert not [warning for warning in recwarn if "lack their word" in str(warning.message)]


def test_finished_systems_are_skipped_and_their_outputs_can_be_rated(results, command, semgen, tmp_path):
    stamps = {file: file.stat().st_mtime_ns for file in results.glob("*/*")}
    status, output, _ = semgen(*command, "--systems", *SYSTEMS, "usage")
    assert status == 0 and "| Usage alone " in output and stamps == {f: f.stat().st_mtime_ns for f in stamps}
    assert semgen("ratings", "export", results / "semgen", results / "constant", "--output", tmp_path)[0] == 0
    assert json.loads((tmp_path / "key.json").read_text())["systems"] == ["semgen", "constant"]


def test_beams_turn_off_the_sampling_of_a_papers_checkpoint(results, semgen, data_file):
    evaluate = ["evaluate", "--model", results / "semgen", "--data", data_file, "--no-controls", "--scoring-models"]
    assert "do_sample=True" in semgen(*evaluate)[1]
    assert "do_sample=False" in semgen(*evaluate, "--beams", 2)[1]


def test_a_mistake_shows_before_any_training(command, semgen, tmp_path):
    status, _, errors = semgen(*command, "--output_dir", tmp_path, "--pretrain_file", "absent.txt")
    assert status == 2 and "absent.txt" in errors and not any(tmp_path.iterdir())


def test_pretraining_teaches_the_text_and_the_run_starts_from_it(semgen, recipe, prose, tmp_path):
    def loss(folder):
        batch = AutoProcessor.from_pretrained(folder)(
            vector=[[0.0] * 8] * len(ENTRIES), definition=column("definition")
        )
        return AutoModel.from_pretrained(folder)(**batch).loss

    short = ["--max_steps", -1, "--num_train_epochs", 2]
    semgen("train", recipe, *short, "--output_dir", tmp_path / "cold")
    semgen("train", recipe, *short, "--output_dir", tmp_path, "--pretrain_file", prose, "--pretrain_epochs", 60)
    assert max(loss(tmp_path / "pretrained"), loss(tmp_path)) < loss(tmp_path / "cold") / 2
    assert AutoModel.from_pretrained(tmp_path / "pretrained").config.hidden_size == TINY["hidden_size"]


def test_wikitexts_marks_and_headings_are_taken_out(tmp_path):
    (tmp_path / "wiki").write_text(
        " = Title = \n\n It 's well @-@ known ( in plan B. Or not ) . It cost 1 @,@ 000 . \n"
    )
    assert list(read_sentences(tmp_path / "wiki")) == ["It's well-known (in plan B. Or not).", "It cost 1,000."]
    (tmp_path / "wiki").write_text(" = Title = \n")
    with pytest.raises(ValueError, match="holds no text"):
        list(read_sentences(tmp_path / "wiki"))


def test_oxfords_test_rows_stay_out_of_training(wordnet_folder):
    test = [Entry("bank", "A steep bank.", "The side of a river."), Entry("go", "They went home!", "leave")]
    splits = oxford_splits(OpenData(WordNet(wordnet_folder)), [Entry("cat", "a cat", "a pet")], test)
    contexts = {entry.context for entry in splits["train"] + splits["validation"]}
    assert {"a cat", "the bank lent us money", "she goes by train"} <= contexts
    assert not contexts & {"we fished from the bank", "both banks were steep", "they went home"}


def test_pretraining_starts_the_decoder_from_zero_and_training_does_not(semgen, recipe, prose, tmp_path, monkeypatch):
    states, initial_state = [], SemGenDecoder.initial_state
    monkeypatch.setattr(SemGenDecoder, "initial_state", lambda *args: states.append(initial_state(*args)) or states[-1])
    assert semgen("train", recipe, "--output_dir", tmp_path, "--pretrain_file", prose)[0] == 0
    assert torch.count_nonzero(states[0]) == 0 < torch.count_nonzero(states[-1])


def test_the_papers_usages_have_no_marker_and_ours_do(results, trained):
    for folder, markers in ((results / "parallel", 0), (trained, 1)):
        model, processor = AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
        inputs = processor(word="bank", usage="She works in a bank.")
        written = model.generate(**processor(word="bank"), task="usage")
        for tokens in (inputs["usage_labels"], written):
            assert tokens.eq(model.config.headword_token_id).sum() == markers
        assert "bank" in processor.decode(written[0])


def test_a_full_run_is_judged_on_definitions_and_sentences_that_no_training_row_has():
    open_rows = [Entry("owl", "An owl hooted in the wood.", "a bird of the night")]
    train = [Entry("cat", "a cat", "a pet")]
    new = Entry("elk", "an elk", "a deer")
    test = [Entry("hen", "a hen", "A pet."), Entry("wood", "an owl hooted in the wood .", "a forest"), new]
    assert full_oxford_splits(open_rows, train, test) == {"train": train + open_rows, "validation": [], "test": [new]}


def test_the_full_usages_are_sentences_and_held_out_ones_are_not_trained_on(wordnet_folder):
    data = OpenData(WordNet(wordnet_folder), is_usage=is_sentence)
    leaking = Entry("left", "We paid the check and left early.", "went away", "They left in the small hours.")
    clean = Entry("owl", "an owl", "a bird", "An owl hooted in the wood.")
    splits = full_usage_splits(data, [*data.training(), leaking, clean])
    assert {entry.usage for entry in splits["test"]} == {"we paid the check and left"}
    assert splits["train"] == [clean] and not is_sentence("a long and very winding road")
