"""Looking up known senses. The bundled matcher's encoder is downloaded on first use."""

import json
import shutil

import pytest
import torch
from conftest import write_jsonl

from semgen_hf import SenseLookup
from semgen_hf.data.corpora.open_data import split_of
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.lookup.dictionary import Dictionary, Sense, wordnet_senses
from semgen_hf.lookup.matcher import SenseMatcher, sense_id
from semgen_hf.lookup.matcher_training import Targets, fit
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.queries import Query, locate

RIVER, MONEY = "the side of a river", "a firm that keeps money"
QUERIES = [Query("bank", "we fished from the bank", (19, 23)), Query("bank", "the bank lent money", (4, 8))]
SENSES = [Sense("bank", RIVER, "test"), Sense("bank", MONEY, "test")]


@pytest.fixture(scope="module")
def table_of_senses(tmp_path_factory):
    path = tmp_path_factory.mktemp("dictionary") / "mine.csv"
    path.write_text(f"Headword;Gloss\nbank;{RIVER}\nbank ;{MONEY}\nmouse;a small rodent\nice-cream;a frozen sweet\n")
    return path


@pytest.mark.parametrize("source", ["WordNet 3.0", "mine.csv"])
def test_the_context_chooses_the_sense(table_of_senses, wordnet_folder, source):
    lookup = SenseLookup(table_of_senses if source == "mine.csv" else "wordnet", wordnet_folder)
    contexts = ["Reeds grew on the muddy bank of the stream.", "The bank refused her a loan."]
    found = lookup([{"word": "bank", "context": context} for context in contexts])
    assert [(sense["definition"], sense["source"]) for sense in found] == [(RIVER, source), (MONEY, source)]


def test_forms_and_spellings_find_their_word_and_others_find_nothing(table_of_senses):
    lookup = SenseLookup(table_of_senses)
    found = lookup(["Mice", "zyzzyva", "ice cream"])
    assert [sense and sense["definition"] for sense in found] == ["a small rodent", None, "a frozen sweet"]
    assert lookup("zyzzyva") is None


def test_glosses_have_no_examples(wordnet_folder):
    glosses = [sense.gloss for sense in Dictionary(wordnet_senses(WordNet(wordnet_folder))).senses("bank")]
    assert glosses == [f"bank: {RIVER}", f"bank, depository: {MONEY}"]


def test_the_command_marks_what_was_looked_up(semgen, trained, table_of_senses, tmp_path):
    options = ["--model", trained, "--dictionary", table_of_senses]
    assert semgen("define", "mouse", *options)[1].splitlines()[1:] == ["Looked up in mine.csv: a small rodent"]
    assert semgen("define", "go", *options)[1].splitlines()[1:] == ["Looked up: not in the dictionary"]

    path = write_jsonl(tmp_path / "in.jsonl", [{"word": "go"}, {"word": ""}, {"word": "mouse"}])
    rows = [json.loads(line) for line in semgen("define", "--input", path, *options)[1].splitlines()]
    assert [row["looked_up_source"] for row in rows] == [None, None, "mine.csv"]
    assert rows[2]["looked_up_definition"] == "a small rodent" != rows[2]["generated_definition"]


def test_scoring_has_no_dictionary(semgen):
    with pytest.raises(SystemExit):
        semgen("evaluate", "--data", "wordnet", "--dictionary", "wordnet")


def test_a_table_without_definitions_is_refused(semgen, trained, tmp_path):
    path = write_jsonl(tmp_path / "words.jsonl", [{"word": "go", "usage": "we go"}])
    status, _, error = semgen("define", "go", "--model", trained, "--dictionary", path)
    assert status == 2 and "has no definitions" in error


@pytest.mark.parametrize("common", [0, 1])
def test_frequency_counts(encoder, common):
    matcher = SenseMatcher(ContextualEncoder(encoder), 12, {sense_id(SENSES[common]): 30_000}).eval()
    assert matcher(matcher.choices(QUERIES, [SENSES] * 2)).argmax(1).tolist() == [common] * 2


def test_a_fitted_matcher_learns_and_survives_saving(encoder, tmp_path):
    torch.manual_seed(0)
    matcher = SenseMatcher(ContextualEncoder(encoder), 12, {sense_id(SENSES[0]): 1})
    choices = matcher.choices(QUERIES, [SENSES] * 2)
    before = matcher.eval()(choices).log_softmax(1).diagonal().sum()
    fit(matcher, choices[torch.tensor([0, 1] * 2000)], torch.tensor([0, 1] * 2000))
    assert matcher(choices).log_softmax(1).diagonal().sum() > before
    matcher.save(tmp_path / "matcher.safetensors")
    loaded = SenseMatcher.load(tmp_path / "matcher.safetensors")
    torch.testing.assert_close(loaded(loaded.choices(QUERIES, [SENSES] * 2)), matcher(choices), atol=0.02, rtol=0)


def test_frequencies_leave_out_held_out_documents_and_senses(wordnet_folder, tmp_path):
    names = {split_of(f"br-{number}"): f"br-{number}" for number in range(200)}
    words = '<wf lemma="bank" lexsn="1:17:00::">bank</wf><wf lemma="check" lexsn="1:21:00::">check</wf>'
    for split, name in names.items():
        (tmp_path / f"{name}.xml").write_text(f"<doc><s><wf>{split}</wf>{words}</s></doc>")
    assert Targets(WordNet(wordnet_folder), str(tmp_path)).counts == {sense_id(SENSES[0]): 1}


GLOSSARY = "see saw woman person people die abrogate cafe email look_up Dr. blorp postman US us Polish polish"


@pytest.mark.parametrize(
    ("word", "context", "lemmas"),
    [
        ("saw", None, ["saw", "see"]),
        ("women", None, ["woman"]),
        ("people", None, ["people", "person"]),
        ("dice", None, ["die"]),
        ("abrogated", None, ["abrogate"]),
        ("blorping", None, ["blorp"]),
        ("looked up", None, ["look up"]),
        ("Cafés,", None, ["cafe"]),
        ("e-mailed", None, ["email"]),
        ("Dr.", None, ["Dr."]),
        ("postman\u2019s", None, ["postman"]),
        ("US", "Tell us about the US.", ["US"]),
        ("us", "Tell us about the US.", ["us"]),
        ("Polish", "She is Polish.", ["Polish"]),
        ("Polish", "I polish it.", ["polish"]),
        ("Polish", "Polish the floor.", ["Polish", "polish"]),
        ("polish", "all in lower case: polish", ["Polish", "polish"]),
        ("seed", None, []),
    ],
)
def test_a_word_is_looked_up_under_every_lemma_and_spelling(word, context, lemmas):
    inflections = bundled_inflections()
    dictionary = Dictionary([Sense(name.replace("_", " "), name, "test") for name in GLOSSARY.split()], inflections)
    assert [sense.word for sense in dictionary.senses_for(locate(word, context, None, inflections, 150))] == lemmas


def test_a_form_takes_only_the_senses_of_its_own_part_of_speech():
    senses = [Sense("see", file, "test", lexicographer_file=file) for file in ("noun.location", "verb.perception")]
    assert Dictionary(senses).senses("saw") == senses[1:]


@pytest.mark.parametrize(
    ("gloss", "whole"),
    [
        ('a lure as in "a juicy worm"; "the worm worked"', 'a lure as in "a juicy worm"'),
        ('a crawler (said as "wurm" or "werm"); "a worm"', 'a crawler (said as "wurm" or "werm")'),
        ('a crawler, "a worm"', "a crawler"),
        ('a crawler: "a worm"; "two worms"- A Poet', "a crawler"),
    ],
)
def test_a_gloss_with_quotes_is_whole_at_look_up_and_cut_in_the_benchmark(wordnet_folder, tmp_path, gloss, whole):
    shutil.copytree(wordnet_folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "data.noun").write_text(f"00000000 05 n 01 worm 0 000 | {gloss}  ")
    assert SenseLookup("wordnet", tmp_path)("worm")["definition"] == whole
    assert WordNet(tmp_path).synsets[0].definition == gloss.partition('"')[0].rstrip(" :")
