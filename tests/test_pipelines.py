import math
from itertools import count

import datasets
import pandas
import pytest
from conftest import ENTRIES, column
from transformers import pipeline

from semgen_hf.modeling.consensus import NUM_GUESSES, BranchLogitsProcessor, rank_by_agreement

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
    assert next(numbers) == 3
    assert define([]) == []


@pytest.mark.parametrize(
    "query",
    ["bank", "zyzzyva", {"vector": [0.1] * 8}, {"word": "bank", "context": "Bank by the bank", "span": (12, 16)}],
)
def test_every_kind_of_input_gives_a_text_and_a_score(define, query):
    [result] = define(query)
    assert result.keys() == {"generated_text", "score"}
    assert result["generated_text"] and 0 < result["score"] <= 1


def test_the_score_is_the_geometric_mean_of_the_token_probabilities(define):
    [result] = define(QUERIES[2])
    loss = define.model(**define.processor(**QUERIES[2], definition=result["generated_text"])).loss
    assert result["score"] == pytest.approx(math.exp(-loss.item()), abs=1e-5)


def test_generation_settings_reach_generate(define, trained):
    candidates = define(QUERIES, num_return_sequences=5)
    assert texts(candidates) == column("definition")
    assert all(len({c["generated_text"] for c in row}) == 5 for row in candidates)
    short = pipeline("definition-generation", model=trained, max_new_tokens=2, num_beams=1)
    assert texts([short(QUERIES[0])]) == ["the side"]


def test_agreement_prefers_the_candidate_that_shares_most_words():
    guesses = ["a small bird", "any bird that sings", ""]
    assert rank_by_agreement(["a large fish", "", "small bird", "of"], guesses) == [2, 0, 1, 3]


def test_each_guess_opens_with_another_of_the_best_tokens(define):
    inputs = define.processor(word=["bank"] * NUM_GUESSES)
    tokens = define.model.generate(**inputs, logits_processor=[BranchLogitsProcessor()], constrain=False)
    logits = define.model(**inputs, decoder_input_ids=tokens[:, :1]).logits
    assert tokens[:, 1].tolist() == logits[0, 0].topk(NUM_GUESSES).indices.tolist()


def test_consensus_reorders_the_beams_and_adds_none(define):
    plain, ranked = (define(QUERIES, num_beams=5, num_return_sequences=5, consensus=on) for on in (False, True))
    plain, ranked = ([[c["generated_text"] for c in row] for row in results] for results in (plain, ranked))
    assert plain != ranked and list(map(sorted, plain)) == list(map(sorted, ranked))


def test_a_saved_pipeline_loads(define, tmp_path):
    define.save_pretrained(tmp_path)
    assert pipeline("definition-generation", model=str(tmp_path))(QUERIES) == define(QUERIES)


def test_a_checkpoint_without_the_task_is_refused(make_model, processor):
    with pytest.raises(ValueError, match="no 'usage' task"):
        pipeline("usage-generation", model=make_model(), processor=processor)
