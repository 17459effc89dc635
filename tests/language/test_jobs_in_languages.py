"""The commands, the Python calls and the routes in languages other than English."""

import json
import zipfile

import pytest
import torch
from conftest import write_jsonl, write_text_vectors
from fastapi.testclient import TestClient
from transformers import AutoProcessor, pipeline

import semgen_hf
from semgen_hf.chat.prompts import writing_prompt
from semgen_hf.dictionaries.installed import FOLDER_VARIABLE, add
from semgen_hf.language.language import Language
from semgen_hf.lookup.judge_loading import load_judges
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.queries import Query
from semgen_hf.recipes import am2ico, language_data
from semgen_hf.server.app import build_app

CASTLE, LOCK = "castle; palace", "lock (of a door)"
SENSES = {
    ("de", "Schloss", "noun"): [CASTLE, LOCK],
    ("de", "Reiher", "noun"): ["heron"],
    ("fr", "hirondelle", "noun"): ["swallow (bird)"],
    ("es", "quejar", "verb"): ["(reflexive) to complain"],
    ("es", "quejándose", "verb"): ["gerund combined with se of quejar"],
    ("en", "heron", "noun"): ["A wading bird."],
}
PAGES = [
    {"word": word, "pos": pos, "lang_code": code, "senses": [{"glosses": [gloss]} for gloss in glosses]}
    for (code, word, pos), glosses in SENSES.items()
]
KINGS = ["Der König wohnte in seinen Schlössern.", "Touristen besichtigen das Schloss des Kaisers."]
DOORS = ["Der Schlüssel steckt im Schloss der Tür.", "Der Dieb brach das Schloss am Fahrrad auf."]
TEXT = "Am Ufer des Flusses standen zwei Reiher und warteten."


@pytest.fixture
def extract(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "dictionaries"))
    return write_jsonl(tmp_path / "extract.jsonl", PAGES)


@pytest.fixture
def installed(extract):
    for code in ("de", "fr", "es", "en"):
        add(str(extract), code, language=code)


def test_one_language_of_an_extract_is_installed_and_a_file_of_one_language_tells_it(semgen, extract, tmp_path):
    assert "with 3 senses" in semgen("dictionary", "add", extract, "--language", "de")[1]
    assert "with 1 sense." in semgen("dictionary", "add", write_jsonl(tmp_path / "s.jsonl", PAGES[3:5]))[1]
    rows = json.loads(semgen("dictionary", "list", "--json")[1])
    assert {row["name"]: row["language"] for row in rows} == {"extract": "de", "s": "es", "wordnet": "en"}


def test_without_a_dictionary_of_the_language_the_message_says_how_to_get_one(extract):
    with pytest.raises(OSError, match="semgen dictionary add wiktionary --language de"):
        semgen_hf.SenseLookup(language="de")
    with pytest.raises(ValueError, match="wordnet has English words"):
        semgen_hf.SenseLookup("wordnet", language="de")


@pytest.mark.parametrize("command", [["gloss", "--text", TEXT], ["lookup", "Reiher", TEXT, "--dictionary", "en"]])
def test_a_german_text_is_not_read_as_english(semgen, installed, command):
    status, output, errors = semgen(*command)
    assert status == 2 and not output and "seems to be German" in errors and "--language de" in errors


@pytest.mark.parametrize("option", [[], ["--language", "de"]])
def test_an_english_generator_refuses_german_and_names_a_chat_model(semgen, trained, option):
    status, _, errors = semgen("define", "Reiher", TEXT, "--model", trained, *option)
    assert status == 2 and "SmolLM3" in errors
    assert semgen("define", "Reiher", TEXT, "--model", trained, "--language", "en")[0] == 0


def test_the_default_judge_reads_only_the_languages_where_it_helps_unless_it_is_named():
    default, named = (load_judges(name, None, None, None) for name in (None, "small"))
    assert [len(default.of(Language(code=code))) for code in ("en", "de", "es", "fr", "it")] == [1, 1, 1, 1, 0]
    assert len(named.of(Language(code="it"))) == 1


def test_a_chat_model_is_told_the_language():
    query, german = Query("Reiher", TEXT, (33, 39)), Language(code="de")
    assert writing_prompt(query, "definition", None, german).question.endswith('German word "Reiher" in English.')
    assert writing_prompt(query, "usage", None, german).question.endswith("in a sentence in German.")


def test_a_model_trained_on_german_records_that_finds_forms_and_keeps_capitals(semgen, recipe, tmp_path, capsys):
    rows = [
        ("Hund", "Zwei Hunde bellten.", "ein Tier im Haus", "Der Hund schläft."),
        ("gehen", "Er ging nach Hause.", "sich zu Fuß bewegen", "Wir gehen zum Markt."),
    ]
    rows = write_jsonl(
        tmp_path / "de.jsonl", [dict(zip(("word", "context", "definition", "usage"), row, strict=True)) for row in rows]
    )
    vectors = write_text_vectors(tmp_path / "de.vec", ["Hund", "gehen"], torch.eye(8)[:2])
    options = ["--train_file", rows, "--validation_file", rows, "--word_vectors", vectors, "--language", "de"]
    steps = ["--max_steps", 120, "--eval_steps", 120, "--save_steps", 120]
    status, _, errors = semgen("train", recipe, *options, *steps, "--output_dir", folder := tmp_path / "run")
    assert status == 0 and "lack their word" not in errors
    processor = AutoProcessor.from_pretrained(folder)
    assert processor.language == "de" and processor.query("gehen", "Sie gingen fort.").span == (4, 10)
    assert semgen("define", "Hund", "Zwei Hunde bellten.", "--model", folder)[1].strip() == "ein Tier im Haus"
    assert "Hund" in semgen("use", "Hund", "Zwei Hunde bellten.", "--model", folder)[1]
    with pytest.raises(ValueError, match="language 'de'"):
        pipeline("definition-generation", model=str(folder), language="fr")


def test_the_bundled_english_vectors_and_data_are_not_trained_as_german(semgen, tmp_path):
    status, _, errors = semgen("train", "small-definition", "--language", "de", "--output_dir", tmp_path)
    assert status == 2 and "recipe `language`" in errors


def test_a_languages_rows_are_written_with_each_word_in_one_split(tmp_path):
    senses = [{"glosses": ["(dated) a thing"], "examples": [{"text": "Eins ist da."}, {"text": "Zwei sind da."}]}]
    pages = [{"word": f"Wort{number}", "lang_code": "de", "senses": senses} for number in range(60)]
    file = write_jsonl(tmp_path / "extract.jsonl", [*pages, PAGES[2]])
    language_data.main([str(file), "--language", "de", "--output", str(tmp_path / "de")])
    splits = [list(map(json.loads, path.read_text().splitlines())) for path in (tmp_path / "de").iterdir()]
    assert len(splits) == 3 and sum(len({row["word"] for row in rows}) for rows in splits) == 60
    assert all(row["definition"] == "a thing" and row["usage"] != row["context"] for rows in splits for row in rows)


@pytest.mark.slow
def test_look_up_picks_the_sense_of_a_word_as_it_stands(installed):
    german = semgen_hf.SenseLookup(language="de")
    answers = german([{"word": "Schlössern", "context": KINGS[0]}, {"word": "Schloss", "context": DOORS[0]}])
    assert [(answer["definition"], answer["fits"]) for answer in answers] == [(CASTLE, True), (LOCK, True)]
    assert semgen_hf.SenseLookup(language="fr")("l'hirondelle")["lemma"] == "hirondelle"
    assert semgen_hf.SenseLookup(language="es")("quejándose")["definition"] == "to complain"


@pytest.mark.slow
def test_a_book_is_glossed_in_the_language_that_it_declares(semgen, installed, tmp_path):
    with zipfile.ZipFile(book := tmp_path / "book.epub", "w") as archive:
        archive.writestr("META-INF/container.xml", '<container><rootfile full-path="book.opf"/></container>')
        archive.writestr(
            "book.opf",
            '<package xmlns:dc="urn:dc"><dc:language>ger</dc:language><itemref idref="a"/>'
            '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></package>',
        )
        archive.writestr("a.xhtml", f"<p>{TEXT}</p>")
    assert semgen("gloss", book)[:2] == (0, "Reiher: heron\n")


@pytest.mark.slow
def test_each_request_may_name_its_language(installed):
    app = build_app(semgen_hf.Explainer("small"), SenseFinder.load(["en", "de", "fr"], judge="none"))

    def post(route, **body):
        return TestClient(app, base_url="http://localhost").post(route, json=body)

    assert post("/lookup", word="Reihers", language="de").json()["result"]["definition"] == "heron"
    assert post("/lookup", word="herons").json()["result"]["lemma"] == "heron"
    assert [gloss["word"] for gloss in post("/gloss", text=TEXT, language="de").json()["result"]] == ["Reiher"]
    refused = [
        post("/gloss", text=TEXT),
        post("/lookup", word="quejar", language="es"),
        post("/lookup", word="x", language="../de"),
        post("/define", word="Reiher", language="de"),
    ]
    assert [response.status_code for response in refused] == [422] * 4


@pytest.mark.slow
def test_senses_are_found_in_running_text_and_labelled_from_the_dictionary(semgen, installed, tmp_path):
    (file := tmp_path / "text.txt").write_text(" ".join([*KINGS, *DOORS]), encoding="utf-8")
    status, _, errors = semgen("senses", file, "--word", "Schloss")
    assert status == 2 and "--language de" in errors
    senses = json.loads(semgen("senses", file, "--word", "Schloss", "--language", "de", "--json")[1])
    assert sorted(row for sense in senses for row in sense["rows"]) == [0, 1, 2, 3]
    lines = [{"word": "Schloss", "context": text, "cluster": int(text in DOORS)} for text in (*KINGS, *DOORS)]
    assert [sense["definition"] for sense in semgen_hf.group_senses(lines, language="de")] == [CASTLE, LOCK]


@pytest.mark.slow
def test_am2ico_is_scored_with_the_threshold_of_its_dev_rows(tmp_path, capsys):
    german = "Zwei <word>Hunde</word> bellten ."
    pairs = [(german, "The <word>dogs</word> barked ."), (german, "We paid the <word>tax</word> .")]
    for name, labels in (("dev", "TF"), ("test", "FT")):
        rows = ["\t".join([*pair, label]) for pair, label in zip(pairs, labels, strict=True)]
        (tmp_path / f"{name}.tsv").write_text("\n".join(["context1\tcontext2\tlabel", *rows]), encoding="utf-8")
    for split, accuracy in (("dev", "100.0"), ("test", "0.0")):
        am2ico.main([str(tmp_path), "--split", split])
        assert capsys.readouterr().out.splitlines()[-1].split("|")[3].split()[0].startswith(accuracy)
