"""Cards in Anki's own importer, with the mapping that it chooses by itself."""

import html
import json
import re
import sqlite3
from contextlib import closing

import pytest
from anki.collection import Collection, ImportAnkiPackageRequest, ImportCsvRequest

from semgen_hf.glossing.cards import write_cards


def gloss(lemma, definition, context):
    sense = {"lemma": lemma, "definition": definition, "source": "birds.csv", "confidence": 0.9, "labels": []}
    span = [context.index(lemma), context.index(lemma) + len(lemma)]
    return sense | {"context": context, "context_span": span, "alternatives": [], "pos": "NOUN", "pronunciation": "/x/"}


GLOSSES = [
    gloss("heron", "a wading bird", "- Look, a heron!"),
    gloss("crane", '=a "tall"\tmachine,\nfor <b>loads</b>', "The crane [sound:x.mp3] \\(lifted\\) {{c1::it}}."),
    gloss("crane", "a large bird", "The crane flew."),
    gloss("#tag", "@a mark", "Add a #tag."),
]


@pytest.fixture
def collection(tmp_path):
    opened = Collection(str(tmp_path / "collection.anki2"))
    yield opened
    opened.close()


def import_cards(collection, file):
    write_cards(GLOSSES, file)
    collection.import_csv(ImportCsvRequest(path=str(file), metadata=collection.get_csv_metadata(str(file), None)))
    return [collection.get_note(note) for note in sorted(collection.find_notes(""))]


def shown(field):
    return [html.unescape(part) for part in re.split(r"(?:</?(?:br|i|small)>)+", field) if part]


@pytest.mark.parametrize("name", ["cards.txt", "cards.tsv", "cards.csv"])
@pytest.mark.parametrize("fields", [("Front", "Back"), ("Vorderseite", "Rückseite")])
def test_each_back_is_filled_and_text_stays_text(collection, tmp_path, name, fields):
    basic = collection.models.by_name("Basic")
    for field, new_name in zip(basic["flds"], fields, strict=True):
        collection.models.rename_field(basic, field, new_name)
    collection.models.update_dict(basic)
    notes = import_cards(collection, tmp_path / name)
    assert [shown(note.fields[0]) for note in notes] == [["heron"], ["crane"], ["crane (2)"], ["#tag"]]
    for note, expected in zip(notes, GLOSSES, strict=True):
        definition = " ".join(expected["definition"].split())
        assert shown(note.fields[1]) == [definition, expected["context"], "birds.csv, confidence 0.90"]
        assert note.tags == ["semgen"] and not note.cards()[0].answer_av_tags()
    assert not re.search(r'(?m)(^|[\t,])"?[=@+-]', (tmp_path / name).read_text(encoding="utf-8"))


def test_the_users_notes_are_untouched_and_a_second_import_adds_nothing(collection, tmp_path):
    theirs = collection.new_note(collection.models.by_name("Basic"))
    theirs.fields, theirs.tags = ["heron", "Reiher"], ["birds"]
    collection.add_note(theirs, collection.decks.id("Default"))
    _, edited, *others = import_cards(collection, tmp_path / "cards.txt")
    edited.fields[1] = "my own words"
    collection.update_note(edited)
    again = import_cards(collection, tmp_path / "cards.txt")
    assert len(others) == 3 and len(again) == 5
    assert (again[0].fields, again[0].tags, again[1].fields[1]) == (["heron", "Reiher"], ["birds"], "my own words")


def test_a_card_shows_its_labels_a_close_rival_and_a_doubt(tmp_path):
    doubtful = GLOSSES[2] | {"confidence": 0.4, "labels": ["dated"], "alternatives": GLOSSES[:1]}
    write_cards([doubtful], tmp_path / "cards.txt")
    back = (tmp_path / "cards.txt").read_text().splitlines()[-1].split("\t")[1]
    assert shown(back)[:3] == ["(dated) a large bird", "Or: a wading bird", "This may well be wrong."]


def import_deck(collection, file):
    options = collection._backend.get_import_anki_package_presets()  # Those that Anki's dialog opens with
    collection.import_anki_package(ImportAnkiPackageRequest(package_path=str(file), options=options))
    return [collection.get_note(note) for note in sorted(collection.find_notes(""))]


def test_a_decks_card_marks_the_word_in_its_sentence_and_text_stays_text(collection, tmp_path):
    write_cards(GLOSSES, tmp_path / "cards.apkg", "Birds & <beasts>")
    heron, crane, *_ = notes = import_deck(collection, tmp_path / "cards.apkg")
    assert len(notes) == 4 and "Look, a <b>heron</b>!" in heron.cards()[0].question()
    answer = html.unescape(heron.cards()[0].answer())
    assert all(text in answer for text in ("a wading bird", "noun", "/x/", "birds.csv", "Birds & <beasts>"))
    assert "<b>loads" not in crane["Meaning"] and not crane.cards()[0].question_av_tags()


def test_a_later_deck_adds_only_new_senses_and_keeps_the_users_edits(collection, tmp_path):
    write_cards(GLOSSES[:2], tmp_path / "one.apkg")
    edited, _ = import_deck(collection, tmp_path / "one.apkg")
    edited["Meaning"] = "my own words"
    collection.update_note(edited)
    note_type = edited.note_type() | {"css": ".card { color: red }"}
    collection.models.update_dict(note_type)
    write_cards([gloss("heron", "a wading bird", "Another heron."), *GLOSSES[1:]], tmp_path / "two.apkg")
    notes = import_deck(collection, tmp_path / "two.apkg")
    assert len(notes) == 4 and notes[0].fields == edited.fields
    assert {note.note_type()["css"] for note in notes} == {note_type["css"]}
    assert len({note.cards()[0].did for note in notes}) == 1


@pytest.mark.parametrize(
    ("script", "sentence"),
    [
        (
            """CREATE TABLE WORDS (id, word, stem, lang); CREATE TABLE BOOK_INFO (id, title);
            CREATE TABLE LOOKUPS (word_key, book_key, usage, timestamp);
            INSERT INTO WORDS VALUES (1, 'herons', 'heron', 'en'); INSERT INTO BOOK_INFO VALUES (1, 'The Marsh');
            INSERT INTO LOOKUPS VALUES (1, 1, 'Two herons flew by.', 5);""",
            "Two <b>herons</b> flew by.",
        ),
        (
            """CREATE TABLE WordList (Text, VolumeId, DictSuffix, DateCreated);
            INSERT INTO WordList VALUES ('herons', 'file:///mnt/onboard/The%20Marsh.kepub.epub', '-en', '2020');""",
            "",
        ),
        (
            """CREATE TABLE vocabulary (word, title_id, create_time, prev_context, next_context, highlight);
            CREATE TABLE title (id, name); INSERT INTO title VALUES (1, 'The Marsh');
            INSERT INTO vocabulary VALUES ('heron', 1, 5, 'Two ', ' flew by.', 'herons');""",
            "Two <b>herons</b> flew by.",
        ),
    ],
    ids=["Kindle", "Kobo", "KOReader"],
)
def test_the_words_looked_up_on_an_e_reader_become_a_deck(semgen, collection, tmp_path, script, sentence):
    with closing(sqlite3.connect(tmp_path / "vocab.db")) as database:
        database.executescript(script)
    (tmp_path / "birds.csv").write_text("word,definition\nheron,a wading bird")
    options = "--dictionary", tmp_path / "birds.csv", "--judge", "none", "--model", "small"
    assert semgen("lookup", "--input", tmp_path / "vocab.db", "--output", tmp_path / "cards.apkg", *options)[0] == 0
    [note] = import_deck(collection, tmp_path / "cards.apkg")
    assert (note["Word"], note["Sentence"], note["Text"]) == ("heron", sentence, "The Marsh")
    assert note["Meaning"].startswith("a wading bird")


def test_a_word_that_was_looked_up_in_another_language_gets_no_english_meaning(semgen, tmp_path):
    with closing(sqlite3.connect(tmp_path / "kobo.sqlite")) as database:
        database.executescript("""CREATE TABLE WordList (Text, VolumeId, DictSuffix, DateCreated);
            INSERT INTO WordList VALUES ('Gift', '', '-de-en', 1), ('gift', '', '-en', 2);""")
    (tmp_path / "words.csv").write_text("word,definition\ngift,a present")
    options = "--dictionary", tmp_path / "words.csv", "--judge", "none"
    status, output, errors = semgen("lookup", "--input", tmp_path / "kobo.sqlite", *options)
    assert status == 1 and "--language de" in errors
    assert [json.loads(line)["definition"] for line in output.splitlines()] == [None, "a present"]
