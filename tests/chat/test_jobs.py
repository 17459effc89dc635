"""Each job with a chat model, which a stand-in server plays."""

import json

import pytest
import torch
from chat_server import Raw, completion, letter_of, question_of, serving
from conftest import write_jsonl

import semgen_hf
from semgen_hf.chat.reader import ChatJudgeConfig
from semgen_hf.language.detection import is_written_in
from semgen_hf.language.levels import CEFR_LEVELS, cefr_of, zipf_of

RIVER, MONEY, HERON = "the side of a river", "a firm that keeps money", "an ardeid wading bird"
UNCLEAR = {"word": "bank", "context": "We met at the bank."}
GERMAN = [
    ("bank", "das Geldinstitut"),
    ("bank", "das Ufer eines Flusses"),
    ("kitchen", "die Küche"),
    ("eye", "das Auge"),
]


@pytest.fixture(autouse=True)
def undecided_small_judge(monkeypatch):
    """Put a reader without an opinion in the place of the default judge, which is a large download."""

    def read(queries, shortlists):
        return [torch.zeros(1 + len(shortlist)).index_fill(0, torch.tensor(0), -1) for shortlist in shortlists]

    read.calibration = None
    monkeypatch.setattr("semgen_hf.lookup.judge_loading.reader_loader", lambda *arguments: lambda: read)


@pytest.fixture
def glossary(tmp_path):
    senses = [("bank", RIVER), ("bank", MONEY), ("heron", HERON)]
    return write_jsonl(
        tmp_path / "mine.jsonl", [{"word": word, "pos": "noun", "definition": text} for word, text in senses]
    )


@pytest.fixture
def german(tmp_path):
    return write_jsonl(tmp_path / "de.jsonl", [{"word": word, "definition": text} for word, text in GERMAN])


def rows_of(output):
    return list(map(json.loads, output.splitlines()))


@pytest.mark.parametrize("meant", [RIVER, MONEY])
@pytest.mark.parametrize("has_probabilities", [True, False])
def test_the_chat_judge_decides_an_unclear_use(glossary, meant, has_probabilities):
    def respond(body):
        letter = letter_of(meant, body)
        return completion(letter, has_probabilities and {letter: -0.001, "The": -9.0})

    with serving(respond) as server:
        assert semgen_hf.SenseLookup(glossary, judge="a-model", endpoint=server.url)(UNCLEAR)["definition"] == meant
    [body] = server.bodies
    assert body["model"] == "a-model" and "*bank*" in question_of(body) and f"(noun) {meant}" in question_of(body)


def test_it_is_not_asked_where_the_smaller_judges_are_sure(glossary):
    with serving(lambda body: "A") as server:
        look_up = semgen_hf.SenseLookup(glossary, judge="a-model", endpoint=server.url)
        assert look_up({"word": "bank", "context": "Reeds grew on the muddy bank of the river."})["definition"] == RIVER
    assert not server.bodies


def test_a_calibrated_judges_folder_names_its_model_and_its_weights_count(glossary, tmp_path):
    contrary = {"ranking": {"reader": -5.0}, "listed": {"bias": 5.0}, "listed_phrase": {}, "right": {}}
    ChatJudgeConfig("a-model", calibration=contrary).save(tmp_path / "judge")
    with serving(lambda body: letter_of(RIVER, body)) as server:
        found = semgen_hf.SenseLookup(glossary, judge=tmp_path / "judge", endpoint=server.url)(UNCLEAR)
    assert found["definition"] == MONEY and server.bodies[0]["model"] == "a-model"


def test_a_failed_row_is_marked_and_the_same_command_asks_only_for_it(semgen, glossary, tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [UNCLEAR | {"context": f"We met at the bank at {n}."} for n in range(20)])
    broken = {"at 7."}
    with serving(lambda body: Raw(400) if any(text in question_of(body) for text in broken) else "A") as server:
        command = ["lookup", "--input", file, "--dictionary", glossary, "--judge", "a-model", "--endpoint", server.url]
        status, output, errors = semgen(*command)
        assert status == 1 and "up to about 20" in errors
        assert [number for number, row in enumerate(rows_of(output)) if "error" in row] == [7]
        broken.clear(), server.bodies.clear()
        status, output, _ = semgen(*command)
    assert status == 0 and "error" not in output and len(server.bodies) == 1


def test_one_word_keeps_the_smaller_judges_answer_and_an_unlisted_one_is_marked(semgen, glossary, tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [{"word": "egret", "context": "An egret flew by."}])
    with serving(lambda body: "") as server:
        options = ["--dictionary", glossary, "--endpoint", server.url]
        status, output, _ = semgen("lookup", *UNCLEAR.values(), "--judge", "a-model", *options)
        [row] = rows_of(semgen("lookup", "--input", file, "--judge", "none", "--model", "a-model", *options)[1])
    assert status == 1 and (RIVER in output or MONEY in output)
    assert (row["definition"], row["alternatives"]) == (None, []) and "no usable reply" in row["error"]


def test_a_job_that_a_dying_server_stopped_is_whole_after_one_more_run(semgen, tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [{"word": f"word{number}"} for number in range(60)])
    replies = {"later": Raw(200, "")}
    with serving(lambda body: "a thing" if len(server.bodies) < 3 else replies["later"]) as server:
        command = [
            "define",
            "--input",
            file,
            "--output",
            tmp_path / "out.jsonl",
            "--model",
            "m",
            "--endpoint",
            server.url,
        ]
        assert semgen(*command)[0] == 2
        replies["later"] = "a thing"
        assert semgen(*command)[0] == 0
    assert [row["generated_definition"] for row in rows_of((tmp_path / "out.jsonl").read_text())] == ["a thing"] * 60


def test_an_endpoint_that_nothing_would_use_is_refused(semgen, glossary):
    with serving(lambda body: "A") as server:
        lookup = ["lookup", "bank", "--dictionary", glossary]
        for command in (lookup, [*lookup, "--model", "none"], ["define", "bank", "--model", "small"]):
            status, _, errors = semgen(*command, "--endpoint", server.url)
            assert status == 2 and "Nothing would be sent" in errors


def test_define_tells_the_part_of_speech_and_keeps_one_definition(semgen, tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [UNCLEAR | {"pos": "NN"}, {"word": "owl"}])
    with serving(lambda body: "" if "owl" in question_of(body) else "Sure!\nnoun: A money firm.\nMore?") as server:
        status, output, _ = semgen("define", "--input", file, "--model", "a-model", "--endpoint", server.url)
    defined, failed = rows_of(output)
    assert question_of(server.bodies[0]) == 'We met at the *bank*.\nDefine the noun "bank".'
    assert status == 1 and defined["generated_definition"] == "A money firm" and "no usable reply" in failed["error"]


def test_evaluate_scores_a_chat_model_beside_its_controls(semgen, tmp_path):
    rows = [
        {"word": "bank", "context": f"A {kind} bank.", "definition": text}
        for kind, text in (("wet", RIVER), ("rich", MONEY))
    ]
    with serving(lambda body: RIVER if "wet" in question_of(body) else MONEY) as server:
        options = ["--model", "a:8b", "--endpoint", server.url, "--json", "--scoring-models"]
        report = json.loads(semgen("evaluate", "--data", write_jsonl(tmp_path / "in.jsonl", rows), *options)[1])
    scores = {name: system["full"]["rouge_l"]["value"] for name, system in report["systems"].items()}
    assert scores["model"] == 100 > scores["no context"] > scores["shuffled contexts"] and report["perplexity"] is None


def test_a_chat_model_labels_senses():
    with serving(lambda body: RIVER if "Define" in question_of(body) else "A steep bank.") as server:
        [sense] = semgen_hf.group_senses([UNCLEAR] * 2, "a-model", endpoint=server.url, dictionary="none", judge="none")
    assert sense["definition"] == RIVER


@pytest.mark.parametrize(
    ("written", "is_shown"), [("a white wading bird with long legs", True), ("a tax on salt", False)]
)
def test_a_chat_models_definition_of_an_unlisted_word_is_shown_only_if_it_suits_the_sentence(
    glossary, written, is_shown
):
    request = {"word": "egret", "context": "An egret stood in the marsh and flapped its wings."}
    with serving(lambda body: written) as server:
        found = semgen_hf.SenseLookup(glossary, judge="none", model="a-model", endpoint=server.url)(request)
    assert (found and (found["definition"], found["source"])) == ((written, "generated") if is_shown else None)


def test_plain_words_keep_the_dictionarys_beside_them_and_stay_text(semgen, glossary, tmp_path):
    page, cards, plain = tmp_path / "page.html", tmp_path / "cards.tsv", "=a tall bird <script>"
    with serving(lambda body: plain) as server:
        options = [
            "--dictionary",
            glossary,
            "--judge",
            "none",
            "--model",
            "a-model",
            "--endpoint",
            server.url,
            "--json",
        ]
        text = "A heron flew over my secret. The heron came back."
        output = semgen(
            "gloss", "--text", text, *options, "--plain", "--level", "a2", "--html", page, "--output", cards
        )[1]
    glosses = [gloss for gloss in json.loads(output) if gloss["lemma"] == "heron"]
    assert {(gloss["definition"], gloss["source"], gloss["listed_definition"]) for gloss in glosses} == {
        (plain, "generated", HERON)
    }
    [body] = [body for body in server.bodies if "heron" in question_of(body)]
    assert "level A2" in json.dumps(body) and "secret" not in json.dumps(body)
    for file in (page, cards):
        assert (
            HERON in file.read_text() and "a tall bird &lt;script" in file.read_text() and "\t=" not in file.read_text()
        )


def test_a_rewriting_that_explains_the_word_by_itself_is_not_used(glossary):
    with serving(lambda body: "a big heron") as server:
        found = semgen_hf.SenseLookup(glossary, judge="a-model", endpoint=server.url, plain=True)("heron")
    assert (found["definition"], found["source"]) == (HERON, "mine.jsonl")


def test_a_translation_is_the_listed_one_of_the_sense_or_else_is_marked_as_generated(glossary, german):
    def respond(body):
        return letter_of("Ufer", body) if "Which is the German" in question_of(body) else "Reiher."

    requests = [{"word": "bank", "context": "Reeds grew on the muddy bank of the river."}, "heron"]
    with serving(respond) as server:
        options = {"judge": "none", "model": "a-model", "endpoint": server.url}
        found = semgen_hf.SenseLookup([glossary, german], translate_to="de", **options)(requests)
    assert [(answer["definition"], answer["source"], answer["listed_definition"]) for answer in found] == [
        ("das Ufer eines Flusses", "de.jsonl", RIVER),
        ("Reiher", "generated", HERON),
    ]


def test_without_a_chat_model_only_a_dictionary_of_that_language_translates(glossary, german):
    with pytest.warns(UserWarning, match="lacks some words"):
        bank, heron = semgen_hf.SenseLookup([glossary, german], judge="none", translate_to="de")(["bank", "heron"])
    assert (bank["definition"], heron["definition"]) == ("das Geldinstitut; das Ufer eines Flusses", HERON)
    for options, message in [
        ({"translate_to": "fr"}, "English-French"),
        ({"translate_to": "German"}, "such as de"),
        ({"plain": True}, "give a chat model"),
    ]:
        with pytest.raises(ValueError, match=message):
            semgen_hf.SenseLookup([glossary, german], judge="none", **options)


def test_a_word_that_only_the_bilingual_dictionary_has_is_translated_and_none_offensively(glossary, tmp_path):
    rows = [{"word": word, "definition": text} for word, text in GERMAN]
    file = write_jsonl(tmp_path / "de.jsonl", [*rows, {"word": "bank", "definition": "der Mist", "labels": "vulgar"}])
    eye, bank = semgen_hf.SenseLookup([glossary, file], judge="none", translate_to="de")(["eye", "bank"])
    assert eye["definition"] == "das Auge" and "Ufer" in bank["definition"] and "Mist" not in bank["definition"]


@pytest.mark.parametrize(("code", "is_found"), [("es", True), ("de", False), ("fr", False)])
def test_the_language_of_a_few_translations_is_told(code, is_found):
    assert is_written_in(code, ["garza", "grúa", "grulla", "estuario"]) == is_found


@pytest.mark.parametrize(
    "reply", ["I'm sorry, but I can't help with that.", completion("ein Vogel, der", None, "length")]
)
def test_a_refusal_or_half_a_reply_is_no_translation(glossary, reply):
    with serving(lambda body: reply) as server, pytest.warns(UserWarning, match="no usable reply"):
        found = semgen_hf.SenseLookup(glossary, judge="m", endpoint=server.url, translate_to="de")("heron")
    assert found["definition"] == HERON and "error" in found


def test_a_translation_may_be_chosen_by_writing_it_out_and_plain_words_ignore_translations(glossary, german):
    with serving(lambda body: "das Geldinstitut.") as server:
        options = {"judge": "none", "model": "m", "endpoint": server.url}
        chosen = semgen_hf.SenseLookup([glossary, german], translate_to="de", **options)("bank")
        plain = semgen_hf.SenseLookup([glossary, german], plain=True, **options)("bank")
    assert (chosen["source"], chosen["is_close"], plain["listed_source"]) == ("de.jsonl", False, "mine.jsonl")


def test_each_cefr_level_knows_more_words_than_the_one_before():
    zipfs = list(map(zipf_of, ["A2", "b1", "B2", "C1", "C2"]))
    assert zipfs == sorted(set(zipfs), reverse=True) and list(map(cefr_of, zipfs)) == list(CEFR_LEVELS)
