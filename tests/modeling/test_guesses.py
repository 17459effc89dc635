"""A steered guess is drawn towards what its word means in the context."""

import pytest
import torch
from transformers import AutoModel, AutoProcessor, pipeline

from semgen_hf import checkpoint
from semgen_hf.modeling.guesses import END_COST, Guessing, Steering
from semgen_hf.modeling.search import Search, search_plainly

ROWS = [
    {"word": "bank", "context": "The bank refused to give her a loan."},
    {"word": "bank", "context": "Reeds grew on the bank of the stream."},
    {"word": "violin", "context": "She tuned her violin before the concert."},
    {"word": "sneer", "context": "He would sneer at anyone who was poorer."},
    {"word": "damp", "context": "The cellar was cold and damp."},
    {"word": "owl"},
]


@pytest.fixture(scope="module")
def search():
    model, processor = (kind.from_pretrained(checkpoint("small")) for kind in (AutoModel, AutoProcessor))
    return Search(model, processor, [processor.query(**row) for row in ROWS], Steering(model, processor))


@pytest.fixture(scope="module")
def define():
    return pipeline("definition-generation", model=checkpoint("small"))


def test_of_equally_likely_tokens_a_guess_takes_that_of_the_contexts_sense(search):
    [money], [river] = search.processor.tokenize(["money", "river"])
    assert [search.guessing(1).choose(row, 0, (1,), [money, river], [-1.0, -1.0]) for row in (0, 1)] == [0, 1]
    assert search.guessing(1).choose(1, 0, (1,), [money, river], [-1.0, -12.0]) == 0
    assert len({Guessing(1).choose(row, 0, (1,), [money, river], [-1.0, -1.0]) for row in (0, 1)}) == 1


def test_only_a_word_that_is_not_yet_written_is_pulled(search):
    [river], eos = search.processor.tokenize(["river"])[0], search.model.config.eos_token_id
    tokens = [river, search.processor.tokenize(["river;"])[0][-1], eos]
    new, mark, end = search.steering.pulls(search.targets[1], (1,), tokens)
    assert new > 1 and (mark, end) == (0, -END_COST)
    assert search.steering.pulls(search.targets[1], (1, river), tokens)[0] == 0


@torch.no_grad()
def test_our_decoder_steers_as_generate_does(search):
    settings = {"max_new_tokens": 20, "no_repeat_ngram_size": 2}
    expected, [found] = search.with_guesses(2, **settings), search_plainly([search], 2, settings)
    assert [[one.text for one in pool] for pool in found] == [[one.text for one in pool] for pool in expected]
    assert any(greedy.text != guess.text for greedy, guess, _ in found)


def test_a_rows_text_does_not_depend_on_the_others(define):
    assert define.decoding_settings()["steer"]
    together = [best["generated_text"] for best, *_ in define(ROWS)]
    assert together == [define(row)[0]["generated_text"] for row in ROWS]


def test_several_texts_come_from_the_wide_search(define):
    wide = define(ROWS[2], num_return_sequences=3, num_beams=5, early_stopping=True, consensus=True)
    assert define(ROWS[2], num_return_sequences=3) == wide and len(wide) == 3


def test_without_an_encoder_the_default_search_is_the_wide_one(define, monkeypatch):
    monkeypatch.setattr(define.processor, "contextual_encoder", None)
    settings = define.decoding_settings()
    assert "steer" not in settings and settings["num_beams"] == 5


def test_a_model_without_an_encoder_cannot_steer(make_model, processor, monkeypatch):
    monkeypatch.setattr(processor, "contextual_encoder", None)
    with pytest.raises(ValueError, match="steer needs a model with a contextual encoder"):
        Steering(make_model(), processor)
