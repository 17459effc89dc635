"""The one answer: stacked dictionaries, a judge that reads, honest confidence and safe senses."""

import json

import pytest
import torch
from conftest import bundled_judge, stores_of, use_of, verdict_on, write_jsonl

import semgen_hf
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.inference.sense_reader import SenseReader
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.answerer import Answerer
from semgen_hf.lookup.answers import answer_of, is_known
from semgen_hf.lookup.reading_judge import SHORTLIST, ReadingJudge
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.queries import Query

RIVER, MONEY = "the side of a river", "a firm that keeps money"
BANKS = [Sense("bank", RIVER, "WordNet", "NOUN"), Sense("bank", MONEY, "WordNet", "NOUN")]
TEXTS = ["We fished from the bank.", "The bank refused the loan.", "The pilot had to bank the plane steeply."]
STICKS, SLUR = Sense("faggot", "a bundle of sticks"), Sense("faggot", "a gay man", labels=("slang", "offensive"))


@pytest.fixture(scope="module")
def look_up():
    encoder = SenseEncoder.load()

    def answer(senses, word, context, **options):
        finder = SenseFinder(stores_of(senses), encoder, **options)
        return finder.look_up([finder.query({"word": word, "context": context})], [None])[0]

    return answer


@pytest.fixture
def glossary(tmp_path):
    rows = [("bank", RIVER, "dated"), ("bank", MONEY, ""), ("pull someone's leg", "to tease a person", "")]
    return write_jsonl(tmp_path / "mine.jsonl", [{"word": w, "definition": d, "labels": n} for w, d, n in rows])


def test_senses_that_say_the_same_thing_count_as_one(look_up):
    again = Sense("bank", "The land at the side of a river.", "Wiktionary", "noun")
    alone, stacked = (look_up(senses, "bank", "We sat on the bank.") for senses in (BANKS, [*BANKS, again]))
    assert len(stacked["alternatives"]) == 1 and "river" in stacked["definition"]
    assert stacked["probability"] > alone["probability"] and stacked["confidence"] > alone["confidence"]


@pytest.mark.parametrize("sources", [("WordNet", "Wiktionary"), ("Wiktionary", "WordNet")])
def test_of_two_wordings_of_one_meaning_the_easier_is_shown(look_up, sources):
    texts = ["a nocturnal raptorial bird with large eyes", "a bird with large eyes that hunts at night"]
    senses = [Sense("owl", text, source, "noun") for text, source in zip(texts, sources, strict=True)]
    assert look_up(senses, "owl", "An owl hooted in the barn.")["definition"] == texts[1]


def test_a_users_glossary_wins_where_it_fits_and_only_there(look_up):
    senses = [*BANKS, Sense("bank", "where you get a loan", "mine.csv")]
    assert look_up(senses, "bank", "The bank raised its interest rates.")["source"] == "mine.csv"
    assert look_up(senses, "bank", "Reeds grew on the muddy bank of the stream.")["definition"] == RIVER


def test_translations_are_given_and_never_give_way_to_english(look_up):
    german = [Sense("bank", word, "de.csv") for word in ("Ufer", "Geldinstitut", "Böschung")]
    found = look_up([*BANKS, *german], "bank", "We sat on the bank.")
    assert found["fits"] and {sense["source"] for sense in (found, *found["alternatives"])} == {"de.csv"}
    assert found["confidence"] < 0.75


def test_confidence_includes_the_chance_that_the_sense_is_missing():
    near, far = (answer_of(verdict_on("bank", BANKS[:1], cosine)) for cosine in (0.8, 0.05))
    assert near["probability"] == far["probability"] == 1
    assert near["confidence"] > 0.9 and far["confidence"] < 0.2 and is_known(near) and not is_known(far)


def test_a_rare_word_keeps_its_listed_sense_with_a_low_confidence():
    answer = answer_of(bundled_judge()([use_of("bank", BANKS[:1], 0.2)._replace(zipf=2.5)])[0])
    assert is_known(answer) and answer["confidence"] < 0.5


def test_two_close_meanings_are_both_shown():
    assert [answer_of(verdict_on("bank", BANKS, 0.6, other))["is_close"] for other in (0.59, 0.3)] == [True, False]


@pytest.mark.parametrize(
    "risky",
    [
        SLUR,
        Sense("faggot", "to have sexual intercourse"),
        Sense("faggot", "baggage", labels=("obsolete",)),
        Sense("Faggot", "a town", labels=("name",)),
    ],
    ids=lambda sense: sense.definition,
)
def test_a_risky_sense_needs_clear_evidence_and_comes_with_its_labels(risky):
    unclear, clear = (answer_of(verdict_on("faggot", [risky, STICKS], cosine, 0.4)) for cosine in (0.45, 0.9))
    assert unclear["definition"] == STICKS.definition
    assert (clear["definition"], clear["labels"]) == (risky.definition, list(risky.labels))


def test_safe_leaves_out_offensive_senses_and_puts_no_innocent_one_in_their_place():
    meant, innocent = (answer_of(verdict_on("faggot", [SLUR, STICKS], x, 0.5), is_safe=True) for x in (0.99, 0.2))
    assert "gay" not in json.dumps([meant, innocent]) and not is_known(meant) and is_known(innocent)
    assert answer_of(verdict_on("faggot", [SLUR], 0.9), is_safe=True) is None


def test_a_label_that_only_the_definition_gives_is_found(look_up):
    found = look_up([Sense("oaf", "offensive term for a dull man", "WordNet")], "oaf", "He is an oaf.")
    assert found["labels"] == ["offensive"]


def test_a_vulgar_word_is_known_without_a_label(look_up):
    assert look_up([Sense("fuck-up", "a blunder", "WordNet")], "fuck-up", "What a fuck-up.", is_safe=True) is None


def test_a_surname_does_not_get_the_common_words_sense_with_confidence(look_up):
    senses = [Sense("baker", "someone who bakes bread", "WordNet")]
    name, word = (look_up(senses, "baker", f"I bought bread from {who}.") for who in ("Tom Baker", "the baker"))
    assert name["confidence"] < 0.25 and word["confidence"] > 0.7


def test_a_dictionarys_column_does_not_displace_the_inputs(semgen, tmp_path):
    file = write_jsonl(tmp_path / "mine.jsonl", [{"word": "bank", "definition": RIVER, "context": "Its own bank."}])
    row = json.loads(semgen("lookup", "bank", TEXTS[0], "--dictionary", file, "--judge", "none", "--json")[1])
    assert (row["context"], row["dictionary_context"]) == (TEXTS[0], "Its own bank.")


def test_a_word_within_an_idiom_also_gets_the_idioms_sense_but_a_word_in_its_blank_does_not(semgen, tmp_path):
    entries = {"leg": "a limb", "sister": "a female sibling", "pull someone's leg": "to tease a person"}
    file = write_jsonl(tmp_path / "mine.jsonl", [{"word": word, "definition": text} for word, text in entries.items()])
    joke = "Stop pulling my sister's leg, it is no joke."
    requests = [("leg", joke), ("sister", joke), ("leg", "She broke her leg.")]
    found = semgen_hf.SenseLookup(file, judge="none")([{"word": word, "context": text} for word, text in requests])
    assert [answer.get("in_phrase", {}).get("definition") for answer in found] == ["to tease a person", None, None]
    del entries["leg"]
    less = write_jsonl(tmp_path / "less.jsonl", [{"word": word, "definition": text} for word, text in entries.items()])
    assert semgen_hf.SenseLookup(less, judge="none")({"word": "leg", "context": joke})["lemma"] == "pull someone's leg"
    output = semgen("lookup", "leg", joke, "--dictionary", file, "--judge", "none")[1]
    assert output.startswith("""Here it is part of "pull someone's leg": to tease a person""")


class LastIsRight:
    calibration = None

    def __init__(self):
        self.shortlists = []

    def __call__(self, queries, shortlists):
        self.shortlists += shortlists
        return [20 * torch.eye(1 + len(shortlist))[-1] for shortlist in shortlists]


def test_the_reader_sees_only_an_unsure_uses_shortlist_and_can_overrule_the_encoder():
    senses, reader = [Sense("bank", f"Sense {number}.", pos="n.") for number in range(9)], LastIsRight()
    sure, unsure = use_of("bank", senses[:2], 0.95, 0.1), use_of("bank", senses, *[0.6 - n / 100 for n in range(9)])
    verdicts = ReadingJudge(lambda: reader).reconsider(bundled_judge()([sure, unsure]))
    assert [int(verdict.probabilities.argmax()) for verdict in verdicts] == [0, SHORTLIST - 1]
    [shortlist] = reader.shortlists
    assert len(shortlist) == SHORTLIST and (shortlist[0]["definition"], shortlist[0]["pos"]) == ("sense 0", "noun")


def test_no_judge_is_loaded_while_the_encoder_is_sure():
    ReadingJudge(pytest.fail).reconsider([verdict_on("bank", BANKS, 0.95, 0.1)])


def test_without_its_download_the_default_judge_is_left_out_but_a_named_one_fails(glossary, monkeypatch):
    def offline(*arguments):
        raise OSError("Cannot load the backbone.")

    monkeypatch.setattr(SenseReader, "__init__", offline)
    request = {"word": "bank", "context": "The pilot had to bank the plane."}
    with pytest.warns(UserWarning, match="without the judge"):
        assert semgen_hf.SenseLookup(glossary)(request) == semgen_hf.SenseLookup(glossary, judge="none")(request)
    with pytest.raises(OSError, match="Cannot load"):
        semgen_hf.SenseLookup(glossary, judge="small")(request)


class Confident:
    """A definer that is as sure of every text as it is told to be."""

    gives_confidence = True

    def __init__(self, confidence):
        self.confidence = confidence

    def is_unknown(self, query):
        return False

    def __call__(self, requests):
        return [[{"generated_text": "a thing", "confidence": self.confidence}] for _ in requests]


@pytest.mark.parametrize(
    ("request_", "confidence", "source"),
    [
        ({"word": "egret", "context": "An egret flew by."}, 0.9, "generated"),
        ({"word": "egret", "context": "An egret flew by."}, 0.4, None),
        ({"word": "bank", "context": "The bank lent us money."}, 0.99, "WordNet"),
        ({"word": "Wren", "context": "We asked Wren."}, 0.9, None),
        ({"word": "ing", "context": "She was walk ing home."}, 0.9, None),
        ({"word": "Heathcliff"}, 0.9, None),
        ({"word": "florbnax", "context": "The florbnax was loud."}, 0.9, None),
        ({"context": "It was a station.", "span": (12, 16)}, 0.9, None),
    ],
)
def test_a_text_is_generated_only_for_a_real_word_without_a_sense_and_if_likely_right(request_, confidence, source):
    finder = SenseFinder(stores_of(BANKS), SenseEncoder.load())
    [answer] = Answerer(finder, lambda: Confident(confidence)).look_up([finder.query(request_)], [None])
    assert (answer and answer["source"]) == source


def test_the_command_gives_each_row_the_answer_that_python_does(semgen, glossary, tmp_path):
    requests = [
        {"word": "bank", "context": "Reeds grew on the muddy bank of the stream."},
        {"word": "pull someone's leg", "context": "Stop pulling my leg, it is no joke."},
        {"word": "florbnax", "context": "A florbnax."},
        {"word": "", "context": "Nothing."},
    ]
    file = write_jsonl(tmp_path / "in.jsonl", [request | {"id": number} for number, request in enumerate(requests)])
    status, output, errors = semgen("lookup", "--input", file, "--dictionary", glossary, "--judge", "none")
    rows = list(map(json.loads, output.splitlines()))
    assert status == 1 and "line 4" in errors and "meaning in 1 of the rows" in errors
    assert [row["input_id"] for row in rows] == [0, 1, 2, 3] and "error" in rows[3]
    assert [row["definition"] for row in rows] == [RIVER, "to tease a person", None, None]
    for row, answer in zip(rows, semgen_hf.SenseLookup(glossary, judge="none")(requests[:2]), strict=False):
        assert all(row[key] == answer[key] for key in ("source", "lemma", "pos", "id", "labels"))
        assert row["confidence"] == pytest.approx(answer["confidence"], abs=1e-3)
    assert rows[0]["labels"] == ["dated"]


@pytest.mark.parametrize("command", [["lookup", "violin"], ["gloss", "--level", "beginner", "--text"]])
def test_with_the_model_none_nothing_is_generated(semgen, glossary, monkeypatch, command):
    monkeypatch.setattr("semgen_hf.lookup.answerer.LOW_CONFIDENCE", 0)
    command = [*command, "She played the violin.", "--dictionary", glossary, "--judge", "none", "--json", "--model"]
    written, listed = semgen(*command, "small"), semgen(*command, "none")
    assert '"generated"' in written[1] and '"generated"' not in listed[1] and listed[0] == 0


def test_the_command_prints_the_meaning_with_its_source_or_says_that_it_does_not_know(semgen, glossary):
    options = ["--dictionary", glossary, "--judge", "none"]
    meaning, source = semgen("lookup", "banks", "Reeds grew on the muddy banks of the stream.", *options)[
        1
    ].splitlines()
    assert meaning == f"(dated) {RIVER}" and "bank, mine.jsonl, confidence 0." in source
    assert semgen("lookup", "florbnax", *options)[:2] == (
        0,
        "We don't know what it means here. The dictionaries lack it, or all its senses are left out.\n",
    )


@pytest.mark.slow
def test_the_bundled_judge_picks_the_sense_alike_on_both_engines():
    queries = [Query("bank", text, (text.index("bank"), text.index("bank") + 4)) for text in TEXTS]
    shortlists = [[{"definition": text, "pos": "noun"} for text in (RIVER, MONEY)]] * len(queries)
    exact, rounded = (
        torch.stack(SenseReader(semgen_hf.checkpoint("judge"), "cpu", engine)(queries, shortlists)).softmax(1)
        for engine in ("torch", "onnx")
    )
    assert exact.argmax(1).tolist()[:2] == [1, 2]
    assert not torch.equal(exact, rounded)
    torch.testing.assert_close(exact, rounded, atol=0.12, rtol=0)
