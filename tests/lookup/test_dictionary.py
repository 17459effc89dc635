"""Looking up known senses, with the bundled sense encoder."""

import csv
import json
import shutil
from functools import partial

import pytest
import torch
from conftest import stores_of, verdict_on, write_jsonl

import semgen_hf
from semgen_hf import checkpoint
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.dictionaries.installed import open_stores
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.hub.config_file import update_config
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.language.language import Language
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import Query, locate

SenseLookup = partial(semgen_hf.SenseLookup, judge="none")
RIVER, MONEY = "the side of a river", "a firm that keeps money"
SAWS = """Sense ID,Word,Part of speech,Definition,Level,source
s-1,saw,n.,a tool with a toothed blade for cutting wood,B1,page 9
s-2,saw,v.,to cut with a toothed blade,B2,page 9
s-3,see,v.,to notice with the eyes,A1,page 10
s-3,see,v.,to notice with the eyes,A1,page 11
"""


@pytest.fixture(scope="module")
def saws(tmp_path_factory):
    path = tmp_path_factory.mktemp("dictionary") / "saws.csv"
    path.write_text(SAWS)
    return path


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
    glosses = [sense.text for sense in Dictionary(open_stores("wordnet", wordnet_folder)).senses("bank")]
    assert glosses == [f"bank (noun object): {RIVER}", f"bank, depository (noun group): {MONEY}"]


def test_the_command_marks_what_was_looked_up(semgen, trained, table_of_senses, tmp_path):
    options = ["--judge", "none", "--model", trained, "--dictionary", table_of_senses]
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


def test_a_result_has_the_dictionarys_own_columns_and_ranked_alternatives(saws):
    found = SenseLookup(saws)({"word": "saw", "context": "I saw her at the window."})
    others, probability = found.pop("alternatives"), found.pop("probability")
    assert 0 < found.pop("confidence") < 1
    assert found == {
        "labels": [],
        "pronunciation": None,
        "is_close": False,
        "definition": "to notice with the eyes",
        "source": "saws.csv",
        "lemma": "see",
        "pos": "v.",
        "id": "s-3",
        "Level": "A1",
        "dictionary_source": "page 10",
        "fits": True,
    }
    chances = [probability, *(other["probability"] for other in others)]
    assert sorted(other["id"] for other in others) == ["s-1", "s-2"]
    assert chances == sorted(chances, reverse=True) and sum(chances) == pytest.approx(1)


def test_senses_without_ids_are_numbered_and_wordnets_have_their_keys(table_of_senses, wordnet_folder):
    request = {"word": "banks", "context": "Both banks refused her a loan."}
    from_table, wordnet = SenseLookup(table_of_senses)(request), SenseLookup("wordnet", wordnet_folder)(request)
    assert (from_table["id"], from_table["lemma"], from_table["pos"]) == ("bank.2", "bank", None)
    assert (wordnet["id"], wordnet["lemma"], wordnet["pos"]) == ("bank%1:14:00::", "bank", "NOUN")


def test_a_given_part_of_speech_overrules_the_context(saws):
    lookup, request = SenseLookup(saws), {"word": "saw", "context": "I saw her at the window."}
    assert [found["id"] for found in lookup([request | {"pos": tag} for tag in ("NOUN", "n", None, "NA")])] == [
        *["s-1"] * 2,
        *["s-3"] * 2,
    ]
    assert lookup(request | {"pos": "ADV"})["fits"] is False
    with pytest.warns(UserWarning, match="'17' is not known, so it is inferred"):
        assert lookup(request | {"pos": 17})["id"] == "s-3"


@pytest.mark.parametrize(
    ("tags", "universal"),
    [
        ("NOUN,PROPN,n,n.,Noun,NNS,NNP,nn1", "NOUN"),
        ("VERB,AUX,v,VBD,vvg,transitive verb", "VERB"),
        ("ADJ,a,s,adj.,JJR", "ADJ"),
        ("ADV,r,adverb,RB", "ADV"),
        ("ADP,prep.", "ADP"),
        ("banana,12,", None),
    ],
)
def test_tags_become_universal(tags, universal):
    assert set(map(universal_tag, tags.split(","))) == {universal}


def test_where_no_sense_fits_the_best_is_still_given(table_of_senses):
    contexts = ["A mouse ate the cheese in the barn.", "Plug the wireless mouse into the USB port and double-click."]
    found = SenseLookup(table_of_senses)([{"word": "mouse", "context": context} for context in contexts])
    assert [(sense["definition"], sense["fits"]) for sense in found] == [
        ("a small rodent", True),
        ("a small rodent", False),
    ]


def test_a_file_gives_the_part_of_speech_and_gets_the_columns(semgen, trained, saws, tmp_path):
    (tmp_path / "in.csv").write_text("word,POS\nowl,\nsaw,NOUN\nseen,\n")
    options = ["--judge", "none", "--model", trained, "--dictionary", saws]
    assert semgen("define", "--input", tmp_path / "in.csv", "--output", tmp_path / "out.csv", *options)[0] == 0
    rows = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    found = [(row["looked_up_id"], row["looked_up_lemma"], row["looked_up_Level"]) for row in rows]
    assert found == [("", "", ""), ("s-1", "saw", "B1"), ("s-3", "see", "A1")]
    assert "may not fit" in semgen("define", "saw", "--pos", "ADV", *options)[1]
    assert semgen("define", "saw", "--pos", "banana", *options)[0] == 2


def test_a_gloss_is_encoded_once_for_each_encoder(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    encoder, encoded = SenseEncoder.load(), []
    first = encoder.cached_sense_texts([RIVER, MONEY, RIVER])
    torch.testing.assert_close(first, encoder.sense_texts([RIVER, MONEY, RIVER]), atol=1e-3, rtol=0)

    monkeypatch.setattr(SenseEncoder, "sense_texts", lambda self, texts: encoded.extend(texts) or first[: len(texts)])
    assert torch.equal(SenseEncoder.load().cached_sense_texts([MONEY, "new"])[0], first[1]) and encoded == ["new"]
    with torch.no_grad():
        encoder.model.gloss_head.up.bias += 1
    SenseEncoder(encoder.model, encoder.processor).cached_sense_texts([MONEY])
    assert encoded == ["new", MONEY]


@pytest.mark.parametrize("damage", ["file", "vector"])
def test_damaged_vectors_are_computed_again(tmp_path, monkeypatch, damage):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    right = SenseEncoder.load().cached_sense_texts([RIVER])
    file, stored = next(tmp_path.rglob("*.sqlite")), right.half().numpy().tobytes()
    assert stored in file.read_bytes()
    file.write_bytes(b"oops" * 100 if damage == "file" else file.read_bytes().replace(stored, bytes(len(stored))))
    assert torch.equal(SenseEncoder.load().cached_sense_texts([RIVER]), right) and stored in file.read_bytes()


def test_the_source_is_the_version_that_wordnets_files_name(wordnet_folder, tmp_path):
    folder = shutil.copytree(wordnet_folder, tmp_path / "wordnet")
    nouns = (folder / "data.noun").read_text()
    for licence, name in {"WordNet 3.0": "WordNet 3.0", "WordNet 3.1": "WordNet 3.1", "A net": "WordNet"}.items():
        (folder / "data.noun").write_text(nouns.replace("WordNet 3.0", licence))
        assert SenseLookup("wordnet", folder)("mouse")["source"] == name


@pytest.mark.parametrize("lead", [{"count": 30}, {"rank": 1}], ids=str)
def test_of_senses_that_are_equally_near_the_commoner_wins(lead):
    senses = [Sense("bank", text, **{"count": 0, "rank": 2} | more) for text, more in ((RIVER, {}), (MONEY, lead))]
    assert verdict_on("bank", senses, 0.5, 0.5).probabilities[1] > 0.5


def test_so_does_the_words_own_over_its_lemmas():
    senses = [Sense(word, "something", "test") for word in ("glass", "glasses")]
    assert verdict_on("Glasses", senses, 0.5, 0.5).probabilities[1] > 0.55


def test_an_encoder_is_judged_by_its_own_calibration_and_warns_without_one(tmp_path):
    folder, query = (
        shutil.copytree(checkpoint("senses"), tmp_path / "mine"),
        locate("bank", "a bank loan", None, Inflections(), 99),
    )
    senses = [Sense("bank", RIVER, "test"), Sense("bank", MONEY, "test")]

    def look_up():
        return SenseFinder(stores_of(senses), SenseEncoder.load(folder)).look_up([query], [None])[0]

    assert look_up()["fits"] and look_up()["probability"] > 0.7
    update_config(folder, calibration={"ranking": {}, "listed": {"bias": -9}, "listed_phrase": {}, "right": {}})
    assert (look_up()["fits"], look_up()["probability"]) == (False, 0.5)
    update_config(folder, calibration=None)
    with pytest.warns(UserWarning, match="not calibrated.*calibrate_encoder"):
        assert look_up()["definition"] == MONEY


def test_examples_tell_apart_senses_whose_glosses_do_not():
    examples = ["the bank lent us money", "reeds on the river bank"]
    senses = [Sense("bank", "a thing", "test", id=text, synonyms=("bank",), examples=(text,)) for text in examples]
    finder = SenseFinder(stores_of(senses), SenseEncoder.load())
    queries = [finder.query({"word": "bank", "context": c}) for c in ("A bank gave a loan.", "A muddy bank of a creek")]
    assert [found["id"] for found in finder.look_up(queries, [None, None])] == examples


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
        ("seeth", None, ["see"]),
        ("dieth", None, ["die"]),
        ("seed", None, []),
    ],
)
def test_a_word_is_looked_up_under_every_lemma_and_spelling(word, context, lemmas):
    inflections = bundled_inflections()
    dictionary = Dictionary(
        stores_of([Sense(name.replace("_", " "), name, "test") for name in GLOSSARY.split()]), Language(inflections)
    )
    assert [sense.word for sense in dictionary.senses_for(locate(word, context, None, inflections, 150))] == lemmas


def test_a_form_takes_only_the_senses_of_its_own_part_of_speech():
    senses = [Sense("see", pos, "test", pos) for pos in ("NOUN", "VERB")]
    dictionary, query = Dictionary(stores_of(senses)), locate("see", "I saw it.", None, bundled_inflections(), 150)
    assert [sense.pos for sense in (*dictionary.senses("saw"), *dictionary.senses_for(query))] == ["VERB", "VERB"]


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


def test_a_verb_that_takes_no_object_is_not_found_before_one(wordnet_folder, tmp_path):
    shutil.copytree(wordnet_folder, tmp_path, dirs_exist_ok=True)
    verbs = [
        "00000000 29 v 01 lie_in 0 000 01 + 02 00 | stay in bed",
        "00000001 29 v 01 take_in 0 000 01 + 08 00 | see",
    ]
    (tmp_path / "data.verb").write_text("\n".join(verbs))
    dictionary = Dictionary(open_stores("wordnet", tmp_path))

    def is_found(phrase, rest):
        return bool(dictionary.senses_for(Query(phrase, phrase + rest, (0, len(phrase))), is_phrase=True))

    assert is_found("lie in", " and rest.") and is_found("take in", " the view.") and not is_found("lie in", " a barn.")
