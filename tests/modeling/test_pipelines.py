import json
import math
from itertools import count

import datasets
import pandas
import pytest
import torch
from conftest import ENTRIES, column
from transformers import AutoModel, AutoProcessor, pipeline

from semgen_hf import checkpoint
from semgen_hf.data.entry import text_key
from semgen_hf.modeling.candidates import Candidate, best_distinct
from semgen_hf.modeling.consensus import agreement, by_consensus, count_faults, weighted_mean
from semgen_hf.modeling.generator_definer import echoes
from semgen_hf.modeling.guesses import Guessing, GuessLogitsProcessor
from semgen_hf.modeling.likelihood import LikelihoodRecorder
from semgen_hf.modeling.model_definer import BATCHES_SORTED_TOGETHER, batched
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.search import Search
from semgen_hf.modeling.word_table import MIN_KNOWN_WORDS, WordTable

QUERIES = [{"word": entry["word"], "context": entry["context"]} for entry in ENTRIES]


@pytest.fixture(scope="module")
def define(trained):
    return pipeline("definition-generation", model=trained)


def texts(results):
    return [candidates[0]["generated_text"] for candidates in results]


def test_one_checkpoint_gives_the_definition_and_a_usage_of_the_sense_in_context(define, trained):
    assert texts(define(QUERIES)) == column("definition")
    assert texts(pipeline("usage-generation", model=trained)(QUERIES)) == [u.lower() for u in column("usage")]


@pytest.mark.parametrize("wrap", [list, tuple, iter, datasets.Dataset.from_list, pandas.DataFrame])
def test_batches_datasets_and_generators_give_what_single_calls_give(define, wrap):
    single = [define(query) for query in QUERIES]
    results = list(define(wrap(QUERIES), batch_size=4))
    assert texts(results) == texts(single)
    assert [r[0]["score"] for r in results] == pytest.approx([r[0]["score"] for r in single], abs=1e-5)


def test_a_generator_is_read_as_it_goes(define):
    numbers = count()
    next(define(("bank" for _ in numbers), batch_size=3))
    assert next(numbers) == 3 * BATCHES_SORTED_TOGETHER
    assert define([]) == []


@pytest.mark.parametrize(
    "query",
    ["bank", "zyzzyva", {"vector": [0.1] * 8}, {"word": "bank", "context": "Bank by the bank", "span": (12, 16)}],
)
def test_every_kind_of_input_gives_a_text_and_a_score(define, query):
    [result] = define(query)
    assert result.keys() == {"generated_text", "score", *["unknown_word"] * (query == "zyzzyva")}
    assert result["generated_text"] and 0 < result["score"] <= 1


@pytest.mark.parametrize("settings", [{"num_beams": 1}, {"num_beams": 4, "num_return_sequences": 3}], ids=str)
def test_the_plain_score_is_the_geometric_mean_of_the_token_probabilities(define, settings):
    results = define(QUERIES, constrain=False, no_repeat_ngram_size=0, **settings)
    for query, [best, *_] in zip(QUERIES, results, strict=True):
        loss = define.model(**define.processor(**query, definition=best["generated_text"])).loss
        assert best["score"] == pytest.approx(math.exp(-loss.item()), abs=1e-5)


@pytest.mark.parametrize("settings", [{}, {"num_beams": 3, "num_return_sequences": 3}], ids=str)
def test_the_recorder_follows_sequences_that_are_cut_off(make_model, inputs, settings):
    model, recorder = make_model(), LikelihoodRecorder(6, eos_id=2)
    with recorder.watch(model):
        tokens = model.generate(**inputs, constrain=False, max_new_tokens=5, logits_processor=[recorder], **settings)
    copies = {name: tensor.repeat_interleave(len(tokens) // 6, 0) for name, tensor in inputs.items()}
    expected = (-model(**copies, labels=tokens[:, 1:]).definition_nll / 5).exp()
    assert recorder.scores(tokens) == pytest.approx(expected.tolist(), abs=1e-5)


@pytest.mark.parametrize("task", ["definition", "usage"])
def test_several_candidates_are_distinct_and_ranked_by_their_score(trained, task):
    results = pipeline(f"{task}-generation", model=trained)(QUERIES, num_return_sequences=3)
    assert texts(results) == [text.lower() for text in column(task)]
    for row in results:
        scores = [candidate["score"] for candidate in row]
        assert len({text_key(candidate["generated_text"]) for candidate in row}) == 3 and scores == sorted(scores)[::-1]


def test_generation_settings_reach_generate(trained):
    short = pipeline("definition-generation", model=trained, max_new_tokens=2, num_beams=1)
    assert texts([short(QUERIES[0])]) == ["the side"]


def test_a_text_agrees_with_the_voters_but_itself():
    shared = agreement(["a large fish", "a small bird", "any small bird"], torch.eye(2)[[0, 1, 1]], voters=2)
    assert shared["shared words"].tolist() == pytest.approx([1 / 6, 2 / 3, 2 / 3])
    assert shared["shared meaning"].tolist() == [0, 1, 1]
    assert weighted_mean({"likelihood": 0.5}) == 0.5 < weighted_mean({"likelihood": 0.5, "target": 0.9}) < 0.9


@pytest.mark.parametrize(
    ("task", "pool"),
    [
        ("definition", ["a firm that keeps money", "the land beside a river"]),
        ("usage", ["The bank refused to give her a loan.", "Reeds grew on the bank of the stream."]),
    ],
)
def test_of_equally_likely_texts_that_in_the_contexts_sense_wins(task, pool):
    processor = AutoProcessor.from_pretrained(checkpoint("small"))
    queries = [processor.query("bank", context) for context in column("context")[1::-1]]
    search = Search(AutoModel.from_pretrained(checkpoint("small")), processor, queries, task=task)
    ranked = by_consensus(search, [[Candidate(text, 0.5) for text in pool]] * 2, 2)
    assert [best.text for best, _ in ranked] == pool


@pytest.mark.parametrize(
    ("word", "definition", "expected"),
    [
        ("darkness", "the state of being dark", ["dark"]),
        ("water", "a liquid that is watrish", ["wat"]),
        ("teacher", "a person who teaches children", []),
    ],
)
def test_the_words_that_only_echo_the_headword_are_found(word, definition, expected):
    processor = AutoProcessor.from_pretrained(checkpoint("small"))
    assert echoes(processor.query(word), definition, processor) == expected


def test_only_a_definition_that_restates_its_word_is_written_again():
    define = pipeline("definition-generation", model=checkpoint("small"), num_beams=1)
    words = ["nicely", "wisely", "eagerly", "exploitation", "kindness", "owl", "violin"]
    first, again = (texts(define(words, rewrite=rewrite)) for rewrite in (False, True))
    restating = list(map(define.processor.inflections.restates, words, first))
    assert any(restating) and [old != new for old, new in zip(first, again, strict=True)] == restating


def test_a_batch_has_fewer_rows_where_the_contexts_are_long():
    queries = [Query("a", "a" * length, (0, 1)) for length in (1, 5, 10, 10, 20, 20, 30, 900)]
    assert [len(batch) for batch in batched(queries, 4)] == [4, 4]
    assert [len(batch) for batch in batched(queries, 4, usual_context=10)] == [4, 2, 1, 1]


def test_guesses_vary_and_need_no_seed(make_model, processor):
    model, inputs = make_model(), processor(word=["bank"] * 16)
    tokens = model.generate(**inputs, logits_processor=[GuessLogitsProcessor(Guessing(8))], max_new_tokens=6)
    assert len(tokens.unique(dim=0)) > 4 and tokens[:8].equal(tokens[8:])


def test_a_definition_avoids_the_lemma_of_an_inflected_word(make_model, processor):
    query, lemma = processor.query("went"), processor.tokenize(["go"])[0]
    for task, is_listed in (("definition", True), ("usage", False)):
        forms = Search(make_model(variant="parallel"), processor, [query], task=task).inputs["headword_ids"][0]
        assert (lemma in [form[form >= 0].tolist() for form in forms]) == is_listed


@pytest.mark.parametrize(
    ("text", "faults"),
    [("sound with sense, with music", 0), ("sounds of a sound", 1), ("a slique sound", 1), ("a zyzzyva's sound", 0)],
)
def test_repeated_and_invented_words_are_faults(text, faults):
    words = ["sound", "sounds", "sense", "music", *map(str, range(MIN_KNOWN_WORDS))]
    assert count_faults(text, "A Zyzzyva sang.", WordTable(words, torch.zeros(len(words), 1))) == faults


@pytest.mark.parametrize("constrain", [True, False])
def test_a_form_that_slips_past_the_ban_scores_nothing(define, monkeypatch, constrain):
    texts = ["one who Keeps", "the act of a keeper", "hold on to"]
    pool = [Candidate(text, 0.5, True) for text in texts]
    monkeypatch.setattr("semgen_hf.modeling.generator_definer.search_plainly", lambda *_: [[pool]])
    scores = {c["generated_text"]: c["score"] for c in define("keep", constrain=constrain, num_return_sequences=3)}
    assert [scores[text] == 0 for text in texts] == [constrain, constrain, False]


def test_a_forced_word_does_not_count_as_certain(trained):
    use = pipeline("usage-generation", model=trained, num_beams=1)
    [result] = use("zyzzyva")
    loss = use.model(**use.processor(word="zyzzyva", usage=result["generated_text"])).loss
    assert "zyzzyva" in result["generated_text"] and result["score"] < 0.05
    assert result["score"] == pytest.approx(math.exp(-loss.item()), rel=1e-3)


def test_flawed_candidates_are_a_last_resort():
    flawed = [Candidate("a bird that", 0.9, False), Candidate("(of a bird", 0.8, True), Candidate("", 0.7, True)]
    flawed.append(Candidate("a bird\nowl", 0.6))
    sound = [Candidate("a bird", 0.2, True), Candidate("A bird.", 0.1, True)]
    assert best_distinct(flawed + sound, 3) == sound[:1]
    assert best_distinct(flawed, 1) == flawed[:1]


def test_a_saved_pipeline_loads(define, tmp_path):
    define.save_pretrained(tmp_path)
    assert pipeline("definition-generation", model=str(tmp_path))(QUERIES) == define(QUERIES)


def test_a_checkpoint_without_the_task_is_refused(make_model, processor):
    with pytest.raises(ValueError, match="no 'usage' task"):
        pipeline("usage-generation", model=make_model(), processor=processor)


def test_a_definition_stands_in_for_a_missing_context(trained, semgen):
    use = pipeline("usage-generation", model=trained)
    sense = {"word": "bank", "definition": "the side of a river"}
    assert use(sense) == use({"word": "bank", "context": "bank: the side of a river"}) != use("bank")
    assert use(QUERIES[1] | sense) == use(QUERIES[1])

    options = ["--definition", sense["definition"], "--model", trained]
    assert json.loads(semgen("use", "bank", "--json", *options)[1])["score"] == pytest.approx(use(sense)[0]["score"])
    assert "leave out CONTEXT" in semgen("use", "bank", "a bank", *options)[2]


def test_a_checkpoint_may_choose_a_tasks_default_search(trained):
    model = AutoModel.from_pretrained(trained, search_defaults={"definition": {}})
    define, use = (pipeline(f"{task}-generation", model=model) for task in ("definition", "usage"))
    assert "num_beams" not in define.decoding_settings() and use.decoding_settings()["num_beams"] == 4
    assert len(define(QUERIES[0], num_return_sequences=2)) == 2
