"""Glossing a text, with the bundled sense encoder and `small`."""

import json

import pytest
from conftest import stores_of
from transformers import pipeline

import semgen_hf
from semgen_hf.data.documents.reading import paragraphs_of
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.glossing.glosser import Glosser, Pace
from semgen_hf.glossing.spotting import Spotter
from semgen_hf.glossing.vocabulary import Vocabulary
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.lookup.loading import load_answerer
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.search import Search

SENSES = [
    ("heron", "a wading bird with long legs"),
    ("crane", "a tall machine that lifts heavy loads"),
    ("crane", "a large bird with a long neck"),
    ("pip", "a small seed in a fruit"),
    ("seal", "a stamp that shows a document to be genuine"),
    ("seal", "a tight closure that keeps out air or water"),
    ("seal", "a sea mammal with flippers that eats fish"),
    ("pass away", "die"),
    ("sales tax", "a tax on goods that are sold"),
    ("river", "a large stream of water"),
]


@pytest.fixture(scope="module")
def glossary(tmp_path_factory):
    file = tmp_path_factory.mktemp("glossary") / "glossary.csv"
    file.write_text("word,definition\n" + "".join(f"{word},{definition}\n" for word, definition in SENSES))
    return file


def glosser_for(glossary):
    return Glosser(load_answerer(SenseFinder.load(glossary, judge="none"), "small"))


@pytest.fixture(scope="module")
def gloss(glossary):
    glosser = glosser_for(glossary)
    return lambda text, level=4.0, known=(): [placed.gloss for placed in glosser(paragraphs_of(text), level, known)]


def column(glosses, key="word"):
    return [gloss[key] for gloss in glosses]


def test_each_hard_word_gets_the_sense_of_its_sentence_and_its_place(gloss):
    text = "Two cranes waded in the marsh, hunting frogs.\n\n“Look,” he said. The crane lifted the steel onto the roof."
    found = [note for note in gloss(text) if note["lemma"] == "crane"]
    assert [text[slice(*note["span"])] for note in found] == column(found) == ["cranes", "crane"]
    assert column(found, "definition") == [SENSES[2][1], SENSES[1][1]]
    assert found[1]["context"] == "The crane lifted the steel onto the roof." and found[1]["source"] == "glossary.csv"


def test_the_level_and_known_words_decide_what_is_hard(gloss):
    text = "Two herons stood in the river."
    assert [column(gloss(text, level)) for level in (2, "intermediate", 5.4)][:2] == [[], ["herons"]]
    assert "river" in column(gloss(text, 5.4)) and not gloss(text, known=["Heron"])
    with pytest.raises(ValueError, match="no level 'B3'"):
        gloss(text, "B3")


def test_a_common_word_is_glossed_in_its_rare_sense_only(gloss):
    [found] = gloss("The seal swam after the fish in the sea. The king put his seal on the letter.", "intermediate")
    assert (found["span"], found["reason"], found["definition"]) == ([4, 8], "rare sense", SENSES[6][1])


def test_a_phrase_is_glossed_whole_unless_it_means_what_it_says(gloss):
    [found] = gloss("The old man passed\naway in his sleep. We paid the sales tax.")
    assert (found["word"], found["lemma"], found["reason"]) == ("passed\naway", "pass away", "phrase")


@pytest.mark.parametrize(
    ("text", "hard"),
    [
        ("Pip smiled. We like Pip and Mr. Heron.", []),
        ("Heathcliff left. Herons fly.", ["Herons"]),
        ("A HERON FLEW BY.", ["HERON"]),
        ("See www.heron.org/egret or heron@egret.org for heron_count and heron2.", []),
        ("It shan\u2019t be the heron\u2019s, or the he\u00adron's.", ["heron", "he\u00adron"]),
    ],
)
def test_names_addresses_and_endings_are_left_alone(gloss, text, hard):
    assert column(gloss(text)) == hard


def test_where_no_sense_fits_one_is_generated_once_for_each_sense(gloss, monkeypatch):
    asked, search = [], Search.__init__
    monkeypatch.setattr(
        Search, "__init__", lambda self, *args, **rest: asked.extend(args[2]) or search(self, *args, **rest)
    )
    monkeypatch.setattr("semgen_hf.glossing.glosser.IN_BULK", Pace(1, 1, 1))
    monkeypatch.setattr("semgen_hf.lookup.answerer.LOW_CONFIDENCE", 0)
    found = gloss("The mole dug a hole in the garden. Moles dig in the ground. A mole in the agency sold its secrets.")
    moles = [note for note in found if note["lemma"] == "mole"]
    assert column(moles, "source") == ["generated"] * 3 and all(0 < note["confidence"] < 1 for note in moles)
    assert moles[0]["definition"] == moles[1]["definition"] and [query.word for query in asked].count("mole") == 2


def test_the_judge_reads_only_the_hard_words_whose_gloss_is_in_doubt(glossary, monkeypatch):
    glosser, read = glosser_for(glossary), []
    monkeypatch.setattr(glosser.finder, "reconsider", lambda verdicts: read.extend(verdicts) or verdicts)
    text = "A heron waded in the river. The crane lifted the steel onto the roof. I saw a crane."
    assert len(list(glosser(paragraphs_of(text), 4.0, ["wade"]))) == 3
    assert [verdict.candidates.query.context for verdict in read] == ["I saw a crane."]


def test_a_sentence_is_encoded_once_however_many_hard_words_it_has(glossary):
    glosser, paragraphs, rows = glosser_for(glossary), paragraphs_of("A heron saw a crane. Herons fly."), []
    list(glosser(paragraphs, 4.0))  # The glosses are now cached.
    glosser.finder.encoder.model.encoder.embeddings.register_forward_hook(lambda *call: rows.append(len(call[2])))
    assert len(list(glosser(paragraphs, 4.0))) == 3 and sum(rows) == 2


@pytest.mark.slow
def test_the_command_the_function_and_the_pipeline_agree(semgen, glossary, tmp_path):
    (file := tmp_path / "a.md").write_text(text := "A *heron* ate a crane.")
    status, output, _ = semgen("gloss", file, "--dictionary", glossary, "--model", "small", "--json")
    expected = semgen_hf.gloss(text, format="markdown", dictionary=glossary, model="small")
    assert status == 0 and json.loads(output) == expected and column(expected, "span") == [[3, 8], [16, 21]]
    read = pipeline("glossing", model=semgen_hf.checkpoint("small"), dictionary=glossary, engine="onnx")
    assert read([text, ""], format="markdown") == [expected, []]
    with pytest.raises(TypeError, match="no argument 'levl'"):
        read(text, levl=3)


@pytest.mark.slow
def test_the_pipeline_needs_no_model(glossary):
    assert column(pipeline("glossing", dictionary=glossary, judge="none")("A heron flew by.")) == ["heron"]


@pytest.mark.parametrize("name", ["cards.txt", "cards.csv"])
def test_cards_serve_as_known_words(semgen, glossary, tmp_path, name):
    text = "A heron, and a heron, flew by. The crane lifted the steel onto the roof. The crane flew to its eggs."
    command, cards = (
        ("gloss", "--text", text, "--dictionary", glossary, "--level", 4, "--judge", "none"),
        tmp_path / name,
    )
    lines = semgen(*command, "--output", cards)[1].splitlines()
    assert [line.partition(" (")[0] for line in lines] == [f"{word}: {meaning}" for word, meaning in SENSES[:3]]
    status, output, errors = semgen(*command, "--known", cards)
    assert (status, output) == (0, "") and "No word is hard" in errors and "warning" not in errors


def test_a_word_that_nothing_knows_is_named_and_gets_no_meaning(gloss):
    with pytest.warns(UserWarning, match="not glossed: florbnax$"):
        assert column(gloss("The florbnax scared a heron.")) == ["heron"]


def test_steps_give_the_same_glosses(glossary):
    glosser, paragraphs = glosser_for(glossary), paragraphs_of("A heron saw an egret and a crane. " * 9)
    steps = list(glosser.in_steps(paragraphs, 4.0, ()))
    whole = [
        found.gloss | {"confidence": pytest.approx(found.gloss["confidence"], abs=1e-4)}
        for found in glosser(paragraphs, 4.0)
    ]
    assert max(map(len, steps)) == 1 and [found.gloss for step in steps for found in step] == whole


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--text", " "], "is empty"), (["lost.txt"], "no file lost.txt"), (["--text", "a", "--output", "a.x"], "format")],
)
def test_unusable_input_is_refused(semgen, options, message):
    status, _, errors = semgen("gloss", *options)
    assert status == 2 and message in errors


def test_a_definition_that_rests_on_a_hard_relative_comes_with_that_words_sense(semgen, tmp_path):
    senses = {"frugally": "in a frugal manner", "frugal": "avoiding waste", "parenthood": "the state of being a parent"}
    (file := tmp_path / "mine.csv").write_text(
        "word,definition\nparent,a father\n" + "\n".join(map(",".join, senses.items()))
    )
    output = semgen("gloss", "--text", "In parenthood they lived frugally.", "--dictionary", file, "--judge", "none")[1]
    assert output.splitlines()[1:] == ["frugally: in a frugal manner", "  frugal: avoiding waste"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Mavis, please sit.", []),
        ("Mavis, a shy bird, sang.", ["Mavis"]),
        ("Hitherto, we sat.", ["Hitherto"]),
        ("We fed the Salpingoeca rosetta, and S. rosetta grew.", []),
        ("We saw a Canada rosetta.", ["rosetta"]),
    ],
)
def test_a_person_who_is_spoken_to_and_a_species_are_names(text, words):
    senses = [
        Sense(word, "a word", "WordNet", pos) for word, pos in [("mavis", "n"), ("hitherto", "r"), ("rosetta", "n")]
    ]
    spotter = Spotter(paragraphs_of(text), Vocabulary(Dictionary(stores_of(senses)), 3.7, ()))
    assert [spot.query.word for _, spots in spotter for spot in spots] == words
