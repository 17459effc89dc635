"""Cards in Anki's own importer, with the mapping that it chooses by itself."""

import html
import re

import pytest
from anki.collection import Collection, ImportCsvRequest

from semgen_hf.glossing.cards import write_cards


def gloss(lemma, definition, context):
    sense = {"lemma": lemma, "definition": definition, "source": "birds.csv", "confidence": 0.9, "labels": []}
    return sense | {"context": context, "alternatives": []}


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
